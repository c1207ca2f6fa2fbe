{#
Clicks and impressions of each ID, token and chosen pair of IDs, by period: the vocabulary and the history.
`fields` lists each field's columns, one or two. `trained` counts only the training rows.
#}
{% from "dialect.sql" import text_type, tokenized %}
{% set counted %}
(SELECT * FROM {{ rows }} WHERE {{ "period IS NOT NULL" if history else "part IN ('click', 'nonclick')" }}) counted
{% endset %}
{% set totals %}
{% if history %}
    CAST(sum(clicked * n) AS BIGINT) AS clicks,
    CAST(sum(n) AS BIGINT) AS impressions,
    CAST(sum(CASE WHEN part IN ('click', 'nonclick') THEN n ELSE 0 END) AS BIGINT) AS trained,
    min(ts) AS first_ts
{% else %}
    CAST(NULL AS BIGINT) AS clicks, CAST(NULL AS BIGINT) AS impressions,
    CAST(sum(n) AS BIGINT) AS trained, CAST(NULL AS BIGINT) AS first_ts
{% endif %}
{% endset %}
{# Hive takes all the IDs in one scan. A branch for each would pass Tez's limit on counters at about ten fields. #}
{% set stacked = [] %}
{% for columns in fields if hive and columns[0] not in schema.token_columns %}
{% set _ = stacked.append(columns) %}
{% endfor %}
{% if stacked %}
SELECT field, first_id, second_id, {{ "period" if history else "CAST(NULL AS INT)" }} AS period,
{{ totals }}
FROM {{ counted }} LATERAL VIEW stack({{ stacked | length }}
    {% for columns in stacked %}
    , {{ fields.index(columns) }}, {{ columns[0] }}, {{ columns[1] if columns | length > 1 else "CAST(NULL AS STRING)" }}
    {% endfor %}
) ids AS field, first_id, second_id
GROUP BY field, first_id, second_id{{ ", period" if history }}
{% endif %}
{% for columns in fields if columns not in stacked %}
{{ "UNION ALL" if stacked or not loop.first }}
{% set is_tokens = columns[0] in schema.token_columns %}
{% set values = ["token"] if is_tokens else columns %}
{% set by_period = history and not is_tokens %}
SELECT {{ fields.index(columns) }} AS field, {{ values[0] }} AS first_id,
    {{ values[1] if values | length > 1 else "CAST(NULL AS " ~ text_type() ~ ")" }} AS second_id,
    {{ "period" if by_period else "CAST(NULL AS INT)" }} AS period,
{{ totals }}
FROM {{ tokenized(counted, columns[0]) if is_tokens else counted }}
GROUP BY {{ values | join(", ") }}{{ ", period" if by_period }}
{% endfor %}
