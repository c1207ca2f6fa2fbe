{#
Deal every impression of the log to one part: click, nonclick (with its bucket), valid or test.

Identical rows are merged and their impressions numbered. Non-click number j goes to bucket (hash + j) mod N, so the
buckets are even when most rows are the same, and no engine's row order matters. Past `max_pieces`, a multiple of N,
impressions j and j + max_pieces travel as one row with a count. The label is not hashed, so it cannot move a row.
Nor are the columns of side tables, which follow from their keys. They are joined last, to keep the merge narrow.
#}
{% from "dialect.sql" import quotient, repeated %}
{% from "row_hash.sql" import folded, row_hash %}
{% set features, own = schema.columns | join(", "), log.columns | join(", ") %}

{# Uniform in [0, draws). Irrational strides spread identical rows evenly, and unlike each other. #}
{% macro uniform(shift, stride) %}(({{ quotient("row_hash", 2 ** shift) }} + piece * {{ stride }}) % {{ draws }}){% endmacro %}

{% set merged %}
(
    SELECT given, ts, own.dayno, {{ features }}, clicks, misses, {{ row_hash(log.columns, seed) }} AS row_hash,
        least(clicks, {{ max_pieces }}) AS click_pieces, least(misses, {{ max_pieces }}) AS miss_pieces
    FROM (
        SELECT given, ts, dayno, {{ own }}, {{ folded(log.columns, seed) }} AS folded,
            CAST(sum(clicks) AS BIGINT) AS clicks, CAST(sum(impressions - clicks) AS BIGINT) AS misses
        FROM ({{ log.own }}) raw_log
        GROUP BY given, ts, dayno, {{ own }}
    ) own
    {{ log.joins }}
) merged
{% endset %}

SELECT clicked, n, ts, dayno,
    CAST(CASE
        WHEN held_out IS NULL THEN coalesce(dayno, fold)
        {# History is for later days only, so a test row enters it only if no test row comes after its day. #}
        WHEN held_out = 'valid' {% if last_day is not none %}OR (given IS NULL AND dayno = {{ last_day }}) {% endif %}THEN dayno
    END AS INT) AS period,
    draw, {{ features }},
    coalesce(held_out, CASE WHEN clicked = 1 THEN 'click' ELSE 'nonclick' END) AS part,
    CAST(CASE
        WHEN held_out IS NULL AND clicked = 0 THEN (row_hash + ordinal) % {{ buckets }}
        {# The other parts are cut into shards, so that their work can be spread. #}
        ELSE draw % {{ shards }}
    END AS INT) AS bucket
FROM (
    SELECT given, ts, dayno, {{ features }}, row_hash,
        CASE WHEN piece < click_pieces THEN 1 ELSE 0 END AS clicked,
        piece - click_pieces AS ordinal,
        CASE
            WHEN piece < click_pieces THEN {{ quotient("clicks - piece - 1", max_pieces) }}
            ELSE {{ quotient("misses + click_pieces - piece - 1", max_pieces) }}
        END + 1 AS n,
        CASE
            WHEN given IS NOT NULL THEN given
            {% for name, cut in cuts.items() %}
            WHEN {% if cut.from_ts is not none %}ts >= {{ cut.from_ts }}
                {% else %}
                    {% if cut.from_day is not none %}dayno >= {{ cut.from_day }} AND {% endif %}
                    ({{ uniform(10, 618034) }} + {{ cut.turn }}) % {{ draws }} < {{ cut.below }}
                {% endif %}
                THEN '{{ name }}'
            {% endfor %}
        END AS held_out,
        {{ quotient(uniform(20, 414214) ~ " * " ~ folds, draws) }} AS fold,
        CAST({{ uniform(30, 732051) }} AS INT) AS draw
    FROM {{ repeated(merged, "click_pieces + miss_pieces", "piece") }}
) pieces
