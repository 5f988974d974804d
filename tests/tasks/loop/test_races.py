"""Several agents on one task: at once, or one after another."""

import asyncio
import socket
from pathlib import Path

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos, wiring
from rig.faces import cli, of_type, processes_in
from rig.repos import RIGHT, WRONG

NOTED = RIGHT + "# A note.\n"


@pytest.fixture
def repo(fake_calculator):
    return fake_calculator


def agent(name, *edits):
    return FakeAgent(
        edits=[{"calc.fake": edit} if isinstance(edit, str) else edit for edit in edits], name=name
    )


def table(report):
    return {
        candidate.agent: (candidate.won, candidate.verdict or candidate.status)
        for candidate in report.candidates
    }


def test_the_first_to_pass_wins_and_the_rest_are_stopped(repo):
    async def never(request):
        assert request.detail == "Asked by stuck."
        await asyncio.Future()

    agents = [agent("idle"), agent("stuck", {"../outside.txt": ""}), agent("good", NOTED)]
    report = longrein.run("Go", project=repo, agent=agents, approve=never)
    assert table(report) == {
        "idle": (False, "skipped"),
        "stuck": (False, "cancelled"),
        "good": (True, "passed"),
    }
    assert (report.agent, (repo / "calc.fake").read_text(), report.refused) == ("good", RIGHT, ())
    assert cli("tasks", "apply", "--json", cwd=repo).json["id"] == report.id
    assert (repo / "calc.fake").read_text() == NOTED


def test_waiting_for_all_compares_them_and_takes_the_smallest_that_passed(repo):
    agents = [agent("long", NOTED + "#\n#\n"), agent("wrong", WRONG), agent("short", WRONG, NOTED)]
    report = longrein.run("Go", project=repo, agent=agents, wait_all=True, fix_rounds=1)
    assert table(report) == {"long": (False, "passed"), "wrong": (False, "failed"), "short": (True, "passed")}
    assert [(c.lines_added, c.lines_removed) for c in report.candidates] == [(3, 0), (1, 1), (1, 0)]
    assert "* short     passed       +1 -0" in cli("tasks", "show", cwd=repo).stdout


def test_a_race_leaves_only_worktrees_with_work_and_one_command_discards_the_losers(repo):
    agents = [agent("idle"), agent("wrong", WRONG), agent("good", NOTED)]
    report = longrein.run("Go", project=repo, agent=agents, wait_all=True, fix_rounds=0)
    _, wrong, good = (candidate.branch for candidate in report.candidates)

    def branches():
        return set(repos.git(repo, "branch", "--list", "--format=%(refname:short)", "longrein/*").split())

    assert branches() == {wrong, good}
    assert f"longrein tasks discard --others {report.id}" in cli("tasks", "show", cwd=repo).stdout
    assert cli("tasks", "discard", "--others", "--json", cwd=repo).json["discarded"] == [wrong]
    assert branches() == {good}


def test_changing_nothing_wins_nothing(repo):
    report = longrein.run("Go", project=repo, agent=[agent("back", WRONG, RIGHT), agent("idle")])
    assert (report.status, report.error.code, [c.won for c in report.candidates]) == (
        "error",
        "no-winner",
        [False] * 2,
    )
    report = longrein.run("Go", project=repo, agent=[agent("idle"), agent("wrong", WRONG)], fix_rounds=0)
    assert (report.agent, report.verdict) == ("wrong", "failed")


def test_real_agents_race_from_the_command(install_agent, model, make_repo, home):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    model.script({"write": "new.py", "text": "A = 1\n"})  # For whichever asks first.
    agents = [f"--agent={install_agent(name)}" for name in ("claude", "codex")]
    done = cli("run", *agents, "--json", "Go", cwd=repo).json
    assert [c["agent"] for c in done["candidates"] if c["won"]] == [done["agent"]]
    assert (done["changed_files"], Path(done["worktree"], "new.py").exists()) == (["new.py"], True)
    assert processes_in(home) == []


@pytest.mark.parametrize(
    "more",
    [{"access": "readonly"}, {"verify": False}, {"continue_last": True}, {"agent": [agent("a"), "nobody"]}],
)
def test_a_race_that_cannot_be_won_does_not_start(repo, home, more):
    with pytest.raises(longrein.UsageError):
        longrein.run("Go", **{"project": repo, "agent": [agent("a"), agent("b")]} | more)
    assert not (home / ".longrein/worktrees").exists()


def test_a_fallback_gets_what_was_learned_and_is_judged_from_the_start(repo):
    second = agent("second", NOTED)
    first = FakeAgent(
        edits=[{"calc.fake": WRONG, "extra.fake": ""}], replies=["The sign puzzles me."], name="first"
    )
    report = longrein.run(
        "Mend add", project=repo, agent=first, fallback=[second, agent("third")], fix_rounds=0
    )
    assert [(a.agent, a.verification.verdict) for a in report.attempts] == [
        ("first", "failed"),
        ("second", "passed"),
    ]
    assert (report.agent, report.changed_files) == ("second", ("calc.fake", "extra.fake"))
    assert all(words in second.prompts[0] for words in ("Mend add", "puzzles me", "test_add", "extra.fake"))


def test_the_cost_of_a_task_is_unknown_if_that_of_one_of_its_agents_is(install_agent, model, make_repo):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    calc = str(repo / "calc.py")
    model.script(
        *({"tool": "Read", "args": {"file_path": calc}}, {"write": calc, "text": WRONG}, {"say": "Done."}),
        *({"write": calc, "text": f"{RIGHT}# mended\n"}, {"say": "Mended."}),
    )
    events, claude, codex = [], install_agent("claude"), install_agent("codex")
    report = longrein.run(
        "Go", project=repo, agent=claude, fallback=codex, fix_rounds=0, on_event=events.append
    )
    assert [end.usage.cost_usd is None for end in of_type(events, "turn.completed")] == [False, True]
    assert (report.verdict, report.usage.input_tokens, report.usage.cost_usd) == ("passed", 500, None)


def test_a_rate_limit_hands_over(monkeypatch, model, repo):
    model.script(*[{"status": 429, "retry_after": 60}] * 9)
    second = agent("second", NOTED)
    report = longrein.run(
        "Go", project=repo, agent=wiring.builtin(monkeypatch, model.url), model="anthropic/m", fallback=second
    )
    assert (report.verdict, "rate-limited" in second.prompts[0]) == ("passed", True)


@pytest.mark.parametrize("settings", ["", "serial = true"])
def test_tests_that_hold_a_fixed_port_fail_no_candidate(make_repo, settings):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    test = "import socket, time, unittest\nclass Port(unittest.TestCase):\n    def test_it(self):\n"
    test += f"        with socket.create_server({address}):\n            time.sleep(2)\n"
    repos.commit(repo, {"test_port.py": test, "longrein.toml": settings})
    agents = [agent("one", {"calc.py": NOTED}), agent("two", {"calc.py": NOTED + "#\n"})]
    report = longrein.run("Go", project=repo, agent=agents, wait_all=True, fix_rounds=0)
    shown = [cli("tasks", "show", c.id, "--json", cwd=repo).json for c in report.candidates]
    checks = [task["attempts"][0]["verification"] for task in shown]
    assert [(check["verdict"], check["flaky"]) for check in checks] == [("passed", [])] * 2
    assert "waiting" in [notice["code"] for task in shown for notice in task["notices"]]
