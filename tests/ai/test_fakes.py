"""The fakes that applications test with."""

import gc
import re
import weakref

import pytest

from longrein import ai
from longrein.testing import FakeAI, FakeReply

pytestmark = pytest.mark.quick


class Support(ai.Assistant):
    model = "anthropic/a"


async def test_the_queue_then_the_factory_then_the_default(fake_ai):
    async def factory(record, request):
        return f"{record.prompt} at step {request.context.step}"

    fake_ai.reply(FakeReply(chunks=["a", "b"], finish_reason="length", id="r1"), "second")
    stream = Support().stream("Hi")

    assert [event.text async for event in stream if event.type == "text.delta"] == ["a", "b"]
    reply = await stream.final_response()
    assert (reply.text, reply.finish_reason, reply.request_ids) == ("ab", "length", ("r1",))
    with FakeAI("inner", factory):
        assert [(await Support().prompt("Hi")).text for _ in range(2)] == ["inner", "Hi at step 1"]
    assert [(await Support().prompt("Hi")).text for _ in range(2)] == ["second", "Fake response"]


async def test_a_stray_request_fails_the_test_however_it_is_made(fake_ai):
    fake_ai.prevent_stray_requests()

    with pytest.raises(AssertionError, match="stray"):
        await Support().prompt("Hi")
    for events in (Support().stream("Hi"), Support().stream("Hi").sse()):
        with pytest.raises(AssertionError, match="stray"):
            _ = [event async for event in events]


async def test_a_stray_request_from_inside_a_tool_fails_the_test_too(fake_ai):
    def consult() -> str:
        return Support().prompt_sync("Inner").text

    fake_ai.reply(FakeReply(tool_calls=[("consult", {})])).prevent_stray_requests()

    with pytest.raises(AssertionError, match="Inner"):
        await Support(tools=[consult]).prompt("Outer")


async def test_a_class_matches_its_instances_whatever_they_are_called(fake_ai):
    class Billing(Support): ...

    await ai.Assistant(name="Support").prompt("Inline")
    fake_ai.assert_not_prompted(assistant=Support)
    await Support(name="desk").prompt("Named")
    await (billing := Billing()).prompt("Derived")

    fake_ai.assert_prompted("Named", assistant=Support)
    fake_ai.assert_prompted("Derived", assistant=Support)
    fake_ai.assert_not_prompted("Named", assistant=Billing)
    with pytest.raises(TypeError, match="Billing"):
        fake_ai.assert_not_prompted(assistant=billing)


async def test_the_assertions(fake_ai):
    fake_ai.assert_nothing_prompted()
    prompt = ["Refund order 7", ai.File("image/png", data=b"a", filename="bill.png")]

    await Support(store=ai.InMemoryStore()).prompt(prompt, conversation="c")

    for name, right, wrong in [
        (None, "order 7", "order 8"),
        (None, re.compile(r"\d$"), re.compile(r"^\d")),
        (None, lambda record: record.model == "a", lambda record: record.model == "b"),
        ("prompt", "Refund", "refund"),
        ("assistant", Support, ai.Assistant),
        ("assistant", "Support", "Sales"),
        ("provider", "anthropic", "openai"),
        ("provider", re.compile("^anth"), re.compile("^open")),
        ("attachment", re.compile("^image/"), re.compile("pdf")),
        ("conversation", "c", "d"),
        ("messages", lambda messages: len(messages) == 1, lambda messages: len(messages) == 2),
        ("attachment", "bill.png", "image/gif"),
        ("attachment", lambda file: file.data == b"a", lambda file: file.url),
    ]:
        for check, passes, fails in [
            (fake_ai.assert_prompted, right, wrong),
            (fake_ai.assert_not_prompted, wrong, right),
        ]:
            check(**{name: passes}) if name else check(passes)
            with pytest.raises(AssertionError):
                check(**{name: fails}) if name else check(fails)
    with pytest.raises(AssertionError, match="Refund"):
        fake_ai.assert_nothing_prompted()
    with pytest.raises(TypeError, match="agent"):
        fake_ai.assert_not_prompted(agent="Support")


@pytest.fixture
def real_in_the_end():
    """Set up before `fake_ai`, so it ends after it."""
    yield
    with pytest.raises(ai.ConfigurationError, match="OPENAI_COMPATIBLE_BASE_URL"):
        ai.Assistant("compatible/a").prompt_sync("Hi")


def test_a_fake_is_restored_by_hand_or_by_its_fixture(real_in_the_end, fake_ai):
    with FakeAI("inner") as inner:
        inner.restore()

        assert Support().prompt_sync("Hi").text == "Fake response"


async def test_only_a_fake_keeps_prompts():
    class Silent:
        name, model, capabilities = "silent", None, ai.Capabilities()

        async def complete(self, request):
            kept.append(weakref.ref(request.messages[-1]))
            return ai.Completion(message=ai.Message.assistant("ok"), finish_reason="stop")

    assistant, kept = ai.Assistant(Silent()), []

    await assistant.prompt("Hi")
    gc.collect()

    assert kept[0]() is None
