import pytest

import tieout

STAGES = "stages: [{name: s, runs: d}]"
WATERMARK = "watermark: {dataset: d, column: c}"


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        (f"{STAGES}, whole_days: true", "`whole_days` does nothing without `watermark`"),
        (f"{STAGES}, allow_empty: true", "`allow_empty` does nothing without `watermark`"),
        (f"{WATERMARK}, statuses: {{done: success}}", "`statuses` does nothing without `stages`"),
        (f"{WATERMARK}, warn_age: 60m", "would never warn"),
        ("watermark: {dataset: d, column: c, whole_days: false}, whole_days: true", "another in `watermark`"),
        ("watermark: {dataset: d, column: c, loaded_at: ''}", "is empty"),
        ("stages: [{name: s, connection: dbt, job: ''}]", "is empty"),
        ("stages: [{name: s, connection: bi, job: j, refresh: false}]", "always a refresh"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(suite, keys, says):
    text = f"datasets: {{d: {{file: d.csv}}}}\nchecks: {{c: {{kind: freshness, max_age: 1h, {keys}}}}}"
    bi = {"type": "powerbi", "url": "http://127.0.0.1", "workspace": "w", "token": "made-up"}
    result = tieout.run(suite(text, dbt={"type": "dbt", "path": "run_results.json"}, bi=bi))
    assert result.status == "error" and says in result.message
