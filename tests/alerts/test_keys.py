import pytest

MAIL = {"smtp": "smtp://127.0.0.1", "from": "bot@example.com", "to": "team@example.com"}
HOOK = {"webhook": "https://elsewhere.test/T0KEN"}


@pytest.mark.parametrize(
    ("alert", "mistake"),
    [
        ({"when": "always"}, "exactly one of `smtp`, `webhook` and `notify`"),
        ({**MAIL, **HOOK}, "exactly one of"),
        ({**MAIL, "to": []}, "`to` is missing"),
        ({"smtp": "smtp://127.0.0.1", "to": "team@example.com"}, "`from` is missing"),
        ({**MAIL, "from": "a@example.com, b@example.com"}, "`from` is one address"),
        ({**MAIL, "to": "team"}, "`team` is not an e-mail address"),
        ({**MAIL, "to": "a@example.com; b@example.com"}, "commas between them"),
        ({**MAIL, "to": "a@example.com b@example.com"}, "commas between them"),
        ({**MAIL, "cc": "a@example.com\nBcc: spy@example.com"}, "is not an e-mail address"),
        ({**MAIL, "from": "=?utf-8?q?x=0ABcc:_spy?= <a@example.com>"}, "is not an e-mail address"),
        ({**MAIL, "smtp": "127.0.0.1:587"}, "a URL such as smtp://host"),
        ({**MAIL, "smtp": "smtp://bot:T0KEN/1@127.0.0.1"}, "give a password in it as a variable"),
        ({**MAIL, "password": "T0KEN"}, "needs a user"),
        ({**MAIL, "smtp": "smtp://bot:1/T0KEN@127.0.0.1"}, "give a password in it as a variable"),
        ({**MAIL, "smtp": "smtp://127.0.0.1?tls=true"}, "a URL such as smtp://host"),
        ({**MAIL, "smtp": "smtps://127.0.0.1", "starttls": False}, "does not go with smtps://"),
        ({**MAIL, "starttls": False, "ca_file": "ca.pem"}, "does nothing without TLS"),
        ({"webhook": "http://127.0.0.1", "ca_file": "ca.pem"}, "does nothing without TLS"),
        ({"webhook": "https://a:T0KEN@elsewhere.test", "headers": {"Authorization": "x"}}, "not both"),
        ({**HOOK, "headers": {"Authorization:Bearer T0KEN": "x"}}, "a space after its colon"),
        ({**HOOK, "attach": "report"}, "`attach` does not go with `webhook`"),
        ({**HOOK, "when": "changed"}, "did you mean `change`?"),
        ({**HOOK, "tags": ["finanse"]}, "did you mean `finance`?"),
        ({**HOOK, "timeout": "0s"}, "more than zero"),
        ({**HOOK, "headers": {"X-Key": "T0KEN\nHost: x"}}, "one line of ASCII"),
        ({"webhook": "elsewhere.test/T0KEN"}, "a URL such as https://host"),
        ({"webhook": "http://bot:T0KEN@elsewhere.test"}, "in the clear"),
        ({"webhook": "http://elsewhere.test", "headers": {"Authorization": "Bearer T0KEN"}}, "in the clear"),
        ({"notify": "T0KEN"}, "an Apprise URL"),
    ],
)
def test_a_mistake_is_found_before_any_check_runs(night, alert, mistake):
    night("pass", alert, dry_run=True)
    [error] = night.result.run.errors
    assert error.startswith("tieout.yml:2: ") and mistake in error
    assert "T0KEN" not in error
