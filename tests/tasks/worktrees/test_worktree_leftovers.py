"""Work that only a worktree has: `discard` keeps it, and `apply` says that it is left out."""

import shutil
from pathlib import Path

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import LIGHT_CALCULATOR, RIGHT, WRONG

NOTED = RIGHT + "# A note.\n"


@pytest.fixture
def repo(make_repo):
    return make_repo(LIGHT_CALCULATOR | {".gitignore": ".env\nlocal*\n*.log\n"})


def run(repo, agent, **options):
    return longrein.run("Go", project=repo, agent=agent, worktree=True, **{"verify": False, **options})


def commit_and_lose_the_folder(folder):
    repos.commit(folder, {"mine.txt": "mine"})
    shutil.rmtree(folder)


def commit_on_no_branch(folder):
    repos.git(folder, "checkout", "--detach")
    repos.commit(folder, {"mine.txt": "mine"})


@pytest.mark.parametrize(
    ("name", "by_hand"),
    [
        ("calc.py", lambda folder: repos.write(folder, {"calc.py": NOTED + "# Mine.\n"})),
        ("mine.txt", lambda folder: repos.write(folder, {"mine.txt": "mine"})),
        (".env", lambda folder: repos.write(folder, {".env": "A=1"})),
        ("mine.txt", lambda folder: repos.commit(folder, {"mine.txt": "mine"})),
        ("mine.txt", commit_and_lose_the_folder),
        ("mine.txt", commit_on_no_branch),
    ],
)
def test_discard_keeps_what_was_done_by_hand_unless_forced(repo, name, by_hand):
    report = run(repo, FakeAgent(edits=[{"calc.py": NOTED}]))
    by_hand(Path(report.worktree))
    error = cli("tasks", "discard", "--json", cwd=repo).json["error"]
    assert (error["code"], name in error["message"]) == ("hand-edits", True)
    assert report.branch in repos.git(repo, "branch")
    assert cli("tasks", "discard", "--force", cwd=repo).exit_code == 0
    assert (repos.git(repo, "branch"), Path(report.worktree).exists()) == ("* main\n", False)


def test_a_hand_edit_counts_after_a_later_task_built_on_it_and_until_it_is_applied(repo):
    agent = FakeAgent(edits=[{"calc.py": NOTED}, {"calc.py": NOTED + "# Mine.\n# More.\n"}])
    repos.write(Path(run(repo, agent).worktree), {"calc.py": NOTED + "# Mine.\n"})
    run(repo, agent, continue_last=True)
    assert [cli("tasks", verb, cwd=repo).exit_code for verb in ("discard", "apply", "discard")] == [1, 0, 0]


def test_what_tasks_and_test_runs_leave_is_no_hand_edit(repo):
    agent = FakeAgent(edits=[{"calc.py": NOTED, "local.py": ""}, {"calc.py": WRONG, "b.txt": ""}])
    run(repo, agent)
    report = run(repo, agent, continue_last=True)
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    repos.write(Path(report.worktree), {"run.log": "", "__pycache__/calc.pyc": ""})
    assert cli("tasks", "discard", cwd=repo).exit_code == 0


def test_the_losers_of_a_race_keep_their_hand_edits(repo, home):
    edits = {"idle": [], "wrong": [{"calc.py": WRONG}], "good": [{"calc.py": NOTED}]}

    def edit_the_idle_one(event):
        if getattr(event, "agent", "") == "idle" and isinstance(event.event, longrein.TaskCompleted):
            repos.write(Path(event.event.report.worktree), {"mine.txt": "mine"})

    agents = [FakeAgent(edits=own, name=name) for name, own in edits.items()]
    run(repo, agents, verify=True, wait_all=True, fix_rounds=0, on_event=edit_the_idle_one)
    assert cli("tasks", "discard", "--others", "--json", cwd=repo).json["error"]["code"] == "hand-edits"
    assert len(repos.git(repo, "branch", "--list", "longrein/*").splitlines()) == 3
    assert len(cli("tasks", "discard", "--others", "--force", "--json", cwd=repo).json["discarded"]) == 2


def test_apply_names_the_ignored_files_that_the_pass_may_have_needed(repo):
    report = run(
        repo, FakeAgent(edits=[{"calc.py": "from local import add\n", "local.py": RIGHT}]), verify=True
    )
    repos.write(Path(report.worktree), {"local.json": "{}", "run.log": ""})
    said = " ".join(cli("tasks", "apply", cwd=repo).stdout.split())
    assert (report.verdict, "submodule: local.json, local.py." in said) == ("passed", True)
    applied = cli("tasks", "apply", "--json", cwd=repo).json
    assert (applied["left_out"], applied["as_verified"]) == (["local.json", "local.py"], False)
    repos.write(repo, {"local.py": RIGHT, "local.json": "{}"})
    applied = cli("tasks", "apply", "--json", cwd=repo).json
    assert (applied["left_out"], applied["as_verified"]) == ([], True)


def test_edits_inside_a_submodule_are_named_by_apply_and_kept_by_discard(repo, make_repo):
    library = make_repo({"a.py": "A = 1\n", "b.py": "B = 1\n"}, "library")
    repos.git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    repos.commit(repo, {})
    report = run(repo, FakeAgent(edits=[{"lib/a.py": "A = 2\n"}]), verify=True)
    assert cli("tasks", "apply", "--json", cwd=repo).json["left_out"] == ["lib/a.py"]
    repos.write(Path(report.worktree), {"lib/b.py": "B = 2\n"})
    assert "in lib/b.py." in cli("tasks", "discard", "--json", cwd=repo).json["error"]["message"]
