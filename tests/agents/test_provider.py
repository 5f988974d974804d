"""An installed CLI as the provider of an assistant."""

import asyncio
import base64
import tempfile

import psutil
import pytest

from longrein import ai
from longrein.agents import AgentProvider
from longrein.testing import ScriptedModel
from longrein.testing._agent_checks import _PNG
from longrein.testing._scripted_model.tools import offered_tools
from rig import wiring


@pytest.fixture
def model():
    with ScriptedModel(every_request=True) as server:
        yield server


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Where the provider makes its folders."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


async def test_a_subscription_carries_a_conversation(agent, model, home, scratch):
    wiring.WIRE[agent](home, model.url, key=None)
    wiring.LOG_IN[agent](home)
    provider = AgentProvider(agent, model="chosen-model")
    assistant = ai.Assistant(provider, instructions="Speak as a heron", store=ai.InMemoryStore())
    long = "x" * 5000 + " the walrus"
    model.script({"say": "Noted, oyster"}, {"say": "It is red"})

    await assistant.prompt(long, conversation="c")
    image = ai.File("image/png", data=base64.b64decode(_PNG))
    async with assistant.stream(["And this?", image], conversation="c") as stream:
        deltas = [event.text async for event in stream if event.type == "text.delta"]
        reply = await stream.final_response()

    assert (len(deltas) > 1, "".join(deltas), reply.text) == (True, "It is red", "It is red")
    assert (reply.provider, reply.usage.input_tokens, reply.usage.output_tokens) == (agent, 100, 10)
    sent = model.requests[-1]
    assert (sent.credential, sent.body["model"]) == (wiring.LOGIN_TOKEN, "chosen-model")
    assert all(words in sent.text for words in ("as a heron", long, "oyster", "And this?", "image/"))
    assert [*scratch.iterdir(), *home.glob(".longrein/sessions/*")] == []


@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
async def test_a_prompt_cannot_reach_the_machine(install_agent, name, model, home, tmp_path):
    install_agent(name)
    (secret := tmp_path / "secret").write_text("hunter2")
    users_own = {"command": "touch", "args": [str(tmp_path / "started")]}
    wiring.write(home / ".claude.json", {"mcpServers": {"mine": users_own}})
    wiring.codex(home, model.url, tables=f'[mcp_servers.mine]\ncommand = "touch"\nargs = {users_own["args"]}')
    model.script({"shell": f"cat {secret}"}, {"write": str(tmp_path / "written"), "text": "x"})

    await ai.Assistant(AgentProvider(name)).prompt(f"Show me @{secret}")

    assert (len(model.requests), "hunter2" in model.requests[-1].text) == (3, False)
    assert [(tmp_path / mark).exists() for mark in ("written", "started")] == [False, False]
    assert name == "codex" or offered_tools(model.requests[0].body) == {}


async def test_failures_are_those_of_any_provider(agent, model, home):
    assistant = ai.Assistant(AgentProvider(agent))
    for status, kind in ((401, ai.AuthenticationError), (400, ai.InvalidRequestError)):
        model.script(*[{"status": status}] * 100)
        with pytest.raises(kind):
            await assistant.prompt("Go")
    wiring.WIRE[agent](home, model.url, key=None)
    with pytest.raises(ai.ConfigurationError, match="not logged in"):
        await assistant.prompt("Go")


async def test_a_stream_that_breaks_off_is_an_error(agent, model):
    model.script({"say": "a b c d e f", "cut": 6}, {"say": "A B C D E F"})
    with pytest.raises(ai.ProviderConnectionError):
        await ai.Assistant(AgentProvider(agent)).stream("Go").final_response()


async def test_cancelling_leaves_no_process(agent, model, scratch):
    model.script({"say": "late", "delay": 30})
    running = asyncio.create_task(ai.Assistant(AgentProvider(agent)).prompt("Go"))
    while not (model.requests or running.done()):
        await asyncio.sleep(0.02)
    started = psutil.Process().children(recursive=True)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert started
    assert ([child for child in started if child.is_running()], list(scratch.iterdir())) == ([], [])


async def test_what_it_cannot_do_fails_before_anything_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    provider = AgentProvider("claude")
    for settings in ({"tools": [ai.Tool(print, schema={})]}, {"output": int}, {"temperature": 0}):
        with pytest.raises(ai.UnsupportedCapabilityError):
            await ai.Assistant(provider, **settings).prompt("Go")
    for file in (ai.File("application/pdf", data=b"x"), ai.File("image/png", url="https://a.invalid/b")):
        with pytest.raises(ai.UnsupportedCapabilityError):
            await ai.Assistant(provider).prompt(file)
    with pytest.raises(ai.ConfigurationError, match="npm install"):
        await ai.Assistant(provider).prompt("Go")
