"""Real providers, which cost money: three small requests each, and only with LONGREIN_LIVE=1."""

import os
import secrets
from dataclasses import dataclass

import pytest

from longrein import ai

ENVIRONMENT = dict(os.environ)  # Taken now, since every test starts from an empty one.
NEEDS = {
    "openai": ("OPENAI_API_KEY", "OPENAI_MODEL"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_MODEL"),
    "gateway": ("AI_GATEWAY_API_KEY", "AI_GATEWAY_MODEL"),
    "compatible": ("OPENAI_COMPATIBLE_BASE_URL", "OPENAI_COMPATIBLE_MODEL"),
}
OUTPUT_LIMIT = 1024  # A reasoning model spends most of it before its first word.

pytestmark = pytest.mark.skipif(
    ENVIRONMENT.get("LONGREIN_LIVE") != "1", reason="set LONGREIN_LIVE=1 to call real providers"
)


@dataclass
class Sum:
    total: int


@pytest.fixture(params=list(NEEDS))
def manager(request, home, monkeypatch):
    if missing := [name for name in NEEDS[request.param] if not ENVIRONMENT.get(name, "").strip()]:
        pytest.skip(f"set {' and '.join(missing)}")
    for name in {
        *os.environ,
        *ENVIRONMENT,
    }:  # The user's way to the network, in place of the tests' dead end.
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name, raising=False)
            if name in ENVIRONMENT:
                monkeypatch.setenv(name, ENVIRONMENT[name])
    return ai.Manager(default=request.param, env=ENVIRONMENT, max_output_tokens=OUTPUT_LIMIT, max_retries=0)


async def test_a_stream_with_a_tool(manager):
    code = secrets.token_hex(4)

    def locker_code() -> str:
        """The code of the user's locker."""
        return code

    assistant = ai.Assistant(manager=manager, tools=[locker_code], max_steps=2)
    async with assistant.stream("Call locker_code once, then answer with the code alone.") as stream:
        streamed = "".join([event.text async for event in stream if isinstance(event, ai.TextDelta)])
        reply = await stream.final_response()

    assert code in reply.text
    assert streamed.endswith(reply.text)
    assert reply.finish_reason == "stop"
    assert reply.usage.input_tokens > 0
    assert reply.usage.output_tokens > 0
    if manager.default in ("openai", "anthropic"):  # The others promise no such header.
        assert len(reply.request_ids) == 2


async def test_a_typed_output(manager):
    reply = await ai.Assistant(manager=manager, output=Sum, max_steps=1).prompt("What is 19 + 23?")
    assert reply.data == Sum(42)
