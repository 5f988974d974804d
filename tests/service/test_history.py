"""`longrein tasks`, from Python."""

import asyncio

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, WRONG, git


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


def task(repo, edits, **options):
    return longrein.run("Go", project=repo, agent=FakeAgent([edits]), verify=False, **options)


def test_it_lists_and_finds_what_the_command_does(repo, make_repo, monkeypatch):
    ours, theirs = task(repo, {"latin.txt": b"caf\xe9\n"}), task(make_repo({"a": "a"}, "other"), {})
    monkeypatch.chdir(repo)
    history = longrein.TaskHistory()

    assert (history.list(), history.list(limit=1)) == ([theirs, ours], [theirs])
    assert longrein.TaskHistory(repo).list() == [history.get()] == [history.get(ours.id[:6])] == [ours]
    assert b"+caf\xe9\n" in history.diff() == history.diff(attempt=1) == history.diff(whole=True)

    queued = cli("tasks", "submit", "Later", "--agent=codex", "--json").json
    assert history.get(queued["id"]).status == "queued"
    assert history.diff(queued["id"]) == history.diff(queued["id"], whole=True) == b""
    assert history.get(queued["id"], whole=True).status == "queued"
    assert [report.to_dict() for report in history.list()] == cli("tasks", "list", "--json").json


def test_undo_leaves_what_may_be_the_users_to_the_caller(repo):
    def save(request):
        repos.write(repo, {"mine.txt": "m"})
        return True

    task(repo, {str(repo.parent / "pause"): "", "calc.py": WRONG}, approve=save)
    history = longrein.TaskHistory(repo)
    with pytest.raises(longrein.UsageError, match='unexplained="keep"') as raised:
        history.undo()
    assert (raised.value.code, (repo / "calc.py").read_text()) == ("unexplained", WRONG)

    report = history.undo(unexplained="keep")
    assert (report.undone, report.notices[-1].message) == (True, "Left as they are: mine.txt.")
    assert git(repo, "status", "--porcelain") == "?? mine.txt\n"


def test_apply_says_where_the_verdict_does_not_hold(repo):
    task(repo, {"calc.py": WRONG}, worktree=True)
    history = longrein.TaskHistory(repo)
    repos.write(repo, {"calc.py": "mine\n"})
    with pytest.raises(longrein.LongreinError) as raised:
        history.apply()
    assert raised.value.code == "conflict"

    repos.write(repo, {"calc.py": RIGHT, "mine.txt": "m"})
    report = history.apply()
    assert (report.applied, (repo / "calc.py").read_text()) == (True, WRONG)
    assert [notice.code for notice in report.notices] == ["still-failing", "edited-meanwhile"]


def test_it_works_inside_a_running_loop(repo):
    report = task(repo, {})

    async def notebook():
        return longrein.TaskHistory(repo).get()

    assert asyncio.run(notebook()) == report


def test_bad_input_names_its_remedy(repo):
    history = longrein.TaskHistory(repo)
    with pytest.raises(longrein.UsageError, match="No task has run"):
        history.get()
    report = task(repo, {"calc.py": WRONG})
    for call, words in (
        (lambda: history.get("nothing"), "No task has the id"),
        (lambda: history.undo(""), "No task has the id"),
        (lambda: history.get(report), "Give report.id"),
        (lambda: history.list(limit=0), "1 or more"),
        (lambda: history.diff(attempt=0), "first attempt is 1"),
        (lambda: history.undo(unexplained="yes"), "'restore' or 'keep'"),
        (history.apply, "not in a worktree"),
        (longrein.TaskHistory(repo / "nowhere").list, "no folder"),
    ):
        with pytest.raises(longrein.UsageError, match=words):
            call()
