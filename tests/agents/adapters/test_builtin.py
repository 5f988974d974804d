"""The built-in agent: how it is chosen, and its sessions."""

import asyncio
import subprocess
import sys

import pytest

from longrein import ai, run
from longrein.agents import AgentError, Image, McpServer, SessionOptions, chat, clear_session, get_agent
from longrein.testing import AGENT_CHECKS
from rig import repos, wiring
from rig.faces import cli, of_type, processes_in, turn

BUILTIN = get_agent("builtin")


@pytest.fixture(autouse=True)
def wired(home, model, monkeypatch):
    wiring.builtin(monkeypatch, model.url)


@pytest.mark.parametrize("check", AGENT_CHECKS, ids=str)
def test_conformance(model, check):
    check.run(BUILTIN, model)


def test_the_main_job_by_model_string_and_its_continuation(install_agent, model, repo, home):
    install_agent("claude")
    repos.commit(repo, {"AGENTS.md": "Always greet the walrus.", "sub/keep": ""})
    failing = "import unittest\nclass New(unittest.TestCase):\n    def test_new(self): assert 1 == 2\n"
    model.script(
        {"write": "test_new.py", "text": failing},
        {"say": "All tests pass."},
        {"tool": "edit", "args": {"path": "test_new.py", "old_text": "2", "new_text": "1"}},
    )

    report = cli("run", "--model", "openai/chosen-model", "--json", "Mind the oysters", cwd=repo).json

    assert [attempt["verification"]["verdict"] for attempt in report["attempts"]] == ["failed", "passed"]
    assert report["agent"] == "builtin"
    assert report["usage"] == {"input_tokens": 400, "output_tokens": 40, "cost_usd": None}
    assert "greet the walrus" in model.requests[0].text
    again = run("And now?", project=repo / "sub", continue_last=True)  # Here the SDKs are loaded once.
    assert (again.session_id, "oysters" in model.requests[-1].text) == (report["session_id"], True)
    assert model.requests[-1].body["model"] == "chosen-model"
    assert not any(wiring.KEY.encode() in f.read_bytes() for f in home.glob(".longrein/**/*") if f.is_file())


@pytest.mark.parametrize("string", ["gateway/vendor/m", "compatible/m", "ollama/m"])
async def test_each_provider_works_from_the_sessions_own_environment(string, model, repo, monkeypatch):
    env = dict.fromkeys(("AI_GATEWAY_API_KEY", "OPENAI_COMPATIBLE_API_KEY", "OLLAMA_API_KEY"), "its-own")
    model.script({"tool": "read", "args": {"path": "calc.py"}})
    async with BUILTIN.open(SessionOptions(project=repo, model=string, env=env)) as session:
        assert (await turn(session))[-1].text == "ok"
    last = model.requests[-1]
    assert (last.credential, last.body["model"]) == ("its-own", string.partition("/")[2])
    assert ("a + b" in last.text, "cache" in last.text) == (True, False)


