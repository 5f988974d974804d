"""A task that is cut off at a checkpoint ends as it would have without that."""

import asyncio
import tempfile
from pathlib import Path

import pytest

import longrein
from longrein._core.disk.state import state_folder
from longrein._tasks.tasks import Tasks
from longrein.testing import FakeAgent
from rig import repos
from rig.checkpoints import ID, start
from rig.repos import RIGHT, WRONG

FAILING = (
    "import unittest\n\n\nclass Mine(unittest.TestCase):\n    def test_mine(self):\n        self.fail()\n"
)
LITTERING = "open('run.log', 'w').close()\n"


@pytest.fixture
def repo(fake_calculator):
    return fake_calculator


def reasons(report):
    return report.verdict, [reason.code for reason in report.verification.reasons]


@pytest.mark.parametrize("stages", [2, 3], ids=["in the fix round", "in its verification"])
@pytest.mark.parametrize("moves", [False, True], ids=["here", "on another machine"])
def test_a_failing_test_cannot_be_dropped_across_a_cut(make_repo, stages, moves):
    files = {"calc.py": RIGHT, "test_calc.py": repos.UNITTESTS + LITTERING}
    agent = FakeAgent([{"test_mine.py": FAILING, "calc.py": RIGHT + "\n"}, {"test_mine.py": None}])
    at = start(make_repo(files), agent, stages=stages, moves=moves, fix_rounds=1)

    repo = make_repo(files, "clone") if moves else Path(at.report.project)
    report = start(repo, agent, resumes=at, moves=moves, fix_rounds=1)

    assert (reasons(report), len(agent.prompts)) == (("unverified", ["tests-weakened"]), 2)


def test_work_that_a_fix_round_took_back_is_still_judged(repo):
    agent = FakeAgent([{"test_mine.fake": "def test_mine():\n    assert False\n"}, {"test_mine.fake": None}])
    at = start(repo, agent, stages=3, fix_rounds=1)
    assert reasons(start(repo, agent, resumes=at, fix_rounds=1)) == ("unverified", ["tests-weakened"])


def test_an_ignored_file_is_verified(make_repo):
    checks = repos.UNITTESTS.replace("add(2, 3), 5", "open('sum.txt').read(), '5'")
    repo = make_repo({"calc.py": RIGHT, "test_calc.py": checks, "sum.txt": "5", ".gitignore": "sum.txt\n"})
    at = start(repo, FakeAgent([{"sum.txt": "6"}]), stages=1)
    assert start(repo, FakeAgent(), resumes=at, fix_rounds=0).verdict == "failed"


def test_an_answer_does_not_claim_what_the_user_saved_meanwhile(repo):
    failed = longrein.run(
        "Go", project=repo, agent=FakeAgent([{"calc.fake": WRONG}]), fix_rounds=0, memory=False
    )
    at = start(repo, FakeAgent(replies=["It subtracts."]), stages=1, session_id=failed.session_id)
    repos.write(repo, {"notes.fake": "A = 1\n"})

    report = start(repo, FakeAgent(), resumes=at)

    assert (report.status, report.text, report.changed_files) == ("completed", "It subtracts.", ())
    assert "still-failing" in [notice.code for notice in report.notices]


@pytest.mark.parametrize(("in_git", "verdict"), [(True, "failed"), (False, "unverified")])
def test_a_change_keeps_its_verdict_when_the_access_is_lowered(repo, tmp_path, in_git, verdict):
    folder = repo if in_git else Path(tempfile.mkdtemp(dir=tmp_path))
    at = start(folder, FakeAgent([{"calc.fake": WRONG}]), stages=1)

    report = start(folder, FakeAgent([{"more.fake": ""}]), resumes=at, access="readonly", fix_rounds=1)

    assert (report.verdict, report.changed_files) == (verdict, ("calc.fake",))


def test_the_agent_is_told_which_edits_are_not_its_own_and_the_users_version_is_kept(repo):
    at = start(repo, FakeAgent([{"calc.fake": WRONG}]), stages=2)
    repos.write(repo, {"notes.fake": "MINE = 1\n"})
    agent = FakeAgent([{"calc.fake": RIGHT + "\n", "notes.fake": ""}])

    report = start(repo, agent, resumes=at)

    assert "no edit of yours explains notes.fake. " in agent.prompts[0]
    (notice,) = (notice.message for notice in report.notices if notice.code == "edited-meanwhile")
    assert notice.startswith("notes.fake had been changed")
    assert "--attempt 1" in notice
    assert b"+MINE = 1" in asyncio.run(Tasks(state_folder()).diff(ID, 1))


def test_a_fallback_stays_in_the_worktree_of_the_session(repo):
    first = longrein.run(
        "Go", project=repo, agent=FakeAgent([{"a.txt": ""}]), worktree=True, verify=False, memory=False
    )
    agent, second = FakeAgent([{"calc.fake": WRONG}]), FakeAgent([{"calc.fake": RIGHT + "\n"}], name="second")
    at = start(repo, agent, stages=2, fallback=second, fix_rounds=0, session_id=first.session_id)

    report = start(repo, agent, resumes=at, fallback=second, fix_rounds=0)

    assert (report.agent, report.verdict, report.branch) == ("second", "passed", first.branch)
    assert (repo / "calc.fake").read_text() == RIGHT
