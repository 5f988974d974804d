"""Gaps go back to the agent once, and that round never costs the pass."""

import asyncio
import re
import shlex
from pathlib import Path

import pytest

import longrein
from longrein._config.settings import ProjectSettings
from longrein._tasks.model.spec import TaskSpec
from longrein.agents import AgentError
from longrein.testing import FakeAgent, _fake_agent
from longrein.verify import Finding, Proof
from longrein.verify._audits import registry
from rig import fake_toolchain, repos
from rig.checkpoints import start
from rig.faces import cli
from rig.fake_toolchain import CALCULATOR, RIGHT

UNTESTED = {"more.fake": "x = 1\n"}
ITS_TEST = {"test_more.fake": "def test_more(): pass\n"}
FAILING = {"test_more.fake": "def test_more(): assert False\n"}
LIMITED = AgentError("Too many requests.", code="rate-limit")


@pytest.fixture
def project(make_repo, monkeypatch):
    """more.fake has a gap until it has a test. An audit says so, which is cheaper than the proof."""

    async def untested(lab):
        changed = {change.path for change in lab.subject.changes}
        gap = Finding(code="not-run", severity="gap", message="no test runs this", path="more.fake", line=1)
        return [gap] if "more.fake" in changed and "test_more.fake" not in changed else []

    monkeypatch.setattr(registry, "AUDITS", (*registry.AUDITS, untested))
    fake_toolchain.install(monkeypatch)
    return make_repo(CALCULATOR)


@pytest.fixture
def second_turn_ends(monkeypatch):
    """After its edits, and after what the user saves. With no error, it hangs."""

    def arrange(error, saves=lambda: None):
        whole = _fake_agent._Script.turn

        async def turn(script, prompt, images):
            script.stopped = asyncio.Event()
            await whole(script, prompt, images)
            if len(script._agent.prompts) > 1:
                saves()
                if error:
                    raise error
                await script.stopped.wait()

        async def interrupt(script):
            script.stopped.set()

        monkeypatch.setattr(_fake_agent._Script, "turn", turn)
        monkeypatch.setattr(_fake_agent._Script, "interrupt", interrupt)

    return arrange


def run(project, agent, **options):
    return longrein.run("Go", project=project, agent=agent, memory=False, **{"close_gaps": True} | options)


def gaps(report):
    return [finding.code for finding in report.verification.findings if finding.severity == "gap"]


def notice(report):
    (message,) = (notice.message for notice in report.notices if notice.code == "gaps-left")
    return message


@pytest.mark.parametrize("options", [{}, {"close_gaps": True, "fix_rounds": 0}], ids=["unasked", "no round"])
def test_a_gap_gets_no_round(project, options):
    report = longrein.run("Go", project=project, agent=FakeAgent([UNTESTED]), memory=False, **options)
    assert (report.verdict, len(report.attempts), gaps(report)) == ("passed", 1, ["not-run"])


def test_a_gap_that_is_left_passes_after_one_round_and_burdens_no_follow_up(project):
    agent, events = FakeAgent([UNTESTED]), []
    report = run(project, agent, fix_rounds=3, on_event=lambda event: events.append(event.type))

    assert (report.verdict, len(agent.prompts), gaps(report)) == ("passed", 2, ["not-run"])
    assert events.count("verification.started") == 1
    for part in ("more.fake:1  no test runs this", "a test must reach it", "Do not remove or bend the code"):
        assert part in agent.prompts[1]
    after = run(project, agent, session_id=report.session_id)
    assert (after.verdict, after.notices, len(agent.prompts)) == ("skipped", (), 3)


def test_a_failure_that_the_new_test_finds_is_real(project):
    report = run(project, FakeAgent([UNTESTED, FAILING]))
    assert [a.verification.verdict for a in report.attempts] == ["passed", "failed", "failed"]


@pytest.mark.parametrize(
    ("error", "options"),
    [(LIMITED, {"fallback": FakeAgent()}), (None, {"timeout": 10}), (LIMITED, {"worktree": True})],
    ids=["rate limit", "timeout", "in a worktree"],
)
def test_a_round_that_does_not_finish_is_set_aside(project, second_turn_ends, error, options):
    second_turn_ends(error)
    agent = FakeAgent([UNTESTED, FAILING | {"more.fake": "half"}], replies=["Added.", "Testing."])

    report = run(project, agent, **options)

    assert (report.status, report.verdict, report.error) == ("completed", "passed", None)
    assert (report.text, len(report.attempts), report.changed_files) == ("Added.", 1, ("more.fake",))
    tree = Path(report.worktree or project)
    assert {file.name: file.read_text() for file in tree.glob("*more.fake")} == UNTESTED
    assert "half" not in cli("tasks", "diff", report.id).stdout
    repos.git(tree, *shlex.split(re.search("`git (.*)`", notice(report))[1]))
    assert {file.name: file.read_text() for file in tree.glob("*more.fake")} == FAILING | {
        "more.fake": "half"
    }


