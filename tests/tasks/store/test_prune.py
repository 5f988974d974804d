"""`longrein tasks prune`."""

import asyncio
import os
from pathlib import Path

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import WRONG

EVERYTHING = ("tasks", "prune", "--older-than", "0")


def run(repo, edits, **options):
    return longrein.run("Go", project=repo, agent=FakeAgent(edits=[edits]), **{"verify": False, **options})


def kept(home, folder):
    return {file.name for file in (home / ".longrein" / folder).glob("*")}


def test_it_says_what_would_go_and_removes_only_what_is_old_and_agreed(repo, home, install_agent, model):
    model.script({"write": f"{repo}/a.txt", "text": "a"})
    old = cli("run", "--agent", install_agent("gemini"), "--no-verify", "--json", "Go", cwd=repo).json["id"]
    folders = ("snapshots", "sessions", "launch")
    for file in [file for folder in folders for file in (home / ".longrein" / folder).iterdir()]:
        os.utime(file, (0, 0))
    new = run(repo, {"b.txt": "b"})
    repos.commit(repo, {})
    before = [kept(home, folder) for folder in folders]

    said = cli("tasks", "prune", cwd=repo).stdout
    assert [word in said for word in (old, "1 session", "launch file", "--yes", new.id)] == [True] * 4 + [
        False
    ]
    assert [kept(home, folder) for folder in folders] == before
    assert cli("tasks", "prune", "--yes", "--json", cwd=repo).json["removed"]
    assert (kept(home, "snapshots"), kept(home, "launch")) == ({new.id}, set())
    assert not [name for name in kept(home, "sessions") if name.startswith("gemini")]
    assert "were pruned" in cli("tasks", "diff", old, cwd=repo).stderr
    assert cli("tasks", "show", old, "--json", cwd=repo).json["changed_files"] == ["a.txt"]


def test_work_that_was_not_applied_stays_with_its_snapshots(make_repo, home):
    repo = make_repo(repos.CALCULATOR | {".gitignore": "local.py\n"})
    unapplied, by_hand = run(repo, {"a.txt": "a"}, worktree=True), run(repo, {}, worktree=True)
    ignored, applied = run(repo, {"local.py": ""}, worktree=True), run(repo, {"b.txt": "b"}, worktree=True)
    cli("tasks", "apply", cwd=repo)
    repos.commit(repo, {})
    Path(by_hand.worktree, "mine.txt").write_text("mine")
    assert "has work that was not applied" in cli(*EVERYTHING, "--yes", cwd=repo).stdout
    reports = (unapplied, by_hand, ignored, applied)
    assert [Path(report.worktree).exists() for report in reports] == [True, True, True, False]
    assert (applied.branch in repos.git(repo, "branch"), applied.id in kept(home, "snapshots")) == (
        False,
        False,
    )
    assert "+a" in cli("tasks", "diff", unapplied.id, cwd=repo).stdout


def test_a_follow_up_still_answers_for_work_that_failed(repo):
    agent = FakeAgent(edits=[{"calc.py": WRONG}, {"README.md": "Hello"}])
    longrein.run("Go", project=repo, agent=agent, fix_rounds=0)
    assert cli(*EVERYTHING, "--yes", cwd=repo).exit_code == 0
    assert (
        longrein.run("More", project=repo, agent=agent, continue_last=True, fix_rounds=0).verdict == "failed"
    )


@pytest.mark.parametrize("worktree", [False, True])
def test_a_running_task_loses_nothing(repo, home, worktree):
    repos.write(home / ".longrein", {"launch/policy.toml": ""})

    async def prune_meanwhile(request):
        await asyncio.to_thread(cli, *EVERYTHING, "--yes")
        return False

    report = run(repo, {"a.txt": "a", "../outside.txt": ""}, worktree=worktree, approve=prune_meanwhile)
    assert (report.status, len(report.refused), kept(home, "launch")) == ("completed", 1, {"policy.toml"})
    assert "+a" in cli("tasks", "diff", cwd=repo).stdout


@pytest.mark.parametrize("days", ["-1", "nan"])
def test_an_age_that_makes_no_sense_is_refused(days):
    done = cli("tasks", "prune", "--yes", f"--older-than={days}")
    assert (done.exit_code, "0 or more" in done.stderr) == (2, True)


def test_a_queued_task_keeps_the_session_and_the_worktree_that_it_may_go_on_in(repo, home, install_agent):
    report = run(repo, {}, worktree=True)
    assert cli("tasks", "submit", "--agent", install_agent("claude"), "More", cwd=repo).exit_code == 0
    items = cli(*EVERYTHING, "--yes", "--json", cwd=repo).json["items"]
    assert [(item["kind"], bool(item["kept_because"])) for item in items] == [
        ("worktree", True),
        ("session", True),
    ]
    assert (Path(report.worktree).exists(), len(kept(home, "sessions"))) == (True, 1)
