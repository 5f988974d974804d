"""Model servers that bend their protocol, and one that is strict about it."""

import http.server
import json
import threading

import pytest

from longrein import ai
from longrein.testing import ScriptedModel


@pytest.fixture(scope="module")
def model():
    with ScriptedModel(every_request=True) as server:
        yield server


@pytest.fixture
def compatible(model):
    return ai.OpenAICompatible("small", base_url=f"{model.url}/v1")


@pytest.fixture
def anthropic(model):
    return ai.Anthropic("claude-scripted", api_key="key", base_url=model.url)


async def streamed(assistant, prompt):
    async with assistant.stream(prompt) as stream:
        return await stream.final_response()


def weather(city: str = "here") -> str:
    return f"Rain in {city}"


def piece(arguments, name=None, call_id=None, index=0):
    return {
        "index": index,
        "id": call_id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


OSLO, LIMA = (json.dumps({"city": city}) for city in ("Oslo", "Lima"))
STREAMS = {
    "whole, at one index": [[piece(OSLO, "weather", "a")], [piece(LIMA, "weather", "b")]],
    "in one chunk": [[piece(OSLO, "weather", "a"), piece(LIMA, "weather", "b")]],
    "without ids": [[piece(OSLO, "weather")], [piece(LIMA, "weather", "")]],
    "with one id": [[piece(OSLO, "weather", "a")], [piece(LIMA, "weather", "a")]],
    "with the name in pieces": [[piece("", "wea", "a"), piece(OSLO, "ther")], [piece(LIMA, "weather", "b")]],
    "without an index": [[piece(OSLO, "weather", "a", None)], [piece(LIMA, "weather", "b", None)]],
    "in pieces, at one index": [
        [piece("", "weather", "a"), piece(OSLO[:5])],
        [piece(OSLO[5:]), piece(LIMA[:5], "weather", "b")],
        [piece(LIMA[5:])],
    ],
    "interleaved, as the protocol has it": [
        [piece(OSLO[:5], "weather", "a"), piece(LIMA[:5], "weather", "b", 1)],
        [piece(OSLO[5:]), piece(LIMA[5:], index=1)],
    ],
    "interleaved, with the id and the name on each piece": [
        [piece(OSLO[:5], "weather", "a"), piece(LIMA[:5], "weather", "b")],
        [piece(OSLO[5:], "weather", "a"), piece(LIMA[5:], "weather", "b")],
    ],
    "with a new id on each piece": [
        [piece(OSLO[:5], "weather", "a"), piece(OSLO[5:], call_id="b")],
        [piece(LIMA, "weather", "c", 1)],
    ],
}


@pytest.mark.parametrize("chunks", STREAMS.values(), ids=STREAMS)
async def test_each_streamed_call_runs_once(compatible, model, chunks):
    model.script({"call_chunks": chunks}, {"say": "Wet."})

    reply = await streamed(ai.Assistant(compatible, tools=[weather]), "Where?")

    assert [done.output for done in reply.steps[0].executions] == ["Rain in Oslo", "Rain in Lima"]
    results = [message for message in model.requests[1].body["messages"] if message["role"] == "tool"]
    assert len({message["tool_call_id"] for message in results}) == 2


@pytest.mark.parametrize("first", [OSLO, "{}"])
async def test_a_call_that_is_told_twice_is_one_call(compatible, model, first):
    model.script({"call_chunks": [[piece(first, "weather", "a")], [piece(OSLO, "weather", "a")]]})
    reply = await streamed(ai.Assistant(compatible, tools=[weather]), "Where?")
    assert len(reply.steps[0].executions) == 1


async def test_a_closing_stop_does_not_hide_an_error():
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
            for reason in (None, "error", "stop"):
                choice = {"index": 0, "delta": {"content": "Half"}, "finish_reason": reason}
                chunk = {"id": "1", "created": 1, "model": "small", "choices": [choice]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        provider = ai.OpenAICompatible("small", base_url=f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(ai.AiError, match="ended its answer with an error"):
            await streamed(ai.Assistant(provider), "Go")


@pytest.mark.parametrize("ask", [ai.Assistant.prompt, streamed])
@pytest.mark.parametrize("reason", ["error", "abort", "network_error", "insufficient_system_resource"])
async def test_an_answer_that_ends_in_an_error_is_no_reply(compatible, model, ask, reason):
    ran = []
    assistant = ai.Assistant(compatible, tools=[ai.Tool(lambda: ran.append(1), name="act")])
    for step in ({"say": "Half an ans"}, {"tool": "act", "args": {}}):
        model.script({**step, "stop": reason})
        with pytest.raises(ai.AiError, match="ended its answer with an error"):
            await ask(assistant, "Go")
    assert ran == []


@pytest.mark.parametrize(
    ("said", "meant"), [("model_length", "length"), ("guardrail_intervened", "refusal"), ("eos", "unknown")]
)
async def test_a_servers_own_word_for_the_end_is_understood(compatible, model, said, meant):
    model.script({"say": "Text", "stop": said})
    assert (await ai.Assistant(compatible).prompt("Go")).finish_reason == meant


@pytest.mark.parametrize("result", [None, "", " \n"])
async def test_anthropic_is_sent_no_blank_text(anthropic, model, result):
    model.script({"tool": "act", "args": {}}, {"say": "Done."})
    earlier = [
        ai.Message.user("Before"),
        ai.Message("assistant", [ai.Text("\n\n"), ai.ToolCall(id="old", name="act", arguments={})]),
        ai.Message("tool", [ai.ToolResult(call_id="old", name="act", content="", is_error=True)]),
        ai.Message.assistant(" "),
    ]
    assistant = ai.Assistant(anthropic, tools=[ai.Tool(lambda: result, name="act")])

    await assistant.prompt("Go", messages=earlier)

    blocks = [block for message in model.requests[1].body["messages"] for block in message["content"]]
    texts = [inner["text"] for block in blocks for inner in block.get("content", [block]) if "text" in inner]
    assert texts == ["Before", "(no output)", "Go", "(no output)"]
