"""The session driver, and what is particular to Claude Code and Codex."""

import asyncio
import contextlib
import os
import signal
import sqlite3

import psutil
import pytest

from longrein import UsageError
from longrein.agents import McpServer, SessionOptions, get_agent
from longrein.testing import ScriptedModel
from rig import wiring
from rig.faces import of_type, processes_in, turn

TRANSCRIPTS = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}


@pytest.fixture
def open_session(agent, repo):
    return lambda **options: get_agent(agent).open(SessionOptions(project=repo, **options))


async def test_turns_share_a_process_and_a_new_process_resumes_them(open_session, model):
    async with open_session() as session:
        first = await turn(session, "Remember the walrus")
        processes = psutil.Process().children()
        second = await turn(session, "And the carpenter")
        assert psutil.Process().children() == processes
    async with open_session(session_id=session.id) as resumed:
        third = await turn(resumed, "Who was it?")

    assert resumed.id == session.id
    assert "walrus" in model.requests[-1].text
    assert "carpenter" in model.requests[-1].text
    assert first[-1].usage == second[-1].usage == third[-1].usage
    assert third[-1].usage.input_tokens == 100


@pytest.mark.parametrize("fate", ["unknown", "not-an-id", "corrupt"])
async def test_a_lost_session_is_replaced_and_the_user_is_told(open_session, agent, home, fate):
    old = {"unknown": "0199f5e0-0000-7000-8000-000000000000", "not-an-id": "--no such id"}.get(fate)
    if fate == "corrupt":
        async with open_session() as session:
            await turn(session)
        old = session.id
        (transcript,) = home.glob(TRANSCRIPTS[agent])
        transcript.write_text("garbage\n")

    async with open_session(session_id=old) as session:
        events = await turn(session)

    assert events[-1].status == "completed"
    assert session.id != old
    assert [notice.code for notice in of_type(events, "notice")].count("session-lost") == 1


async def test_closing_ends_even_processes_that_left_their_group_and_parent(open_session, model, repo):
    daemon = "import os, time; os.fork() and os._exit(0); os.setsid(); open('begun', 'w'); time.sleep(987)"
    model.script({"shell": f'python3 -c "{daemon}" >/dev/null 2>&1; sleep 1'})
    async with open_session(access="full") as session:
        await turn(session)
        assert (repo / "begun").exists()
    assert processes_in(repo) == []


async def test_a_killed_agent_ends_the_turn_and_the_next_turn_resumes(open_session, model):
    async with open_session() as session:
        await turn(session, "Remember the walrus")
        model.script({"say": "a b c d e f", "pause": 30})
        events = []
        async for event in session.send("Go on"):
            events.append(event)
            if event.type == "text.delta":
                for process in psutil.Process().children(recursive=True):
                    os.kill(process.pid, signal.SIGKILL)
        after = await turn(session)

    assert (events[-1].status, events[-1].error.code) == ("error", "crashed")
    assert after[-1].status == "completed"
    assert "walrus" in model.requests[-1].text


async def test_the_idle_timeout_pauses_for_a_person_and_a_tool_and_the_total_one_does_not(
    install_agent, repo, tmp_path
):
    """The turns wait side by side."""

    async def slowly(request):
        await asyncio.sleep(6)
        return True

    async def ending(name, case, step, **options):
        with ScriptedModel() as model:
            wiring.WIRE[name](home := tmp_path / f"{name}-{case}", model.url)
            model.script(step)
            async with get_agent(name).open(
                SessionOptions(project=repo, env={"HOME": str(home)}, **options)
            ) as session:
                end = (await turn(session))[-1]
        return end.error.code if end.error else end.status

    async def endings(name):
        patient = {"shell": f"sleep 6; touch {tmp_path}/{name}", "escalate": True}
        paused = asyncio.create_task(
            ending(name, "paused", patient, access="read-write", approve=slowly, idle_timeout=5)
        )
        silent = await ending(name, "silent", {"say": "late", "delay": 60}, idle_timeout=2)
        endless = await ending(name, "endless", {"shell": "sleep 987"}, access="full", timeout=4)
        return silent, await paused, (tmp_path / name).exists(), endless

    found = await asyncio.gather(*(endings(install_agent(name)) for name in ("claude", "codex")))
    assert found == [("idle-timeout", "completed", True, "timeout")] * 2


async def test_a_passing_failure_is_shown_as_a_retry(open_session, model):
    model.script({"status": 401}, {"say": "recovered"})
    async with open_session() as session:
        events = await turn(session)

    assert [retry.code for retry in of_type(events, "retry.scheduled")] == ["authentication"]
    assert events[-1].text == "recovered"


async def test_a_missing_program_is_named_with_its_install_command(open_session, tmp_path):
    async with open_session(env={"PATH": str(tmp_path)}) as session:
        error = (await turn(session))[-1].error
    assert error.code == "missing-tool"
    assert "npm install -g" in error.message


