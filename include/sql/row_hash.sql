{#
60 bits for a row and a seed, the same in both dialects. The engines' own hash functions disagree with each other.

A row whose IDs are all integers is hashed by arithmetic. Any other takes MD5, which costs ten times as much.
The choice goes by the values, so it does not matter whether a file or an engine holds an integer as text.
#}
{% from "dialect.sql" import as_integer, is_integer, md5_bits, or_empty, text_type %}
{% set prime = 2147483647 %}

{# Engines spell doubles differently and integers alike, so the time and the numbers become one integer. #}
{% macro numbers(columns, dayno) -%}
(coalesce(ts, {{ dayno }}, 0)
{%- for column in columns if column[0] == "n" %}
 + CASE WHEN abs({{ column }}) < 1e12 THEN CAST(floor({{ column }} * 1048576) AS BIGINT) % {{ prime }} ELSE -1 END * {{ 2 * (loop.index * 40503 % 65536) + 1 }}
{%- endfor %}) % {{ prime }}
{%- endmacro %}

{# The whole row as one integer below the prime, or NULL if an ID is not an integer. #}
{% macro folded(columns, seed) -%}
CASE WHEN true{% for column in columns if column[0] != "n" %} AND {{ is_integer(column) }}{% endfor %}
    THEN abs(({{ numbers(columns, "dayno") }} + {{ (seed + 1) * 2654435761 % prime }}
{%- for column in columns if column[0] != "n" %}
 + coalesce({{ as_integer(column) }}, -1) % {{ prime }} * {{ 950706376 ** loop.index % prime }} % {{ prime }}
{%- endfor %}) % {{ prime }}) END
{%- endmacro %}

{# Reads `folded`. That is linear in the row's values, and its square and cube are not. #}
{% macro row_hash(columns, seed) -%}
CASE WHEN folded IS NOT NULL
THEN folded * folded % {{ prime }} * folded % {{ prime }} * {{ 2 ** 29 }} + folded * folded % {{ prime }}
ELSE {% call md5_bits() -%}
concat('{{ seed }}|',
{%- for column in columns if column[0] != "n" %} {{ or_empty(column) }}, '|',{% endfor %}
 CAST({{ numbers(columns, "own.dayno") }} AS {{ text_type() }}))
{%- endcall %} END
{%- endmacro %}
