"""`undo` after a kill or on a full disk, and what it does to private files."""

import json
import os
import subprocess
import sys

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import LONGREIN, cli
from rig.repos import RIGHT, WRONG, git


def killed_task(repo, edits, *, command="", **options):
    """It dies after its edits, and after `command`."""
    script = (
        "import os, longrein, longrein.testing\n"
        f"agent = longrein.testing.FakeAgent([{edits | {'/pause': ''}!r}])\n"
        f"die = lambda request: (os.system({command!r}), os._exit(9))\n"
        f"longrein.run('Go', agent=agent, approve=die, **{options})"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=repo).returncode == 9
    return cli("tasks", "show", "--json", cwd=repo).json


@pytest.fixture
def on_a_small_disk(need, tmp_path):
    """Runs a script with 2 MB mounted at `small`. `fill` takes up all but the bytes that it is given."""
    need("bwrap")
    (small := tmp_path / "small").mkdir()
    fill = f'#!/bin/sh\ncat /dev/zero > {small}/filler 2>/dev/null\ntruncate -s -"$1" {small}/filler\n'
    repos.write(tmp_path, {"bin/fill": fill})
    (tmp_path / "bin/fill").chmod(0o755)
    (tmp_path / "bin/longrein").symlink_to(LONGREIN)

    def run(script):
        mounts = ["--dev-bind", "/", "/", "--size", str(2 * 1024 * 1024), "--tmpfs", small]
        done = subprocess.run(["bwrap", *mounts, "sh", "-c", script], capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done.stdout

    return run


def test_a_killed_task_is_shown_and_undone(repo):
    repos.write(repo, {"calc.py": RIGHT + "# mine\n", "key": "secret"})
    (repo / "key").chmod(0o600)
    killed_task(repo, {"calc.py": WRONG, "new.py": "", "key": None})

    assert "not on record" in cli("tasks", "show", cwd=repo).stdout
    assert "+    return a - b" in cli("tasks", "diff", cwd=repo).stdout
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert git(repo, "status", "--porcelain") == " M calc.py\n?? key\n"
    assert ((repo / "calc.py").read_text(), (repo / "key").stat().st_mode & 0o777) == (
        RIGHT + "# mine\n",
        0o600,
    )


def test_undo_of_a_killed_task_asks_about_a_commands_work_and_an_edit_since(repo):
    killed_task(repo, {"calc.py": WRONG}, command="touch made.txt")
    repos.write(repo, {"calc.py": WRONG + "# mine\n"})
    undone = cli("tasks", "undo", cwd=repo)
    assert (undone.exit_code, "calc.py, made.txt changed" in undone.stderr) == (2, True)


def test_undo_of_a_killed_task_leaves_later_work_and_what_was_ignored(repo, home):
    repos.write(repo, {"secret.txt": "s"})
    repos.commit(repo, {".gitignore": "secret.txt\n"})
    report = killed_task(repo, {"calc.py": WRONG, ".gitignore": ""})
    cli("tasks", "undo", "--unexplained", "restore", cwd=repo)
    assert (repo / "secret.txt").exists()

    report = killed_task(repo, {"calc.py": WRONG})
    os.utime(home / ".longrein/snapshots" / report["id"] / "journal", (0, 0))  # It died long ago.
    repos.write(repo, {"later.txt": "l"})
    assert cli("tasks", "undo", "--unexplained", "restore", cwd=repo).exit_code == 0
    assert git(repo, "status", "--porcelain") == "?? later.txt\n"


@pytest.mark.parametrize("worktree", [False, True])
def test_a_follow_up_answers_for_a_killed_task(repo, worktree):
    killed_task(repo, {"calc.py": WRONG}, worktree=worktree)
    report = longrein.run("Go on", project=repo, agent=FakeAgent(), continue_last=True, fix_rounds=0)
    assert (report.verdict, report.verification.failures[0].preexisting) == ("failed", False)


def test_a_full_state_disk_is_an_error_that_names_the_files_and_can_be_undone(
    on_a_small_disk, install_agent, model, repo
):
    model.script({"shell": "sed -i s/+/-/ calc.py; fill 0"})
    out = on_a_small_disk(
        f"""export LONGREIN_HOME={repo.parent}/small/state; cd {repo}
        longrein run --agent {install_agent("claude")} --access full --json Go > ../report.json; echo $?
        rm ../small/filler; longrein tasks undo --unexplained restore"""
    )

    report = json.loads((repo.parent / "report.json").read_text())
    assert (report["error"]["code"], report["changed_files"]) == ("state", ["calc.py"])
    assert (out, (repo / "calc.py").read_text()) == ("4\nRestored calc.py.\n", RIGHT)


def test_undo_on_a_full_disk_cuts_no_file_short_and_can_be_tried_again(on_a_small_disk, repo):
    repos.commit(repo, {"long.txt": "line\n" * 50_000})
    edit = "import longrein.testing as t, longrein as l; l.run('Go', agent=t.FakeAgent([{'long.txt': 'x'}]))"
    out = on_a_small_disk(
        f"""cp -r {repo} small/project; cd small/project; {sys.executable} -c "{edit}"
        fill 50000; longrein tasks undo; echo $? $(cat long.txt) $(ls -A | grep longrein)
        rm ../filler; longrein tasks undo; wc -l < long.txt"""
    )
    assert out == "1 x\nRestored long.txt.\n50000\n"


@pytest.mark.parametrize("worktree", [False, True])
def test_private_files_and_folders_come_back_private(repo, worktree):
    repos.commit(repo, {"key": "k", "run.sh": "r", "private/notes": "n"})
    modes = {"key": 0o600, "run.sh": 0o700, "private": 0o700}
    for name, mode in modes.items():
        (repo / name).chmod(mode)
    agent = FakeAgent([dict.fromkeys(("key", "run.sh", "private/notes"))])
    longrein.run("Go", project=repo, agent=agent, verify=False, worktree=worktree)
    if worktree:
        cli("tasks", "apply", cwd=repo)

    assert cli("tasks", "undo", cwd=repo).exit_code == 0

    assert {name: (repo / name).stat().st_mode & 0o777 for name in modes} == modes
