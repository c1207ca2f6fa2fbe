{# One `part` of the embedded log's SQL: its own rows, the joins of its side tables, or one side table's snapshot. #}
{% from "canonical.sql" import as_text, literal %}

{# Files that were loaded with the same columns are one scan. A column that they lack is NULL.
   An ID column stays an integer if every scan has it as one. Otherwise UNION ALL makes it text. #}
{% macro stored(scan) -%}
{% for column, own in scan.columns.items() %}
{{ own or ("CAST(NULL AS DOUBLE)" if column.startswith("n") else "CAST(NULL AS VARCHAR)") }} AS {{ column }},
{% endfor %}
FROM read_parquet([{% for path in scan.paths %}{{ literal(path) }}, {% endfor %}], hive_partitioning = false)
{%- endmacro %}

{% macro side_rows(side) -%}
{% for scan in side.scans(schema) %}
SELECT dayno, {{ stored(scan) }}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
{%- endmacro %}

{% if part == "snapshot" %}
SELECT * EXCLUDE (dayno) FROM ({{ side_rows(side) }})
{% elif part == "own" %}
{% for given, daynos, scan in scans %}
SELECT clicks, impressions, ts, dayno, CAST({{ literal(given) if given else "NULL" }} AS VARCHAR) AS given,
{{ stored(scan) }}
{% if daynos %}
WHERE dayno IN ({{ daynos | join(", ") }})
{% endif %}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
{% else %}
{% for side, key, by_integer in joins %}
{% set keys = ["own." ~ key, "side%d.k" % loop.index0] %}
LEFT JOIN ({{ side_rows(side) }}) side{{ loop.index0 }}
    ON {{ keys | join(" = ") if by_integer else as_text(keys[0]) ~ " = " ~ as_text(keys[1]) }}
    {% if side.daynos %}
    AND side{{ loop.index0 }}.dayno = CASE
        {% for dayno in side.daynos | reverse %}WHEN coalesce(own.dayno, {{ side.daynos[-1] }}) >= {{ dayno }} THEN {{ dayno }} {% endfor %}
    END
    {% endif %}
{% endfor %}
{% endif %}
