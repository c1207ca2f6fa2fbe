{# A Hive table as canonical rows, with its side tables joined. `problem` says what is wrong with a row, if anything. #}
{% from "canonical.sql" import as_text, finite, id, label_word %}
{% set unit = literal("\x1f") %}

{% macro number(cell) -%}
CAST({{ "trim(%s)" % cell.sql if cell.kind == "text" else cell.sql }} AS DOUBLE)
{%- endmacro %}

{# Hive cannot map over a list, so the rules for IDs are applied to the tokens while they stand between separators. #}
{% macro tokens(cell, separator) -%}
{% set joined = namespace(text=
    "concat_ws(%s, %s)" % (unit, cell.sql) if cell.kind == "texts" else
    "array_join(%s, %s)" % (cell.sql, unit) if cell.kind == "list" else
    "replace(%s, %s, %s)" % (cell.sql if cell.kind == "text" else id(cell.sql, cell.kind), literal(separator), unit)) %}
{% set joined.text = "concat(%s, %s, %s)" % (unit, joined.text, unit) %}
{% for pattern, replacement in [
    (" *\x1f[ \x1f]*", "\x1f"),
    ("(?<=\x1f)(-?[0-9]+)[.]0*(?=\x1f)", "$1"),
    ("(?<=\x1f)(True|TRUE)(?=\x1f)", "true"),
    ("(?<=\x1f)(False|FALSE)(?=\x1f)", "false"),
    ("^\x1f|\x1f\\z", ""),
] %}
{% set joined.text = "regexp_replace(%s, %s, %s)" % (joined.text, literal(pattern), literal(replacement)) %}
{% endfor %}
nullif({{ joined.text }}, '')
{%- endmacro %}

{# Spelt out, because unix_timestamp() reads a time on the clock of the server's own zone. #}
{% macro utc_seconds(clock) -%}
(CAST(datediff(to_date({{ clock }}), DATE '1970-01-01') AS BIGINT) * 86400
    + hour({{ clock }}) * 3600 + minute({{ clock }}) * 60 + second({{ clock }}))
{%- endmacro %}

{% macro local_seconds(clock) -%}
{{ utc_seconds(clock if timezone == "UTC" else "to_utc_timestamp(%s, %s)" % (clock, literal(timezone))) }}
{%- endmacro %}

{% macro iso_seconds(text) -%}
{% set pattern = literal("^([0-9-]{10})(?:[ T]([0-9:]{5,8})(?:[.][0-9]+)? ?(Z|UTC|([-+])([0-9][0-9]):?([0-9][0-9])?)?)?\\z") %}
{% macro group(index) %}coalesce(regexp_extract({{ text }}, {{ pattern }}, {{ index }}), ''){% endmacro %}
{% set clock %}CAST(concat({{ group(1) }}, ' ', rpad(concat({{ group(2) }}, CASE WHEN {{ group(2) }} = '' THEN '00' ELSE '' END), 8, ':00')) AS TIMESTAMP){% endset %}
CASE WHEN {{ group(3) }} = '' THEN {{ local_seconds(clock) }}
    ELSE {{ utc_seconds(clock) }} - CASE WHEN {{ group(4) }} = '-' THEN -1 ELSE 1 END
        * (CAST(concat('0', {{ group(5) }}) AS INT) * 3600 + CAST(concat('0', {{ group(6) }}) AS INT) * 60) END
{%- endmacro %}

{% macro seconds(cell, format) -%}
{% if cell.kind == "instant" %}
to_unix_timestamp({{ cell.sql }})
{% elif cell.kind == "clock" %}
{{ local_seconds("CAST(%s AS TIMESTAMP)" % cell.sql) }}
{% elif format == spelling.ISO %}
{{ iso_seconds("trim(%s)" % as_text(cell.sql)) }}
{% elif format == spelling.SECONDS %}
floor({{ number(cell) }})
{% elif format == spelling.EPOCH %}
floor({{ number(cell) }} / CASE WHEN {{ number(cell) }} < 1e11 THEN 1 WHEN {{ number(cell) }} < 1e14 THEN 1e3
    WHEN {{ number(cell) }} < 1e17 THEN 1e6 ELSE 1e9 END)
{% else %}
{{ local_seconds("CAST(from_unixtime(to_unix_timestamp(%s, %s)) AS TIMESTAMP)" % (id(cell.sql, cell.kind), literal(format))) }}
{% endif %}
{%- endmacro %}

{% macro clicked(cell) -%}
{% if cell.kind == "text" %}coalesce({{ label_word(cell.sql) }}, {{ number(cell) }}){% else %}{{ number(cell) }}{% endif %}
{%- endmacro %}

{% macro holds(scan, cell, complaint) -%}
concat({{ literal("%s: the column %r holds '" % (scan.table, cell.name)) }},
    coalesce(substr({{ as_text(cell.sql) }}, 1, 40), 'NULL'), {{ literal("', " ~ complaint) }})
{%- endmacro %}

{% macro day_number(scan) -%}
{% if scan.days -%}
CASE CAST(dt AS STRING) {% for spelt, dayno in scan.days.items() %}WHEN {{ literal(spelt) }} THEN {{ dayno }} {% endfor %}END
{%- else -%}
CAST(NULL AS INT)
{%- endif %}
{%- endmacro %}

{% macro problem(scan) -%}
CASE
    {% if scan.label is defined and scan.label %}
    {% set label = clicked(scan.label) %}
    {% if scan.impressions %}
    {% set shown = number(scan.impressions) %}
    WHEN NOT coalesce({{ shown }} BETWEEN 0 AND {{ cells.MAX_IMPRESSIONS }} AND {{ shown }} = CAST(floor({{ shown }}) AS DOUBLE), false) THEN
        {{ holds(scan, scan.impressions, "but impressions are a whole number up to {:,} a row.".format(cells.MAX_IMPRESSIONS)) }}
    WHEN NOT coalesce({{ label }} BETWEEN 0 AND {{ shown }} AND {{ label }} = CAST(floor({{ label }}) AS DOUBLE), false) THEN
        {{ holds(scan, scan.label, "but clicks are a whole number, and no more than the row's impressions.") }}
    {% else %}
    WHEN coalesce({{ label }}, 2) NOT IN (1, 0, -1) THEN
        {{ holds(scan, scan.label, "which is not a label. Use 0/1, -1/1, true/false or yes/no.") }}
    {% endif %}
    {% endif %}
    {% if scan.time is defined and scan.time %}
    {# A time that is far from its partition's day was misread, as 2024013123 is when taken for Unix time. #}
    WHEN NOT coalesce(
        {% if scan.time_format == spelling.SECONDS %}{{ seconds(scan.time, scan.time_format) }} >= 0
        {% else %}abs(({{ seconds(scan.time, scan.time_format) }}) / 86400 - {{ day_number(scan) }}) < 32
        {% endif %}, false) THEN
        {{ holds(scan, scan.time, "which is not a time near its partition's day. Give its format in columns.time_format.") }}
    {% endif %}
    {% for column, cell in scan.cells.items() if column[0] == "n" and cell.kind == "text" %}
    WHEN {{ number(cell) }} IS NULL AND lower(trim({{ cell.sql }})) NOT IN ({% for word in cells.MISSING_WORDS %}{{ literal(word) }}, {% endfor %}'inf', '-inf') THEN
        {{ holds(scan, cell, "which is not a number. Correct it, or do not list the column as numeric.") }}
    {% endfor %}
    WHEN false THEN ''
END
{%- endmacro %}

{% macro canonical(scan) -%}
{{ day_number(scan) }} AS dayno,
{% for column, cell in scan.cells.items() %}
{% if column[0] == "n" %}
{{ finite(number(cell)) }} AS {{ column }},
{% elif column[0] == "t" %}
{{ tokens(cell, scan.separators[column]) }} AS {{ column }},
{% else %}
{{ id(cell.sql, cell.kind) }} AS {{ column }},
{% endif %}
{% endfor %}
{{ problem(scan) }} AS problem
FROM {{ scan.table.sql }}
{% if scan.days %}
WHERE dt IN ({% for spelt in scan.days %}{{ literal(spelt) }}{{ ", " if not loop.last }}{% endfor %})
{% endif %}
{%- endmacro %}

{% macro own_rows() -%}
SELECT * FROM (
    SELECT
    {% if log.label %}
    CAST(greatest({{ clicked(log.label) }}, 0) AS BIGINT) AS clicks,
    CAST({{ number(log.impressions) if log.impressions else 1 }} AS BIGINT) AS impressions,
    CAST({{ seconds(log.time, log.time_format) if log.time else "NULL" }} AS BIGINT) AS ts,
    CAST(NULL AS STRING) AS given,
    {% endif %}
    {% for cell in log.keep %}
    {{ cell.sql }} AS x{{ loop.index0 }},
    {% endfor %}
    {{ canonical(log) }}
) canonical_rows
{% if log.impressions %}
WHERE impressions > 0 OR problem IS NOT NULL
{% endif %}
{%- endmacro %}

{% macro joins() -%}
{% for side in sides %}
LEFT JOIN (SELECT {{ canonical(side) }}) side{{ loop.index0 }} ON own.{{ keys[loop.index0] }} = side{{ loop.index0 }}.k
    {% if side.days %}
    AND side{{ loop.index0 }}.dayno = CASE
        {% for dayno in side.days.values() | reverse %}WHEN own.dayno >= {{ dayno }} THEN {{ dayno }} {% endfor %}
    END
    {% endif %}
{% endfor %}
{%- endmacro %}

{% if part == "snapshot" %}
SELECT {{ canonical(snapshot) }}
{% elif part == "own" %}
{{ own_rows() }}
{% elif part == "joins" %}
{{ joins() }}
{% else %}
SELECT own.dayno{% for column in columns %}, {{ column }}{% endfor %}{% for cell in log.keep %}, x{{ loop.index0 }}{% endfor %},
    {{ "clicks, impressions, ts, given," if log.label }}
    own.problem
FROM ({{ own_rows() }}) own
{{ joins() }}
{% endif %}
