import pytest


@pytest.fixture
def judge(checks, load):
    """`judge(engine, sql, rule, ...)` is the JSON of each rule on table `t`. Table `p` is a dataset too."""

    def judge(engine, sql, *rules, top="", dataset=""):
        text = f"{top}\ndatasets: {{t: {{connection: db, table: t, {dataset}}}, p: {{connection: db, table: p}}}}\n"
        text += "checks:\n  c:\n    kind: rules\n    dataset: t\n    rules:\n"
        check = checks(text + "".join(f"      - {{{rule}}}\n" for rule in rules), db=load(engine, sql))["c"]
        assert "rules" in check, check["message"]
        return check["rules"]

    return judge
