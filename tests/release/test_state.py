"""What a release stored opens whole in every later one, and what a later one stored is left alone."""

import asyncio
import contextlib
import json
import sqlite3
import tarfile
import time
from pathlib import Path

import pytest

import longrein
from longrein import ai
from longrein._channels.github.ledger import Ledger
from longrein._core.disk.state import FORMAT
from longrein._web.keys import is_a_key
from rig import repos
from rig.faces import cli
from rig.stored import CONVERSATIONS, EXPECTED, PLACE, PROJECT, STATE, empty_place

pytestmark = pytest.mark.skipif(PLACE.resolve() != PLACE, reason="The fixtures need /tmp to be no link.")


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def released(request):
    with empty_place() as (model, daemon):
        with tarfile.open(Path(__file__).with_name(f"state-{request.param}.tar.xz")) as archive:
            archive.extractall(PLACE, filter="tar")
        yield json.loads(EXPECTED.read_text()), model, daemon


def _make_younger(seconds):
    """Buttons, sessions and the queue's reports expire, which is not what is tested here."""
    for name in ("chat.db", "queue.db"):
        with contextlib.closing(sqlite3.connect(STATE / name, isolation_level=None)) as database:
            query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            for table, column in database.execute(query).fetchall():
                if column == "at" or column.endswith("_at"):
                    database.execute(f"UPDATE {table} SET {column} = {column} + ?", [seconds])


def _without_additions(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: _without_additions(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [*map(_without_additions, now, then)]
    return now


@pytest.mark.every_row
def test_records_memory_and_sessions_are_whole(released):
    expected, model, _ = released
    for output in expected["outputs"]:
        now = cli(*output["command"], "--json", cwd=PROJECT).json
        assert _without_additions(now, output["prints"]) == output["prints"], output["command"]

    (again := PLACE / "home/talk.jsonl").write_text('{"id": "gone", "text": "Rounding is up."}\n')
    assert cli("memory", "import", again, cwd=PROJECT).exit_code == 0
    hits = cli("memory", "search", "rounding", "--json", cwd=PROJECT).json
    assert [hit["id"] for hit in hits] == ["jsonl:kept"]

    assert cli("tasks", "undo", expected["mended"]).exit_code == 0
    assert cli("tasks", "apply", expected["apart"]).exit_code == 0
    assert [(PROJECT / name).read_text() for name in ("calc.py", "LICENSE")] == [repos.RIGHT, "MIT\n"]

    model.script({"shell": "touch /dev/null"})
    report = longrein.run("Again", project=PROJECT, session_id=expected["session"], memory=False)
    assert (report.status, report.refused, "quince" in model.requests[0].text) == ("completed", (), True)

    assistant = ai.Assistant("anthropic/scripted", store=ai.SqliteStore(CONVERSATIONS))
    asyncio.run(assistant.prompt("Which word?", conversation="fruit"))
    assert "medlar" in model.requests[-1].text


@pytest.mark.every_row
def test_the_daemon_goes_on_where_it_was_killed(released):
    expected, model, daemon = released
    _make_younger(time.time() - expected["at"])
    daemon.start()

    daemon.hear("1. app · builtin · read-write")
    daemon.hear("interrupted")
    daemon.wait_for(lambda: any("rowan" in request.text for request in model.requests))
    last = next(request.text for request in model.requests if "rowan" in request.text)
    assert last.index("sloe") < last.index("damson") < last.rindex("rowan")
    assert cli("tasks", "show", "--follow", expected["queued"]).exit_code == 0
    daemon.press(expected["answer"], "Diff")
    daemon.hear("+Sloe.")
    if "schedules" in daemon.config.read_text():
        daemon.hear("Scheduled: yearly")
    assert "Traceback" not in daemon.log


@pytest.mark.every_row
@pytest.mark.parametrize("released", range(2, FORMAT + 1), indirect=True)
def test_hooks_links_triggers_and_pinned_notes_are_whole(released):
    expected, model, _ = released
    assert cli("hook", "status", "--json", cwd=PROJECT).json["projects"] == [str(PROJECT)]
    assert is_a_key(STATE, expected["key"])
    with contextlib.closing(Ledger(STATE)) as ledger:
        assert [errand.text for errand in ledger.open_errands("app")] == ["Mend it"]
        assert [pull.number for pull in ledger.own_pulls("octo/app")] == [2]
    longrein.run("Hello", project=PROJECT, agent="builtin")
    assert "Never tax twice." in model.requests[0].text


@pytest.mark.parametrize(
    "command",
    [
        "run Go --agent builtin",
        "verify",
        "tasks list",
        "tasks undo",
        "tasks submit Go",
        "memory search cents",
        "memory add Hello",
        "memory sync",
        "trust",
        "serve",
        "mcp",
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(command, repo, home):
    repos.write(state := home / ".longrein", {"format": f"{FORMAT + 1}\n", "tasks.db": "Of the future."})

    def contents():
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in state.rglob("*")}

    before = contents()
    refused = cli(*command.split(), cwd=repo)
    assert (refused.exit_code, "written by a newer longrein" in refused.stderr) == (2, True), refused
    assert contents() == before
