"""Limits on a task. Each scripted request counts 100 tokens in and 10 out."""

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos, wiring
from rig.faces import cli, processes_in
from rig.repos import RIGHT, WRONG

NOTED = RIGHT + "# A note.\n"
PRICED = "anthropic/claude-sonnet-4-5"


@pytest.fixture
def ready(install_agent, model, monkeypatch):
    return lambda name: wiring.builtin(monkeypatch, model.url) if name == "builtin" else install_agent(name)


def codes(report):
    return [notice.code for notice in report.notices if notice.code.startswith("limit")]


def run(repo, agent, *more):
    return cli("run", "--agent", agent, "--access=full", "--no-memory", "--json", *more, "Go", cwd=repo)


@pytest.mark.parametrize(
    ("name", "limit", "code"),
    [
        ("claude", ["--max-cost=0.001"], "max-cost"),
        ("codex", ["--max-tokens=200"], "max-tokens"),
        ("builtin", ["--max-cost=0.0007", f"--model={PRICED}"], "max-cost"),
    ],
)
def test_a_limit_stops_a_running_turn_and_the_session_goes_on(ready, model, repo, home, name, limit, code):
    late = {"write": str(repo / "late.py"), "text": "", "delay": 20}
    model.script({"write": str(repo / "kept.py"), "text": "A = 1\n"}, {"shell": "sleep 60 & true"}, late)

    stopped = run(repo, ready(name), *limit)

    report = stopped.json
    assert (stopped.exit_code, report["status"], report["error"]["code"]) == (4, "error", code)
    assert (report["changed_files"], report["verdict"]) == (["kept.py"], None)
    assert (report["usage"]["input_tokens"], report["usage"]["output_tokens"]) == (200, 20)
    assert not [notice for notice in report["notices"] if notice["code"].startswith("limit")]
    assert processes_in(home.parent) == []

    # What the stopped task spent counts neither against the next one's limit nor in its usage.
    model.script({"shell": "true"}, {"say": "Done."})
    again = run(repo, name, "--continue", "--no-verify", *limit).json
    assert (again["status"], again["session_id"]) == ("completed", report["session_id"])
    assert again["usage"] == report["usage"]
    assert "kept.py" in model.requests[0].text


@pytest.mark.parametrize("name", ["claude", "codex", "builtin"])
def test_a_turn_that_ends_over_the_limit_is_verified_but_not_sent_back(ready, model, repo, name):
    model.script({"shell": "sed -i.old s/+/-/ calc.py"}, {"say": "All done here."})
    report = longrein.run("Go", project=repo, agent=ready(name), access="full", max_tokens=200)
    assert (report.verdict, report.error.code, len(model.requests)) == ("failed", "max-tokens", 2)
    assert (report.usage.input_tokens, report.usage.output_tokens, codes(report)) == (200, 20, [])


def test_an_unknown_cost_is_admitted_while_the_turn_runs(ready, model, repo):
    model.script({"shell": "true"}, {"say": "Done."})
    done = cli("run", "--agent", ready("codex"), "--max-cost=0.0001", "--events", "Go", cwd=repo)
    assert (done.exit_code, done.stdout.count("--max-cost cannot stop it")) == (0, 2)  # Also in the report.
    assert done.stdout.index("limit-unenforced") < done.stdout.index("text.delta")


def test_an_agent_that_counts_nothing_is_not_said_to_be_limited(repo):
    agent = FakeAgent([{"calc.py": NOTED}])
    report = longrein.run("Go", project=repo, agent=agent, verify=False, max_tokens=1, max_cost=1)
    assert (report.status, codes(report)) == ("completed", ["limit-unenforced"] * 2)


@pytest.mark.parametrize("place", [[], ["--worktree"]])
def test_a_timeout_keeps_the_work(ready, model, repo, home, place):
    model.script({"shell": "sed s/+/-/ calc.py > new && mv new calc.py && sleep 60"})

    stopped = run(repo, ready("codex"), "--timeout=3", *place)

    report = stopped.json
    assert (stopped.exit_code, report["error"]["code"], report["changed_files"]) == (
        4,
        "timeout",
        ["calc.py"],
    )
    assert processes_in(home.parent) == []
    if place:
        assert (repo / "calc.py").read_text() == RIGHT
        assert repos.git(repo, "show", f"{report['branch']}:calc.py") == WRONG
    else:
        assert (repo / "calc.py").read_text() == WRONG
