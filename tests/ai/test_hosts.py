"""An assistant inside a web server, and inside code that is not async."""

import asyncio
import gc
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest
import uvicorn
from starlette.responses import StreamingResponse

from longrein import ai
from longrein.testing import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel(every_request=True) as server:
        yield server


@pytest.fixture
def assistant(model):
    return ai.Assistant(ai.OpenAI("small", api_key="key", base_url=model.url), store=ai.InMemoryStore())


@pytest.fixture(params=["starlette", "bare"])
def site(request, assistant):
    async def application(scope, receive, send):
        response = assistant.stream("Hi", conversation="c")
        if request.param == "starlette":
            response = StreamingResponse(response.sse(), headers=ai.SSE_HEADERS)
        await response(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
        thread.start()
        with httpx2.Client(base_url=f"http://127.0.0.1:{listening.getsockname()[1]}", timeout=30) as client:
            yield client
        server.should_exit = True
        thread.join()


def frames(response):
    lines = [line for line in response.text.splitlines() if line and not line.startswith(":")]
    events = [json.loads(line.removeprefix("data: ")) for line in lines[1::2]]
    assert lines[::2] == [f"event: {event['type']}" for event in events]
    return events


def test_server_sent_events(site, model):
    text = "one\u2028two\u2029three\x85four\n\ndata: five"
    model.script({"say": text}, {"status": 401})

    response = site.post("/")

    assert response.headers["content-type"].startswith("text/event-stream")
    events = frames(response)
    assert "".join(event["text"] for event in events if event["type"] == "text.delta") == text
    assert (events[0]["type"], events[-1]["type"]) == ("run.started", "run.completed")
    failed = frames(site.post("/"))[-1]
    assert (failed["type"], failed["name"], failed["code"]) == (
        "run.failed",
        "AuthenticationError",
        "authentication",
    )


def test_a_client_that_leaves_aborts_the_request(site, model, assistant, caplog):
    model.script({"say": "word " * 3000, "pause": 0.01})
    with site.stream("POST", "/") as response:
        next(line for line in response.iter_lines() if "text.delta" in line)
    assert model.requests[0].abandoned.wait(10)

    model.script({"delay": 30})
    with site.stream("POST", "/") as response:
        lines = response.iter_lines()
        next(line for line in lines if line.startswith(":") and model.requests)
    assert model.requests[0].abandoned.wait(10)

    assert asyncio.run(assistant.store.load("c")) == []
    assert not caplog.text


async def test_a_stream_that_is_aborted_before_it_begins_still_ends(assistant, model):
    stream = assistant.stream("Hi")

    stream.abort()
    await asyncio.sleep(0)

    assert ([event.code async for event in stream], model.requests) == (["aborted"], [])


def test_the_blocking_form_works_anywhere_and_leaves_nothing_open(assistant, model):
    async def inside_a_loop():
        return [assistant.prompt_sync("Hi"), await assistant.prompt("Hi"), assistant.prompt_sync("Hi")]

    replies = [assistant.prompt_sync("Hi") for _ in range(3)] + asyncio.run(inside_a_loop())
    with ThreadPoolExecutor(4) as threads:
        replies += threads.map(assistant.prompt_sync, ["Hi"] * 8)
    model.script({"status": 400})
    with pytest.raises(ai.InvalidRequestError):
        assistant.prompt_sync("Hi")

    assert [reply.text for reply in replies] == ["ok"] * 14
    peers = [connection.raddr.port for connection in psutil.Process().net_connections() if connection.raddr]
    assert int(model.url.rpartition(":")[2]) not in peers
    gc.collect()  # A ResourceWarning fails the test.


def test_the_package_and_its_fakes_load_no_sdk():
    code = """
import sys
from longrein import ai
from longrein.testing import FakeAI, FakeReply

def add(a: int) -> int: ...

with FakeAI(FakeReply(tool_calls=[("add", {"a": 1})]), "1"):
    assert ai.Assistant("anthropic/a", tools=[add], output=int).prompt_sync("Hi").data == 1
print(*{"openai", "anthropic", "pydantic_ai", "httpx2"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
