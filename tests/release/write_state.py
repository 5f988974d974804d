"""Use longrein a little of every way, and pack what it stored as the fixture of its format.

PYTHONPATH=tests .venv/bin/python tests/release/write_state.py
"""

import asyncio
import contextlib
import json
import re
import sqlite3
import sys
import tarfile
import time
from pathlib import Path

import longrein
from longrein import ai
from longrein._channels.github.ledger import Errand, Ledger, OwnPull
from longrein._core.disk.state import FORMAT
from longrein._web.keys import new_key
from longrein.testing import FakeAgent
from rig import repos
from rig.daemon import USER
from rig.faces import cli
from rig.stored import CONVERSATIONS, EXPECTED, PLACE, PROJECT, STATE, empty_place

ARCHIVE = Path(__file__).with_name(f"state-{FORMAT}.tar.xz").absolute()
LEFT_OUT = {"__pycache__", ".pytest_cache", "info", "description", "logs"}
SCHEDULE = '[schedules.yearly]\ncron = "0 0 2 7 *"\nproject = "app"\nprompt = "Look back"'
TIDIED = f"# Tidied.\n{repos.RIGHT}"


def ask(*arguments):
    done = cli(*arguments, "--json", cwd=PROJECT)
    assert done.exit_code == 0, done
    return done.json


def work_at_a_terminal(model):
    def run(prompt, **options):
        return longrein.run(prompt, project=PROJECT, **options)

    ask("trust")
    model.script({"shell": "touch /dev/null"}, {"say": "Noted."})
    told = run("The word is quince", agent="builtin", approve=lambda request: "always")
    mended = run("Tidy add", agent=FakeAgent(edits=[{"calc.py": repos.WRONG}, {"calc.py": TIDIED}]))
    apart = run("Add a licence", agent=FakeAgent(edits=[{"LICENSE": "MIT\n"}]), worktree=True)
    assert (mended.verdict, len(mended.attempts), bool(apart.branch)) == ("passed", 2, True)
    # A build's command names one of longrein's own files, wherever that is installed.
    with contextlib.closing(sqlite3.connect(STATE / "tasks.db", isolation_level=None)) as database:
        installed = str(Path(longrein.__file__).parent)
        database.execute("UPDATE tasks SET record = replace(record, ?, '/opt/longrein')", [installed])
    return {"session": told.session_id, "mended": mended.id, "apart": apart.id}


def fill_the_memory():
    ask("memory", "add", "Amounts are whole cents.", "--file", "calc.py")
    lines = [{"id": "kept", "text": "Rounding is half even."}, {"id": "gone", "text": "Rounding is up."}]
    (file := PLACE / "home/talk.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    ask("memory", "import", file)
    ask("memory", "forget", "jsonl:gone")
    ask("memory", "add", "--pin", "Never tax twice.")
    ask("memory", "sync")


async def talk_to_a_model():
    assistant = ai.Assistant("anthropic/scripted", store=ai.SqliteStore(CONVERSATIONS))
    await assistant.prompt("The word is medlar", conversation="fruit")


def chat_until_killed(model, daemon):
    """Leaves a task running, two queued, and an answer unsent."""
    daemon.configure(PROJECT, agent="builtin", access="read-write", more=SCHEDULE).start()
    model.script({"write": f"{PROJECT}/NOTES.md", "text": "Sloe.\n"})
    answer = daemon.ask("Note the word sloe", "NOTES.md")
    model.script({"delay": 987})
    asked = len(model.requests)
    daemon.ask("Think about damson", "⏳")
    daemon.wait_for(lambda: len(model.requests) > asked)
    daemon.telegram.send_text(USER, "Then about rowan")
    daemon.ask("/tasks", "rowan")
    daemon.telegram.fail("sendMessage", 502, times=987)
    sent = len(daemon.telegram.calls)
    daemon.telegram.send_text(USER, "/projects")
    daemon.wait_for(lambda: any(call["method"] == "sendMessage" for call in daemon.telegram.calls[sent:]))
    daemon.kill()
    queued = cli("tasks", "submit", "--agent", "builtin", "--access", "readonly", "Ponder", cwd=PROJECT)
    return {"answer": answer, "queued": queued.stdout.strip()}


def use_the_other_faces():
    assert cli("hook", "install", "--agent", "claude", cwd=PROJECT).exit_code == 0
    with contextlib.closing(sqlite3.connect(STATE / "schedules.db", isolation_level=None)) as database:
        database.execute("UPDATE schedules SET last = last - 400 * 86400")  # So one run was missed.
    with contextlib.closing(Ledger(STATE)) as ledger:
        ledger.add(Errand(key="label 1", project="app", repository="octo/app", subject="1", text="Mend it"))
        ledger.keep(OwnPull(repository="octo/app", number=2, subject="1", pushed="0" * 40))
    return {"key": new_key(STATE)}


def read_it_all(tasks):
    """Each command, and what it prints now."""
    found = (ask("memory", "search", words) for words in ("cents", "rounding", "add", "fixed", "twice"))
    items = sorted({hit["id"] for hits in found for hit in hits})
    commands = [
        ["tasks", "list"],
        *(["tasks", verb, tasks[name]] for verb in ("show", "diff") for name in ("mended", "apart")),
        ["trust", "--show"],
        *(["memory", "show", item] for item in items),
    ]
    return [{"command": command, "prints": ask(*command)} for command in commands]


def pack():
    for file in PLACE.glob("**/*.db"):
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    paths = (sys.prefix, sys.base_prefix, ARCHIVE.parents[2])
    machine = re.compile(f".{{0,80}}({'|'.join(re.escape(str(path)) for path in paths)}).{{0,80}}".encode())

    def portable(member):
        if Path(member.name).name in LEFT_OUT or member.name.endswith(".git/hooks"):
            return None
        if member.isfile():
            found = machine.search((PLACE / member.name).read_bytes())
            assert not found, (member.name, found[0])
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(ARCHIVE, "x:xz") as archive:  # A released one is never written again.
        for path in (STATE, PROJECT, CONVERSATIONS, EXPECTED):
            archive.add(path, path.name, filter=portable)


def main():
    with empty_place() as (model, daemon):
        repos.create(PROJECT, {**repos.CALCULATOR, ".gitignore": "__pycache__\n"})
        known = work_at_a_terminal(model)
        asyncio.run(talk_to_a_model())
        known |= chat_until_killed(model, daemon)
        known |= use_the_other_faces()
        fill_the_memory()
        EXPECTED.write_text(json.dumps({**known, "outputs": read_it_all(known), "at": time.time()}, indent=1))
        pack()
    print(f"{ARCHIVE.name}: {ARCHIVE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