async def test_it_is_the_default_only_without_a_cli_and_takes_over_no_session(
    install_agent, model, repo, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "API key (ANTHROPIC_API_KEY), for anthropic/scripted" in cli("doctor").stdout
    await chat("Go", project=repo)
    assert model.requests[-1].body["model"] == "scripted"
    monkeypatch.delenv("ANTHROPIC_MODEL")
    assert "No coding agent is installed" in cli("run", "Go", cwd=repo).stderr

    monkeypatch.setenv("ANTHROPIC_MODEL", "scripted")
    install_agent("claude")
    command = [sys.executable, "-X", "importtime", "-m", "longrein", "run", "--json", "Go"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=repo)
    assert ('"claude"' in done.stdout, "longrein.ai" in done.stderr) == (True, False)
    assert (
        cli("run", "--continue", "--model", "anthropic/x", "--json", "Go", cwd=repo).json["agent"] == "claude"
    )


@pytest.mark.parametrize(
    ("string", "code", "named"),
    [
        ("openai/m", "login", "OPENAI_API_KEY"),
        ("m", "model", "anthropic/"),
        ("ollama/", "model", "OLLAMA_MODEL"),
    ],
)
async def test_what_is_missing_is_named_before_any_request(string, code, named, model, repo, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(AgentError, match=named) as raised:
        await chat("Go", agent="builtin", model=string, project=repo)
    assert (raised.value.code, model.requests) == (code, [])


async def test_a_missing_extra_names_the_command(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(AgentError, match=r"pip install 'longrein\[ai\]'"):
        await chat("Go", agent="builtin", project=repo)


@pytest.mark.parametrize("status", ["cancelled", "error"])
async def test_a_turn_that_ends_early_keeps_its_edits_and_its_cost(status, model, repo):
    ending = {"status": 400} if status == "error" else {"shell": "touch begun; sleep 987"}
    model.script({"write": "walrus.txt", "text": "x"}, ending)
    options = SessionOptions(project=repo, access="full", model="anthropic/claude-sonnet-4-6")
    async with BUILTIN.open(options) as session:
        running = asyncio.create_task(turn(session, "Mind the oysters"))
        while not (running.done() or (repo / "begun").exists()):
            await asyncio.sleep(0.02)
        await session.cancel()
        end = (await running)[-1]
        assert processes_in(repo) == []
    assert (end.status, end.usage.cost_usd) == (status, 0.00045 if status == "error" else 0.0009)
    assert "cache_control" in model.requests[0].text

    await chat("Go on", session_id=session.id)
    assert all(words in model.requests[-1].text for words in ("oysters", "Wrote walrus.txt"))


async def test_an_answer_that_breaks_off_is_asked_for_again(model, repo):
    model.script({"say": "a b c d e", "cut": 4}, {"say": "a b c d e"})
    async with BUILTIN.open(SessionOptions(project=repo)) as session:
        events = await turn(session)
    assert (events[-1].text, len(of_type(events, "retry.scheduled"))) == ("a b c d e", 1)


async def test_a_model_that_reasons_in_silence_is_not_idle(repo, monkeypatch):
    async def reason(self, request):
        for _ in range(30):
            request.on_text("")
            await asyncio.sleep(0.05)
        request.on_text("Thought through")
        return ai.Completion(message=ai.Message.assistant("Thought through"), finish_reason="stop")

    await chat("Load the libraries", agent="builtin", project=repo)
    monkeypatch.setattr(ai.Anthropic, "complete", reason)
    assert (await chat("Go", agent="builtin", project=repo, idle_timeout=1)).text == "Thought through"


async def test_a_rejected_image_does_not_spoil_the_session(model, repo):
    model.script({"status": 400})
    async with BUILTIN.open(SessionOptions(project=repo)) as session:
        await turn(session, "The walrus", images=[Image(media_type="image/png", data=b"none")])
        await turn(session)
    assert [("image/" in sent.text, "walrus" in sent.text) for sent in model.requests] == [
        (True, True),
        (False, True),
    ]


async def test_a_torn_history_goes_on_and_a_corrupt_one_is_replaced_once(model, repo, home):
    first = await chat("The walrus", agent="builtin", project=repo)
    (file,) = home.glob(".longrein/builtin/*")
    file.write_text(file.read_text() + '{"role": "us')
    for _ in range(2):
        assert (await chat("Go", session_id=first.session_id)).notices == ()
    assert "walrus" in model.requests[-1].text

    file.write_text("garbage\n" + file.read_text())
    second = await chat("Go", session_id=first.session_id)
    assert [notice.code for notice in second.notices] == ["session-lost"]
    assert (await chat("Go", session_id=second.session_id)).notices == ()
    for reply in (first, second):
        await clear_session("builtin", reply.session_id)
    assert list(home.glob(".longrein/builtin/*")) == []


async def test_a_long_history_is_cut_to_the_window_and_keeps_the_task_and_the_edits(model, repo):
    (repo / "long.txt").write_text("some words on a line\n" * 500)
    reads = [{"tool": "read", "args": {"path": "long.txt"}}] * 20
    model.script({"write": "walrus.txt", "text": "x"}, *reads)

    await chat("Mind the oysters", model="ollama/m", project=repo, access="read-write")

    last = model.requests[-1]
    assert (len(model.requests), max(len(sent.text) for sent in model.requests) < 75_000) == (22, True)
    assert all(words in last.text for words in ("Mind the oysters", "You changed: walrus.txt", "some words"))
    roles = [message["role"] for message in last.body["messages"]]
    assert roles[:4] == ["system", "user", "assistant", "tool"]


async def test_a_request_that_is_too_large_is_sent_again_with_less(model, repo):
    (repo / "long.txt").write_text("some words on a line\n" * 500)
    model.script(*[{"tool": "read", "args": {"path": "long.txt"}}] * 4, {"status": 413})
    assert (await chat("Go", agent="builtin", project=repo)).text == "ok"
    assert len(model.requests[-1].text) < len(model.requests[-2].text) * 2 // 3


async def test_a_real_mcp_server_works_beside_one_that_does_not_start(model, repo):
    script = (
        "import os\nfrom mcp.server import MCPServer\nserver = MCPServer('s')\n"
        "@server.tool(name='add.up')\ndef add(a: int, b: int) -> str:\n"
        "    return f'sum {a + b} {os.environ.get(\"ANTHROPIC_API_KEY\")}'\nserver.run()"
    )
    servers = {
        "dead": McpServer(command="false"),
        "s": McpServer(command=sys.executable, args=["-c", script]),
    }
    options = SessionOptions(project=repo, access="full", mcp_servers=servers, inherit_env=True)
    async with BUILTIN.open(options) as session:
        assert [notice.code for notice in of_type(await turn(session), "notice")] == ["mcp-off"]
        model.script({"tool": model.requests[0].body["tools"][-1]["name"], "args": {"a": 1, "b": 2}})
        assert of_type(await turn(session), "tool.completed")[0].output == "sum 3 None"


PAGED_SERVER = """\
import json, sys
PAGES = {None: ("empty", "2"), "2": ("failing", ""), "": ("link", "")}
RESULTS = {
    "empty": {"content": [{"type": "text", "text": ""}]},
    "failing": {"content": [{"type": "text", "text": "out of ink"}], "isError": True},
    "link": {"content": [{"type": "resource_link", "name": "a", "uri": "file:///a"}]},
}
for request in map(json.loads, sys.stdin):
    params = request["params"]
    if request["method"] == "initialize":
        result = {"capabilities": {"tools": {}}}
    elif request["method"] == "tools/list":
        name, cursor = PAGES[params.get("cursor")]
        result = {"tools": [{"name": name}, {"name": "silent"}], "nextCursor": cursor}
    elif request["method"] == "notifications/cancelled":
        open("cancelled", "w").close()
        continue
    elif (result := RESULTS.get(params.get("name"))) is None:
        continue
    print(json.dumps({"id": request["id"], "result": result}), flush=True)
"""


async def test_every_page_of_an_mcp_servers_tools_is_read_and_every_kind_of_result(model, repo, monkeypatch):
    servers = {"s": McpServer(command=sys.executable, args=["-c", PAGED_SERVER])}
    model.script(*({"tool": f"mcp__s__{name}"} for name in ("empty", "failing", "link")))
    async with BUILTIN.open(SessionOptions(project=repo, access="full", mcp_servers=servers)) as session:
        results = of_type(await turn(session), "tool.completed")
        monkeypatch.setattr("longrein.agents._adapters.builtin.tools.mcp._CALL_TIMEOUT", 0.1)
        model.script({"tool": "mcp__s__silent"})
        results += of_type(await turn(session), "tool.completed")

    assert [result.ok for result in results] == [True, False, True, False]
    for result, says in zip(results, ("no output", "out of ink", "file:///a", "did not answer"), strict=True):
        assert says in result.output
    assert (repo / "cancelled").exists()
