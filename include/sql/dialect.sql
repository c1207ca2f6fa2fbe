{# Where DuckDB and Hive differ. Every other template is written once for both. #}

{% macro text_type() %}{{ "STRING" if hive else "VARCHAR" }}{% endmacro %}

{% macro quotient(dividend, divisor) %}(({{ dividend }}) {{ "DIV" if hive else "//" }} ({{ divisor }})){% endmacro %}

{# An argument of concat() that may be NULL. DuckDB skips those, and Hive gives NULL for the whole. #}
{% macro or_empty(value) %}{{ "coalesce(CAST(%s AS STRING), '')" % value if hive else value }}{% endmacro %}

{# An ID as an integer, or NULL. #}
{% macro as_integer(id) %}{{ "CAST" if hive else "TRY_CAST" }}({{ id }} AS BIGINT){% endmacro %}

{# Whether an ID is missing, or is spelt exactly as an integer is. DuckDB settles typeof() before it reads a row. #}
{% macro is_integer(id) -%}
({{ "typeof(%s) = 'BIGINT' OR " % id if not hive }}{{ id }} IS NULL
    OR CAST({{ as_integer(id) }} AS {{ text_type() }}) = CAST({{ id }} AS {{ text_type() }}))
{%- endmacro %}

{# 60 bits of the MD5 of the text in the call. #}
{% macro md5_bits() -%}
{% if hive -%}
CAST(conv(substr(md5({{ caller() }}), 1, 15), 16, 10) AS BIGINT)
{%- else -%}
CAST('0x' || substr(md5({{ caller() }}), 1, 15) AS BIGINT)
{%- endif %}
{%- endmacro %}

{# The rows of `source`, each repeated `times` times, with `name` counting from 0. #}
{% macro repeated(source, times, name) -%}
{% if hive -%}
{{ source }} LATERAL VIEW posexplode(split(space(CAST({{ times }} AS INT) - 1), ' ')) repeats AS {{ name }}, blank
{%- else -%}
(SELECT *, unnest(range({{ times }})) AS {{ name }} FROM {{ source }}) repeats
{%- endif %}
{%- endmacro %}

{# A row for each token in `column` of `source`, as `token`. #}
{% macro tokenized(source, column) -%}
{% if hive -%}
{{ source }} LATERAL VIEW explode(split({{ column }}, '\037')) tokens AS token
{%- else -%}
(SELECT *, unnest(string_split({{ column }}, chr(31))) AS token FROM {{ source }}) tokens
{%- endif %}
{%- endmacro %}
