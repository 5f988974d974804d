"""A subscription's limit."""

import time

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import wiring
from rig.faces import cli
from rig.repos import RIGHT

TIDY = f"# Adds.\n{RIGHT}"


@pytest.fixture
def subscriber(install_agent, home):
    def log_in(name):
        wiring.LOG_IN[name](home)
        return install_agent(name, key=None)

    return log_in


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_it_says_when_the_limit_resets_and_goes_on_then_in_the_same_session(repo, subscriber, model, name):
    resets_at = int(time.time()) + 6
    model.script(
        {"write": str(repo / "more.py"), "text": TIDY}, wiring.limit_until(resets_at), {"say": "Went on."}
    )
    report = longrein.run("Tidy add", project=repo, agent=subscriber(name), wait_for_limit=True)
    assert (report.status, report.text, report.changed_files) == ("completed", "Went on.", ("more.py",))
    assert report.verification.verdict == "passed"
    assert "waiting-for-limit" in [notice.code for notice in report.notices]
    assert time.time() >= resets_at
    assert "# Adds." in model.requests[2].text


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [((), "--wait-for-limit waits"), (("--wait-for-limit", "--timeout", "600"), "after the task's timeout")],
)
def test_a_task_that_does_not_wait_says_when_and_why(repo, subscriber, model, flags, remedy):
    model.script(wiring.limit_until(resets_at := int(time.time()) + 7200))
    done = cli("run", "--agent", subscriber("claude"), *flags, "--json", "Tidy add", cwd=repo)
    assert (done.exit_code, remedy in done.json["error"]["message"]) == (4, True)
    assert done.json["limit_resets_at"] == time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(resets_at))


def test_a_fallback_comes_before_waiting(repo, subscriber, model):
    model.script(wiring.limit_until(int(time.time()) + 7200))
    other = FakeAgent([{"calc.py": TIDY}])
    report = longrein.run(
        "Tidy add", project=repo, agent=subscriber("claude"), fallback=[other], wait_for_limit=True
    )
    assert (report.agent, report.verification.verdict) == ("fake", "passed")
