"""Rules whose SQL leans on an engine's own arithmetic."""

import json

ROWS = f"""select * from values
    (1, {"9" * 38}BD, 0.1D, 15.1F, '{"1" * 49}2', interval '0 02:00:00' day to second, '1930-05-01 12:00:00+01:19:32'),
    (1, {"9" * 38}BD, 1e20, 0.2F, '-1e-3', interval '1 00:00:00.5' day to second, '1930-05-01 10:40:28Z'),
    (2, -5BD, 1234.5678901234567D, 0F, '{"1" * 50}', null, null)
    t (seg, wide, x, single, spelt, wait, at)"""


def test_wide_numbers_intervals_and_segments(checks, server):
    holding = [
        f"metric: sum, column: wide, eq: {2 * (10**38 - 1) - 5}",
        "metric: sum, column: x, eq: 100000000000000001234.6679",
        "metric: sum, column: single, eq: 15.3",
        f"metric: sum, column: spelt, eq: {int('2' * 50)}.999",
        f"metric: median, column: spelt, eq: {'1' * 50}",
        "metric: max, column: wait, eq: 24h 500ms",
        "column: wait, between: ['02:00', 2d], optional: true",
        "column: at, type: timestamp, eq: 1930-05-01T10:40:28Z, ne: infinity, optional: true",
    ]
    rules = [*holding, f"column: spelt, gt: {'1' * 50}, rate: 50%, by: seg"]
    text = f"datasets: {{t: {{connection: db, query: {json.dumps(ROWS)}}}}}\n"
    text += f"checks: {{c: {{kind: rules, dataset: t, rules: [{', '.join(f'{{{rule}}}' for rule in rules)}]}}}}"
    *held, by_segment = checks(text, db=server)["c"]["rules"]
    assert [rule["message"] for rule in held if rule["status"] != "pass"] == []
    assert [sample["row"]["seg"] for sample in by_segment["samples"]] == ["2"]
