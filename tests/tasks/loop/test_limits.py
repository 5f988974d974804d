"""Limits on a task. Each scripted request counts 100 tokens in and 10 out."""

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos, wiring
from rig.faces import cli, processes_in
from rig.repos import RIGHT, WRONG

NOTED = RIGHT + "# A note.\n"
PRICED = "anthropic/claude-sonnet-4-6"


@pytest.fixture
def ready(install_agent, model, monkeypatch):
    return lambda name: wiring.builtin(monkeypatch, model.url) if name == "builtin" else install_agent(name)


def codes(report):
    return [notice.code for notice in report.notices if notice.code.startswith("limit")]


@pytest.mark.parametrize(
    ("name", "limit", "code"),
    [
        ("claude", {"max_cost": 0.001}, "max-cost"),
        ("codex", {"max_tokens": 200}, "max-tokens"),
        ("builtin", {"max_cost": 0.0007, "model": PRICED}, "max-cost"),
    ],
)
def test_a_limit_stops_a_turn_that_goes_on_and_not_one_that_ends(ready, model, repo, home, name, limit, code):
    options = {"project": repo, "agent": ready(name), "access": "full", "memory": False, **limit}
    late = {"write": str(repo / "late.py"), "text": "", "delay": 20}
    model.script({"write": str(repo / "kept.py"), "text": "A = 1\n"}, {"shell": "sleep 60 & true"}, late)

    stopped = longrein.run("Go", **options)

    assert (stopped.status, stopped.error.code, stopped.verdict, codes(stopped)) == ("error", code, None, [])
    assert stopped.changed_files == ("kept.py",)
    assert (stopped.usage.input_tokens, stopped.usage.output_tokens) == (200, 20)
    assert processes_in(home.parent) == []

    # The session goes on with a new budget. Its last request exceeds that: verified, but not sent back.
    model.script({"shell": "echo 'def' > kept.py"}, {"say": "All done here."})
    ended = longrein.run("Go on", continue_last=True, **options)

    assert (ended.verdict, ended.error.code, len(model.requests)) == ("failed", code, 2)
    assert (ended.session_id, ended.usage, codes(ended)) == (stopped.session_id, stopped.usage, [])
    assert "A = 1" in model.requests[0].text


def test_an_unknown_cost_is_admitted_while_the_turn_runs(ready, model, repo):
    model.script({"shell": "true"}, {"say": "Done."})
    done = cli("run", "--agent", ready("codex"), "--max-cost=0.0001", "--events", "Go", cwd=repo)
    assert (done.exit_code, done.stdout.count("--max-cost cannot stop it")) == (0, 2)  # Also in the report.
    assert done.stdout.index("limit-unenforced") < done.stdout.index("text.delta")


def test_an_agent_that_counts_nothing_is_not_said_to_be_limited(repo):
    agent = FakeAgent([{"calc.py": NOTED}])
    report = longrein.run("Go", project=repo, agent=agent, verify=False, max_tokens=1, max_cost=1)
    assert (report.status, codes(report)) == ("completed", ["limit-unenforced"] * 2)


def test_a_timeout_keeps_the_work_on_its_branch(ready, model, repo, home):
    model.script({"shell": "sed s/+/-/ calc.py > new && mv new calc.py && sleep 60"})

    stopped = cli("run", "--agent", ready("codex"), "--worktree", "--timeout=4", "--json", "Go", cwd=repo)

    assert (stopped.exit_code, stopped.json["error"]["code"]) == (4, "timeout")
    assert repos.git(repo, "show", f"{stopped.json['branch']}:calc.py") == WRONG
    assert ((repo / "calc.py").read_text(), processes_in(home.parent)) == (RIGHT, [])
