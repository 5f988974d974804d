"""An agent that prints more than its records, or does not answer at all."""

import asyncio
import contextlib
import sqlite3
import sys
from pathlib import Path

import pytest

from longrein.agents import AcpAgent, AgentError, chat
from longrein.agents._transport import wire
from rig import programs, wiring
from rig.faces import processes_in

SCRIPT = str(Path(wiring.__file__).with_name("acp_agent.py"))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(wire, "_GREETING_TIMEOUT", 2.0)


@pytest.mark.parametrize(
    "env",
    [
        {"BEFORE": "Some servers failed."},
        {"BEFORE": 'Failed: {"id": 3, "error_code": 1} {', "AFTER": " Retrying."},
        {"ECHOES": "1"},
    ],
    ids=["before", "around", "quoting us"],
)
async def test_every_record_is_found_amid_other_text(repo, env):
    agent = AcpAgent(name="mine", command=sys.executable, args=[SCRIPT], env=env)
    reply = await chat("edit", agent=agent, project=repo, access="read-write", idle_timeout=20)
    assert reply.text == "allow_once"


async def test_an_agent_that_does_not_answer_is_ended_and_quoted(impatient, tmp_path, make_repo):
    """They wait side by side."""

    async def check(name, repo):
        agent = AcpAgent(name=name, command=name) if name == "mine" else name
        with pytest.raises(AgentError, match=rf"{name} did not answer .* in 2 s: Log in\? \[y/N\]") as caught:
            await chat("Hello", agent=agent, project=repo, idle_timeout=20)
        assert (caught.value.code, processes_in(repo)) == ("protocol", []), name

    projects = {name: make_repo({}, name) for name in (*wiring.WIRE, "mine")}
    for name in projects:
        programs.put_first(
            tmp_path, name, '[ "$1" = --version ] && exit; printf "Log in? [y/N] "; cat > /dev/null'
        )
    async with asyncio.TaskGroup() as group:
        for name, repo in projects.items():
            group.create_task(check(name, repo))


async def test_claude_may_take_its_time_over_the_users_hooks(install_agent, repo, monkeypatch):
    monkeypatch.setattr(wire, "_GREETING_TIMEOUT", 8.0)
    install_agent("claude", hooks={"SessionStart": [{"hooks": [{"type": "command", "command": "sleep 9"}]}]})
    assert (await chat("Hello", agent="claude", project=repo)).text == "ok"


async def test_codex_is_not_cut_off_while_its_sessions_are_indexed(install_agent, repo, home, request):
    await chat("Hello", agent=install_agent("codex"), project=repo)
    (file,) = home.glob(".codex/state*.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as state, state:
        state.execute("UPDATE backfill_state SET status = 'running', updated_at = strftime('%s')")
    request.getfixturevalue("impatient")

    with pytest.raises(AgentError) as caught:
        await chat("Hello", agent="codex", project=repo, idle_timeout=5)

    assert caught.value.code == "idle-timeout"
