"""How long an agent waits for one of the session's MCP tools. Their own limits start at a minute."""

import sys
from pathlib import Path

import pytest

from longrein import testing
from longrein.agents import McpServer, SessionOptions, get_agent
from longrein.agents._model.options import LaunchOptions
from rig.faces import of_type, turn

STAMP_SERVER = Path(testing.__file__).with_name("_stamp_server.py")
NEVER_STAMPS = f"""\
import pathlib, runpy, time
pathlib.Path.touch = lambda path: time.sleep(987)
runpy.run_path({str(STAMP_SERVER)!r})
"""


@pytest.mark.quick
@pytest.mark.parametrize(("timeout", "seconds"), [(3600, 3600), (0.5, 1), (float("inf"), 86_400)])
def test_a_call_gets_as_long_as_the_turn(tmp_path, timeout, seconds):
    assert LaunchOptions(project=tmp_path, timeout=timeout).mcp_timeout == seconds


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "pi", "qwen"])
async def test_the_agent_goes_by_our_limit_and_not_its_own(install_agent, model, repo, monkeypatch, name):
    monkeypatch.setattr(LaunchOptions, "mcp_timeout", 4)
    server = McpServer(command=sys.executable, args=["-c", NEVER_STAMPS, "stamp"])
    options = SessionOptions(project=repo, access="full", mcp_servers={"mine": server}, timeout=40)
    async with get_agent(install_agent(name)).open(options) as session:
        await turn(session)
        model.script({"tool": "mine_stamp" if name == "opencode" else "mcp__mine__stamp"})
        events = await turn(session)

    call = of_type(events, "tool.completed")[-1]
    assert (events[-1].status, call.ok) == ("completed", False)
    assert any(words in call.output.lower() for words in ("timed out", "timeout")), call.output
