{# A raw file as canonical rows, for DuckDB. `problem` says what is wrong with a row, if anything. #}
{% from "canonical.sql" import as_text, finite, id, java_exponent, label_word, literal, tokens as token_text %}
{% set csv = file.format == "csv" %}
{% set every = "c" ~ range(file.names | length) | join(", c") %}
{% set last = "c" ~ (file.names | length - 1) %}

{% macro is_spelt(value, mark) %}regexp_full_match(trim({{ value }}), {{ literal(spelling.number_pattern(mark)) }}){% endmacro %}

{% macro ungrouped(value, mark) -%}
TRY_CAST(replace(regexp_replace({{ value }}, '[^-+0-9eE{{ mark }}]', '', 'g'), ',', '.') AS DOUBLE)
{%- endmacro %}

{% macro number(cell) -%}
{% set value = cell.sql %}
{% if cell.kind != "text" %}
TRY_CAST({{ value }} AS DOUBLE)
{% elif decimal == "," %}
CASE WHEN {{ value }} <> '' THEN coalesce(
    CASE WHEN NOT contains({{ value }}, '.') THEN TRY_CAST(replace({{ value }}, ',', '.') AS DOUBLE) END,
    CASE WHEN {{ is_spelt(value, ",") }} THEN {{ ungrouped(value, ",") }} END) END
{% else %}
CASE WHEN {{ value }} <> '' THEN coalesce(TRY_CAST({{ value }} AS DOUBLE), CASE
    {% if not decimal %}
    WHEN {{ is_spelt(value, ",") }} THEN
        CASE WHEN NOT contains({{ value }}, ',') OR NOT {{ is_spelt(value, ".") }} THEN {{ ungrouped(value, ",") }} END
    {% endif %}
    WHEN {{ is_spelt(value, ".") }} THEN {{ ungrouped(value, ".") }} END) END
{% endif %}
{%- endmacro %}

{% macro raw_id(cell) -%}
{% if file.format == "json" %}
{{ id("CASE WHEN contains(%s, 'e+') THEN %s ELSE %s END" % (cell.sql, java_exponent(cell.sql), cell.sql)) }}
{% elif csv and decimal == "," %}
{{ id("CASE WHEN contains({0}, ',') THEN regexp_replace({0}, '^( *-?\\d+),(\\d+ *)$', '\\1.\\2') ELSE {0} END".format(cell.sql)) }}
{% else %}
{{ id(cell.sql, cell.kind) }}
{% endif %}
{%- endmacro %}

{# Only an integer that spells the ID again may stand for it: 007 is not 7. #}
{% macro integer_id(cell) -%}
{% set exact = "CAST(TRY_CAST({0} AS BIGINT) AS VARCHAR) = {0}" %}
{% if cell.fits_bigint %}
CAST({{ cell.sql }} AS BIGINT)
{% else %}
CASE {{ "WHEN %s THEN CAST(%s AS BIGINT)" % (exact.format(cell.sql), cell.sql) if cell.kind == "text" }}
    WHEN {{ raw_id(cell) }} IS NULL THEN NULL
    WHEN {{ exact.format(raw_id(cell)) }} THEN CAST({{ raw_id(cell) }} AS BIGINT)
    ELSE error('not an integer') END
{% endif %}
{%- endmacro %}

{# A time without a zone is on the clock of the connection's zone. Calendar arithmetic is slow, and UTC needs none. #}
{% macro on_the_clock(value) %}epoch_us({{ value if utc else "CAST(" ~ value ~ " AS TIMESTAMPTZ)" }}){% endmacro %}

{% macro microseconds(cell) -%}
{% set text = as_text(cell.sql) %}
{% if cell.kind == "instant" %}
epoch_us(CAST({{ cell.sql }} AS TIMESTAMPTZ))
{% elif cell.kind == "clock" %}
{{ on_the_clock("CAST(" ~ cell.sql ~ " AS TIMESTAMP)") }}
{% elif time_format == spelling.ISO %}
CASE WHEN {{ text }} LIKE '____-__-_____:__:__' THEN {{ on_the_clock("TRY_CAST(" ~ text ~ " AS TIMESTAMP)") }}
    ELSE epoch_us(TRY_CAST({{ text }} AS TIMESTAMPTZ)) END
{% elif time_format == spelling.SECONDS %}
TRY_CAST(({{ number(cell) }}) * 1e6 AS BIGINT)
{% elif time_format == spelling.EPOCH %}
{% set count = "(" ~ number(cell) ~ ")" %}
TRY_CAST(floor({{ count }} / CASE WHEN {{ count }} < 1e11 THEN 1 WHEN {{ count }} < 1e14 THEN 1e3
    WHEN {{ count }} < 1e17 THEN 1e6 ELSE 1e9 END) * 1e6 AS BIGINT)
{% else %}
{{ on_the_clock("try_strptime(" ~ id(cell.sql, cell.kind) ~ ", " ~ literal(time_format) ~ ")") }}
{% endif %}
{%- endmacro %}

{% macro holds(cell, complaint) -%}
concat({{ literal("the column %r holds '" % cell.name) }}, left({{ as_text(cell.sql) }}, 40), {{ literal("', " ~ complaint) }})
{%- endmacro %}

{% if target %}COPY ({% endif %}
WITH parsed AS (
    SELECT
        *,
        {% for column, cell in numbers.items() %}
        {{ number(cell) }} AS {{ column }},
        {% endfor %}
        {% for column, (cell, separator) in tokens.items() %}
        {{ cell.sql if cell.kind == "list" else "string_split(%s, %s)" % (id(cell.sql, cell.kind) if cell.kind != "text" else cell.sql, literal(separator)) }} AS {{ column }},
        {% endfor %}
        {% if label %}
        {% if label.kind == "text" %}
        CASE {{ label.sql }} WHEN '0' THEN 0 WHEN '1' THEN 1 ELSE coalesce({{ label_word(label.sql) }}, {{ number(label) }}) END AS clicked,
        {% else %}
        {{ number(label) }} AS clicked,
        {% endif %}
        {{ number(impressions) if impressions else 1 }} AS shown,
        {% endif %}
        {{ "(" ~ microseconds(time) ~ ") // 1000000" if time else "CAST(NULL AS BIGINT)" }} AS ts,
        {% if csv %}
        CASE WHEN c0 >= '!' OR {{ last }} >= '!' THEN false ELSE trim(concat({{ every }}{{ ", overflow" if not strict }}), ' ' || chr(9)) = '' END AS blank
        {% else %}
        false AS blank
        {% endif %}
    FROM {{ scan }}
), checked AS (
    SELECT
        *,
        CASE
            WHEN blank THEN NULL
            {% if csv and not strict %}
            WHEN {{ last }} IS NULL THEN concat(
                'the line has ', len(list_filter([{{ every }}], lambda cell: cell IS NOT NULL)),
                ' of {{ file.names | length }} columns. It was cut off, or has a quote left open: complete it or remove it.')
            {# The scan takes all that follows a quote left open for one cell. #}
            WHEN contains({{ last }}, chr(10)) OR contains({{ last }}, chr(13)) THEN error('quoted new lines')
            WHEN overflow IS NOT NULL THEN
                'the line has more than {{ file.names | length }} columns. Put quotes around a value that holds the separator.'
            {% endif %}
            {% if impressions %}
            WHEN NOT coalesce(shown BETWEEN 0 AND {{ cells.MAX_IMPRESSIONS }} AND shown = floor(shown), false) THEN
                {{ holds(impressions, "but impressions are a whole number up to the limit of {:,} a row.".format(cells.MAX_IMPRESSIONS)) }}
            WHEN NOT coalesce(clicked BETWEEN 0 AND shown AND clicked = floor(clicked), false) THEN
                {{ holds(label, "but clicks are a whole number, and no more than the row's impressions.") }}
            {% elif label %}
            WHEN NOT coalesce(clicked = 1 OR clicked = 0 OR clicked = -1, false) THEN
                {{ holds(label, "which is not a label. Use 0/1, -1/1, true/false or yes/no; for counts of clicks, name the impressions column too.") }}
            {% if no_click is not none %}
            WHEN clicked = {{ -1 - no_click }} THEN
                {{ holds(label, "but other rows hold %d. A label has two values: use 0/1 or -1/1." % no_click) }}
            {% endif %}
            {% endif %}
            {% for column, cell in numbers.items() %}
            WHEN {{ column }} IS NULL AND {{ as_text(cell.sql) }} <> ''
                AND lower(trim({{ as_text(cell.sql) }})) NOT IN ({% for word in cells.MISSING_WORDS %}{{ literal(word) }}, {% endfor %}) THEN
                CASE WHEN {{ is_spelt(as_text(cell.sql), ",") }} OR {{ is_spelt(as_text(cell.sql), ".") }}
                THEN {{ holds(cell, "which is ambiguous. Use one decimal mark, and give it as `--decimal` or the spec's `source.decimal`.") }}
                ELSE {{ holds(cell, "which is not a number. Correct it or leave it empty, or do not list the column as numeric.") }} END
            {% endfor %}
            {% for column, (cell, _) in tokens.items() %}
            WHEN len({{ column }}) > {{ cells.MAX_TOKENS }} THEN
                {{ holds(cell, "which has more than the limit of {:,} tokens. Keep the most telling ones.".format(cells.MAX_TOKENS)) }}
            {% endfor %}
            {% if time %}
            WHEN NOT coalesce(ts BETWEEN {{ 0 if time_format == spelling.SECONDS else cells.FIRST_SECOND }} AND {{ cells.LAST_SECOND }}, false)
                {% if not label %}AND trim({{ as_text(time.sql) }}) <> ''{% endif %} THEN
                {{ holds(time, "which is not a time like the others. Write it as 2024-01-31 23:59:00, or give the format as `--time-format` or the spec's `columns.time_format`.") }}
            {% endif %}
        END AS problem,
        {% if label %}
        NOT blank AND shown IS DISTINCT FROM 0 AS filled
        {% else %}
        {{ "NOT blank OR %s IS NOT NULL" % last if csv else "true" }} AS filled
        {% endif %}
    FROM parsed
)
SELECT
    {% if label %}
    TRY_CAST(greatest(clicked, 0) AS BIGINT) AS clicks,
    TRY_CAST(shown AS BIGINT) AS impressions,
    {% endif %}
    ts,
    TRY_CAST({{ dayno if dayno is not none else "ts // 86400" if utc else "CAST(try(to_timestamp(ts)) AS DATE) - DATE '1970-01-01'" }} AS INTEGER) AS dayno,
    {% for column, cell in ids.items() %}
    {{ integer_id(cell) if column in integers else raw_id(cell) }} AS {{ column }},
    {% endfor %}
    {% for column in numbers %}
    {{ finite(column) }} AS {{ column }},
    {% endfor %}
    {% for column, (cell, _) in tokens.items() %}
    {{ token_text(column, cell.item_kind) }} AS {{ column }},
    {% endfor %}
    {% for cell in keep %}
    {{ "nullif(%s, '')" % cell.sql if csv else cell.sql }} AS x{{ loop.index0 }},
    {% endfor %}
{% if target %}
FROM (SELECT *, CASE WHEN problem IS NULL THEN filled {{ "AND NOT blank" if not label }} ELSE error('bad row') END AS kept FROM checked)
WHERE kept
{# Keeping the order of the rows, on which nothing depends, would take four times the memory. #}
) TO {{ literal(target) }} ({{ parquet }}, PRESERVE_ORDER false)
{% else %}
    problem, filled, blank
FROM checked
{% endif %}
