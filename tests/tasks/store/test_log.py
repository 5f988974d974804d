"""The event log and the spec that each task leaves."""

import asyncio
import json
import time
from decimal import Decimal

import pytest

import longrein
from longrein._core.disk.state import state_folder
from longrein._tasks.store.database import State
from longrein._tasks.store.log import EVENTS_KEPT, LogWriter, read_log
from longrein._tasks.tasks import Tasks
from longrein.agents import Notice, TextDelta, ToolCompleted, ToolStarted
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import background, cli, wait_until
from rig.fault_run import SMALL_AGENT

KEY = "kX92mQ7vLp04ZtR8"
PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n"


def logged(*batches):
    """The log is written after each batch."""
    with State(state_folder()) as state:
        writer = LogWriter(state, "a", str)
        for batch in batches:
            for event in batch:
                writer.add(event)
            writer.flush()
        return read_log(state, "a", -1)


def test_a_task_at_the_terminal_leaves_its_events_and_its_spec(repo):
    agent, seen = FakeAgent([{"calc.py": repos.WRONG}, {"calc.py": repos.RIGHT + "\n"}]), []
    report = longrein.run("Go", project=repo, agent=agent, max_cost=3, memory=False, on_event=seen.append)

    tasks = Tasks(state_folder())
    events, spec = asyncio.run(tasks.events(report.id)), asyncio.run(tasks.spec(report.id))
    assert [event.type for event in events] == [event.type for event in seen]
    assert [e.data["verdict"] for e in events if e.type == "verification.completed"] == ["failed", "passed"]
    assert asyncio.run(tasks.events(report.id, events[-3].number)) == events[-2:]
    assert (spec.prompt, spec.project, spec.agents, spec.max_cost) == ("Go", repo, (agent.name,), 3)


def test_a_task_at_another_terminal_can_be_followed_as_it_runs(repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT})
    tasks = Tasks(state_folder())
    with background("run", "-C", repo, "--agent=small", "--access=full", "--no-memory", "it 1 slowly"):
        wait_until(lambda: asyncio.run(tasks.newest()))
        followed = cli("tasks", "show", "--follow", cwd=repo)
    assert (followed.exit_code, followed.stdout.count("Done with it.")) == (0, 1)


def test_old_events_and_specs_go_and_their_reports_stay(repo):
    def run():
        return longrein.run("Go", project=repo, agent=FakeAgent([{}]), memory=False).id

    tasks, old, recent = Tasks(state_folder()), run(), run()
    with State(state_folder()) as state:
        state.execute("UPDATE specs SET at = ? WHERE task = ?", time.time() - 31 * 86400, old)
    run()
    assert (asyncio.run(tasks.events(old)), asyncio.run(tasks.spec(old))) == ([], None)
    assert asyncio.run(tasks.get(old)).status == "completed"
    assert asyncio.run(tasks.events(recent))


@pytest.mark.quick
@pytest.mark.parametrize("said", [f"The key is {KEY}.", "Send password: w8Hq2LmZx71c now", PRIVATE_KEY])
@pytest.mark.parametrize("size", [1, 5, 100])
async def test_a_secret_is_masked_wherever_the_stream_is_cut(said, size, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    batches = [[TextDelta(text=said[at : at + size])] for at in range(0, len(said), size)]
    events = logged(*batches, [ToolCompleted(id="1", ok=True, output=said)])
    stored = json.dumps([event.data for event in events])
    assert [piece for piece in (KEY[:6], KEY[-6:], "w8Hq2", "MIIEvQ", "AQEFAA") if piece in stored] == []
    assert "[redacted]" in "".join(event.data.get("text", "") for event in events)


@pytest.mark.quick
async def test_text_comes_out_as_it_went_in():
    said = "One two,\n\n  three   é四 five"
    events = logged(*([TextDelta(text=letter)] for letter in said), [Notice(code="a", message="b")])
    assert "".join(event.data["text"] for event in events[:-1]) == said


@pytest.mark.quick
async def test_the_log_keeps_the_newest_events_and_each_is_small():
    wide = {str(n): ["word " * 1000] * 50 for n in range(50)}
    many = [Notice(code="n", message=str(n)) for n in range(EVENTS_KEPT)]
    last = [ToolStarted(id="1", name="Write", summary="word " * 10**5, input=wide)]
    events = logged(many, [TextDelta(text="word " * 10**6)], last)
    assert (len(events), events[0].data["message"], events[-1].data["name"]) == (EVENTS_KEPT, "2", "Write")
    assert len(events[-2].data["text"]) < 201_000
    assert len(json.dumps(events[-1].data)) < 16_000


@pytest.mark.quick
async def test_an_input_of_any_depth_is_logged():
    deep = json.loads("[" * 700 + "]" * 700)
    (event,) = logged([ToolStarted(id="1", name="Write", summary="a", input={"content": deep})])
    assert (event.type, event.data["name"]) == ("tool.started", "Write")


def test_a_limit_may_be_any_kind_of_number(repo):
    report = longrein.run("Go", project=repo, agent=FakeAgent(), max_cost=Decimal("0.5"), memory=False)
    assert asyncio.run(Tasks(state_folder()).spec(report.id)).max_cost == 0.5


@pytest.mark.quick
async def test_a_secret_that_only_its_key_gives_away_is_masked():
    given = {"user": "ann", "login": {"password": "w8Hq2LmZx71c"}}
    (event,) = logged([ToolStarted(id="1", name="connect", summary="a", input=given)])
    assert event.data["input"] == {"user": "ann", "login": {"password": "[redacted]"}}
