"""Task records."""

import asyncio
import contextlib
import sqlite3
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import longrein
from longrein._tasks.tasks import Tasks
from longrein.testing import FakeAgent
from rig.faces import cli
from rig.repos import WRONG


def test_list_and_show_give_the_reports_newest_first(repo, make_repo, home):
    first = longrein.run("One", project=repo, agent=FakeAgent([{"calc.py": WRONG}]), fix_rounds=0)
    second = longrein.run("Two", project=make_repo({}, "other"), agent=FakeAgent())

    assert cli("tasks", "list", "--json").json == [second.to_dict(), first.to_dict()]
    assert cli("tasks", "list", "--json", "-C", repo).json == [first.to_dict()]
    assert [line.split()[0] for line in cli("tasks", "list").stdout.splitlines()] == [second.id, first.id]
    assert "test_calc.Add.test_add" in cli("tasks", "show", first.id[:7]).stdout
    assert cli("tasks", "show", "zzz").exit_code == 2
    assert (home / ".longrein").stat().st_mode & 0o777 == 0o700


async def test_a_queued_task_that_starts_while_the_list_is_read_is_in_it(repo, home):
    async def reports(id_start, limit):
        return [
            replace(
                await asyncio.to_thread(longrein.run, "Go", project=repo, agent=FakeAgent()), status="running"
            )
        ]

    queue = SimpleNamespace(jobs=SimpleNamespace(reports=reports))
    listed = await Tasks(home / ".longrein", queue).newest()
    assert [(report.prompt, report.status) for report in listed] == [("Go", "running")]


def test_many_processes_share_a_new_store(repo):
    script = (
        "import longrein, longrein.testing\n"
        "for _ in range(5): longrein.run('Go', agent=longrein.testing.FakeAgent(), access='readonly')"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script], cwd=repo) for _ in range(8)]

    assert [process.wait() for process in processes] == [0] * 8
    assert [report["status"] for report in cli("tasks", "list", "--json").json] == ["completed"] * 40


def test_a_killed_task_does_not_stay_running_or_hold_the_tree(repo):
    script = (
        "import os, longrein, longrein.testing\n"
        "longrein.run('Go', agent=longrein.testing.FakeAgent([{'../x': ''}]), approve=lambda _: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=repo).returncode == 9

    assert cli("tasks", "list", "--json").json[0]["error"]["code"] == "interrupted"
    assert longrein.run("Go", project=repo, agent=FakeAgent()).notices == ()


def test_state_from_a_newer_version_is_refused_and_left_alone(home):
    cli("tasks", "list")
    file = home / ".longrein/tasks.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 999")
    before = file.read_bytes()

    listed = cli("tasks", "list")

    assert (listed.exit_code, "newer longrein" in listed.stderr, file.read_bytes()) == (2, True, before)


def test_a_damaged_database_is_named_and_left_alone(home):
    (file := home / ".longrein/tasks.db").parent.mkdir()
    file.write_text("This is no database, though it is long enough to be taken for the header of one. " * 9)
    before = file.read_bytes()
    listed = cli("tasks", "list")
    assert (listed.exit_code, f"{file} is damaged" in listed.stderr, file.read_bytes()) == (2, True, before)


@pytest.mark.parametrize(("holds", "mode"), [("config.toml", 0o700), ("somebody-elses.txt", 0o755)])
def test_a_state_folder_made_by_hand_becomes_private_unless_it_is_shared(home, holds, mode):
    (state := home / ".longrein").mkdir()
    state.chmod(0o755)
    (state / holds).touch()
    assert cli("tasks", "list").exit_code == 0
    assert state.stat().st_mode & 0o777 == mode


def test_records_need_no_extra_even_where_a_daemon_has_left_its_queue(repo):
    report = longrein.run("Go", project=repo, agent=FakeAgent(), verify=False)
    (Path.home() / ".longrein/queue.db").touch()
    hidden = "import sys; sys.modules['sqlalchemy'] = None; from longrein._cli.main import main; main()"

    def without_the_extra(*arguments):
        return subprocess.run([sys.executable, "-c", hidden, *arguments], capture_output=True, text=True)

    assert report.id in without_the_extra("tasks", "list").stdout
    refused = without_the_extra("tasks", "submit", "Go")
    assert f"`{sys.executable} -m pip install 'longrein[serve]'`" in refused.stderr