def test_what_the_user_saved_in_that_round_stays_and_is_judged(project, second_turn_ends):
    mine = {"more.fake": "x = 2\n", "calc.fake": RIGHT.replace("+", "-")}
    second_turn_ends(LIMITED, lambda: repos.write(project, mine))

    report = run(project, FakeAgent([UNTESTED, ITS_TEST]))

    assert {name: (project / name).read_text() for name in mine} == mine
    assert (report.verdict, report.changed_files) == ("failed", ("more.fake",))
    assert "more.fake may be yours" in notice(report)


@pytest.mark.parametrize("moves", [False, True], ids=["here", "on another machine"])
def test_the_pass_can_be_gone_back_to_after_a_cut(project, second_turn_ends, tmp_path, moves):
    second_turn_ends(LIMITED)
    agent = FakeAgent([UNTESTED, FAILING])
    repos.git(tmp_path, "clone", "--quiet", str(project), "clone")
    at = start(project, agent, stages=2, moves=moves, close_gaps=True)
    assert at.report.verdict is None

    report = start(tmp_path / "clone" if moves else project, agent, resumes=at, moves=moves, close_gaps=True)

    assert "more.fake:1  no test runs this" in agent.prompts[1]
    assert (report.verdict, report.changed_files, len(agent.prompts)) == ("passed", ("more.fake",), 2)
    assert "set aside" in notice(report)


def test_a_race_prefers_a_checked_change_to_a_smaller_one(project, monkeypatch):
    async def with_proof(verification, lab, scope, *, tests_took):
        grade = "checked" if "test_more.fake" in lab.subject.changed else "gaps"
        return type(verification)(**vars(verification) | {"proof": Proof(grade=grade)})

    monkeypatch.setattr("longrein.verify._engine.with_proof", with_proof)
    agents = [FakeAgent([UNTESTED], name="small"), FakeAgent([UNTESTED | ITS_TEST], name="tested")]

    report = run(project, agents, wait_all=True, close_gaps=False)

    assert [(c.grade, c.won) for c in report.candidates] == [("gaps", False), ("checked", True)]
    assert re.search(r"small +passed, with gaps  \+1", cli("tasks", "show", report.id).stdout)
    assert "passed, checked" in cli("tasks", "list").stdout


@pytest.mark.proof
def test_under_strict_a_real_gap_gets_its_round(repo):
    code = repos.RIGHT + "\n\ndef double(a):\n    return 2 * a\n"
    test = repos.UNITTESTS.replace("import add", "import add, double")
    test += "\n    def test_double(self):\n        self.assertEqual(double(3), 6)\n"
    agent = FakeAgent([{"calc.py": code}, {"test_calc.py": test}])

    report = run(repo, agent, strict=True, proof_timeout=120)

    assert [attempt.verification.verdict for attempt in report.attempts] == ["unverified", "passed"]
    assert (report.grade, "calc.py:6  no test runs double()" in agent.prompts[1]) == ("checked", True)


@pytest.mark.proof
def test_the_flags_of_verify(repo):
    repos.write(repo, {"calc.py": repos.RIGHT + "\n\ndef double(a):\n    return 2 * a\n"})
    strict = cli("verify", "--strict", "--proof-timeout", "120", cwd=repo)
    parts = [
        "✓ 2 tests passed.",
        "unverified · 2 tests · 0 of 1 changed line ran",
        "calc.py:6  ",
        "[unproven]",
    ]
    assert (strict.exit_code, sorted(parts, key=strict.stdout.index)) == (3, parts)
    assert cli("verify", "--no-proof", "--json", cwd=repo).json["proof"] is None


@pytest.mark.quick
def test_a_project_of_the_config_closes_gaps_and_has_the_flags_as_settings(tmp_path):
    settings = ProjectSettings(name="calc", path=tmp_path, strict=True, proof_timeout=5)
    spec = TaskSpec(prompt="Go", project=tmp_path).under(settings)
    assert (spec.close_gaps, spec.proof, spec.strict, spec.proof_timeout) == (True, True, True, 5)


@pytest.mark.quick
@pytest.mark.parametrize(
    "options", [{"strict": True, "proof": False}, {"strict": True, "verify": False}, {"proof_timeout": 0}]
)
def test_options_that_make_no_sense_cost_no_turn(options):
    with pytest.raises(longrein.UsageError):
        longrein.run("Go", agent=FakeAgent(), **options)


@pytest.mark.proof
def test_at_the_terminal_a_real_agent_that_runs_out_of_tokens_leaves_its_pass(install_agent, model, repo):
    model.script(
        {"write": str(repo / "more.py"), "text": "def double(a):\n    return 2 * a\n"},
        {"say": "Added."},
        *({"write": str(repo / f"test_{n}.py"), "text": "half a te"} for n in range(9)),
    )
    done = cli("run", "--agent", install_agent("claude"), "--max-tokens", "400", "Go", cwd=repo)
    assert (done.exit_code, "✓ passed, with gaps" in done.stdout) == (0, True), done.stdout
    assert "Its edits were set aside" in done.stdout
    assert repos.git(repo, "status", "--short", "*.py") == "?? more.py\n"