@pytest.mark.parametrize("logged_in", [True, False])
async def test_a_stored_login_pays_ahead_of_an_inherited_key(
    open_session, agent, home, model, monkeypatch, logged_in
):
    wiring.WIRE[agent](home, model.url, key=None)
    if logged_in:
        wiring.LOG_IN[agent](home)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "inherited")
    monkeypatch.setenv("OPENAI_API_KEY", "inherited")
    async with open_session() as session:
        (started,) = of_type(await turn(session), "session.started")

    assert model.requests[0].credential == (wiring.LOGIN_TOKEN if logged_in else "inherited")
    assert started.billing.startswith("subscription login" if logged_in else "API key")
    assert (home / ".codex/auth.json").exists() == (logged_in and agent == "codex")


@pytest.mark.parametrize("inherit", [False, True])
async def test_the_environment_is_minimal_unless_inherited(open_session, model, repo, monkeypatch, inherit):
    for name in ("DATABASE_URL", "WANTED", "LONGREIN_TELEGRAM_TOKEN"):
        monkeypatch.setenv(name, "set")
    model.script({"shell": "env > seen"})
    async with open_session(access="full", inherit_env=inherit, pass_env=["WANTED"]) as session:
        await turn(session)

    seen = {line.partition("=")[0] for line in (repo / "seen").read_text().splitlines()}
    assert "WANTED" in seen
    assert ("DATABASE_URL" in seen) == inherit
    assert "LONGREIN_TELEGRAM_TOKEN" not in seen


async def test_a_record_of_several_megabytes_passes(open_session, model, repo):
    text = "a line of text\n" * 150_000
    model.script({"write": str(repo / "big.txt"), "text": text})
    async with open_session(access="read-write") as session:
        assert of_type(await turn(session), "file.changed")
    assert (repo / "big.txt").read_text() == text


CHOICES = [{"label": "tabs", "description": "Tabs"}, {"label": "spaces", "description": "Spaces"}]
QUESTION = {"question": "Which?", "header": "Style", "options": CHOICES}


@pytest.mark.parametrize(
    ("name", "model_name", "tool", "question"),
    [
        ("claude", None, "AskUserQuestion", {**QUESTION, "multiSelect": False}),
        ("qwen", None, "ask_user_question", {**QUESTION, "multiSelect": False}),
        ("codex", "gpt-5.1-codex", "request_user_input", {**QUESTION, "id": "style"}),
        ("codex", None, "request_user_input_async", {"title": "Which?", "options": ["tabs", "spaces"]}),
    ],
)
async def test_a_question_reaches_the_user_and_the_answer_the_model(
    install_agent, model, repo, name, model_name, tool, question
):
    model.script({"tool": tool, "args": {"questions": [question]}})
    options = SessionOptions(project=repo, model=model_name, answer=lambda asked: "form feeds")
    async with get_agent(install_agent(name)).open(options) as session:
        events = await turn(session)

    assert [(q.question, q.choices) for q in of_type(events, "question.asked")] == [
        ("Which?", ("tabs", "spaces"))
    ]
    assert "form feeds" in model.requests[-1].text


async def test_claude_names_an_mcp_server_that_does_not_start(install_agent, repo):
    options = SessionOptions(project=repo, mcp_servers={"dead": McpServer(command="false")})
    async with get_agent(install_agent("claude")).open(options) as session:
        (notice,) = of_type(await turn(session), "notice")
    assert (notice.code, "dead" in notice.message) == ("mcp-off", True)


async def test_a_dialog_that_pi_gives_up_on_does_not_hold_up_the_next_approval(
    install_agent, model, repo, home
):
    async def never(asked):
        await asyncio.Future()

    dialog = 'context.ui.confirm("Sure?", "", { timeout: 200 })'
    code = f'export default (pi) => pi.on("agent_start", async (_, context) => {{ await {dialog}; }});'
    wiring.write(home / ".pi/agent/extensions/mine.js", code)
    model.script({"shell": "touch touched"})
    options = SessionOptions(project=repo, access="read-write", approve=lambda _: True, answer=never)
    async with get_agent(install_agent("pi")).open(options) as session:
        (asked,) = of_type(await turn(session), "question.asked")
    assert (asked.question, (repo / "touched").exists()) == ("Sure?", True)


async def test_a_closed_session_says_so(open_session):
    async with open_session() as session:
        pass
    with pytest.raises(UsageError, match="closed"):
        await turn(session)
    assert psutil.Process().children() == []


async def test_codex_stopped_during_its_first_start_finishes_indexing(install_agent, repo, home):
    async def start():
        async with get_agent(install_agent("codex")).open(SessionOptions(project=repo)):
            await asyncio.Event().wait()

    starting = asyncio.create_task(start())
    while not (files := [*home.glob(".codex/state*.sqlite")]) and not starting.done():
        await asyncio.sleep(0.005)
    starting.cancel()
    await asyncio.wait([starting])
    with contextlib.closing(sqlite3.connect(files[0])) as database:
        assert database.execute("SELECT status FROM backfill_state").fetchall() == [("complete",)]
