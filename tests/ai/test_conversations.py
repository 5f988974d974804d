"""Messages, and the stores that keep them."""

import asyncio
import contextlib
import json
import sqlite3
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein import ai
from longrein.testing import FakeReply

pytestmark = pytest.mark.quick

WORDS = st.text('a \n\0"\\\u2028\N{HORSE}')
VALUES = st.none() | st.booleans() | st.integers() | WORDS
OBJECTS = st.dictionaries(WORDS, VALUES | st.lists(VALUES) | st.dictionaries(WORDS, VALUES), max_size=3)
FILLED = WORDS.filter(str.strip)
FILES = st.builds(ai.File, st.just("image/png"), data=st.binary(min_size=1), filename=st.none() | FILLED)
PARTS = {
    "user": st.builds(ai.Text, FILLED) | FILES | st.just(ai.File("image/png", url="https://a.invalid/?b#c")),
    "assistant": st.builds(ai.Text, WORDS, details=OBJECTS)
    | st.builds(ai.Reasoning, WORDS, details=OBJECTS)
    | st.builds(ai.ToolCall, id=WORDS, name=WORDS, arguments=OBJECTS, details=OBJECTS),
    "tool": st.builds(ai.ToolResult, call_id=WORDS, name=WORDS, content=WORDS, is_error=st.booleans()),
}
MESSAGES = st.one_of(
    st.builds(ai.Message, st.just(role), st.lists(parts, min_size=1, max_size=4), details=OBJECTS)
    for role, parts in PARTS.items()
)
CALL = FakeReply(tool_calls=[("look", {})])


def look() -> str:
    return "seen"


@pytest.fixture(params=["memory", "sqlite"])
def store(request, tmp_path):
    return ai.InMemoryStore() if request.param == "memory" else ai.SqliteStore(tmp_path / "new/chat.db")


@settings(max_examples=60)
@given(MESSAGES)
def test_a_message_survives_json(message):
    assert ai.Message.from_dict(json.loads(json.dumps(message.to_dict()))) == message


def test_what_is_no_file_or_message():
    for wrong in [
        {},
        {"data": b""},
        {"data": "not base64!"},
        {"data": 7},
        {"url": "/tmp/cat.png"},
        {"url": "file:///tmp/cat.png"},
        {"url": "file-abc123"},
        {"url": "https://a.invalid", "data": b"a"},
        {"data": b"a", "filename": " "},
        {"data": b"a", "filename": 7},
        {"data": b"a", "media_type": "png"},
    ]:
        with pytest.raises(ai.InvalidRequestError):
            ai.File(**{"media_type": "image/png", **wrong})
    parts = [[{"type": "tool_result"}], [{"type": "text", "text": 1}], ["Hi"], []]
    for wrong in [None, {"role": "system", "parts": []}, *({"role": "user", "parts": p} for p in parts)]:
        with pytest.raises(ai.InvalidRequestError):
            ai.Message.from_dict(wrong)
    assert ai.File("Image/PNG; x=1", data="YQ==") == ai.File("image/png", data=b"a")


async def test_the_order_that_is_sent_and_what_is_kept(fake_ai, store):
    assistant = ai.Assistant(store=store, tools=[look], messages=[ai.Message.user("seed")])
    fake_ai.reply(CALL, "first answer", "second answer")

    first = await assistant.prompt(["first", ai.File("image/png", data=b"\xff")], conversation="c")
    second = await assistant.prompt("second", conversation="c", messages=[ai.Message.user("once")])
    await assistant.prompt("elsewhere", conversation="d")

    sent = [[message.text for message in record.messages] for record in fake_ai.prompts()]
    assert sent[1:] == [["seed", "first", "", "", "first answer", "once", "second"], ["seed", "elsewhere"]]
    assert await store.load("c") == [*first.messages, *second.messages]
    assert [message.role for message in first.messages] == ["user", "assistant", "tool", "assistant"]
    await store.delete("c")
    assert (len(await store.load("c")), len(await store.load("d"))) == (0, 2)


async def test_concurrent_turns_stay_whole(fake_ai, store, tmp_path):
    fake_ai.reply(lambda record, _: record.prompt)

    await asyncio.gather(*(ai.Assistant(store=store).prompt(str(n), conversation="c") for n in range(10)))

    texts = [message.text for message in await store.load("c")]
    assert (texts[::2], sorted(texts[::2])) == (texts[1::2], list("0123456789"))
    assert (
        isinstance(store, ai.InMemoryStore)
        or stat.S_IMODE((tmp_path / "new/chat.db").stat().st_mode) == 0o600
    )


@pytest.mark.parametrize(
    ("last", "own", "kind"),
    [
        (ai.RateLimitError("Slow down."), {}, ai.RateLimitError),
        (CALL, {"max_steps": 2}, ai.MaxStepsExceededError),
        (FakeReply("No.", finish_reason="refusal"), {"output": int}, ai.StructuredOutputError),
        (FakeReply(tool_calls=[("leave", {})]), {}, ai.AbortedRequestError),
    ],
)
async def test_a_run_that_fails_stores_nothing(fake_ai, store, last, own, kind):
    async def leave():
        stream.abort()
        await asyncio.sleep(10)

    fake_ai.reply(CALL, last)
    stream = ai.Assistant(store=store, tools=[look, leave], **own).stream("Hi", conversation="c")

    with pytest.raises(kind):
        await stream.final_response()

    assert await store.load("c") == []


@pytest.mark.parametrize("broken", [None, "load", "append"])
async def test_the_applications_own_store_is_used_once(fake_ai, broken):
    used, heard = [], []

    class Store:
        def load(self, conversation, context):
            return self.append(conversation, [], context, "load")

        def append(self, conversation, turn, context, operation="append"):
            used.append((operation, conversation, len(turn), context.data))
            if operation == broken:
                raise OSError("secret")

    assistant = ai.Assistant(tools=[look], manager=ai.Manager(store=Store(), listeners=[heard.append]))
    fake_ai.reply(CALL)

    (outcome,) = await asyncio.gather(
        assistant.prompt("Hi", conversation="c", context="Ann"), return_exceptions=True
    )

    assert used == [("load", "c", 0, "Ann"), ("append", "c", 4, "Ann")][: 1 if broken == "load" else 2]
    assert len(fake_ai.prompts()) == (broken != "load")
    assert isinstance(outcome, ai.ConversationPersistenceError if broken else ai.Reply)
    if broken:
        assert (outcome.operation, heard[-2].operation, heard[-1].code) == (broken, broken, "conversation")
        assert "secret" not in repr(heard)


FIRST_RELEASE = """
    CREATE TABLE turns (number INTEGER PRIMARY KEY, conversation TEXT, created_at TEXT, messages TEXT);
    PRAGMA user_version = 1;
    INSERT INTO turns VALUES (1, 'c', '2026-03-01 12:00:00', '[
        {"role": "user", "details": {}, "parts": [
            {"type": "text", "text": "Look", "details": {}},
            {"type": "file", "media_type": "image/png", "data": "YQ==", "url": null, "filename": "a.png"}]},
        {"role": "assistant", "details": {"model_name": "m"}, "parts": [
            {"type": "reasoning", "text": "Hm", "details": {"signature": "s"}},
            {"type": "tool_call", "id": "1", "name": "look", "arguments": {"at": 1}, "details": {}}]},
        {"role": "tool", "details": {}, "parts": [
            {"type": "tool_result", "call_id": "1", "name": "look", "content": "seen", "is_error": false}]}
    ]');
"""


def write_database(file, script):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(script)


async def test_what_the_first_release_stored_is_read(tmp_path):
    write_database(tmp_path / "chat.db", FIRST_RELEASE)

    thought = ai.Reasoning("Hm", details={"signature": "s"})
    call = ai.ToolCall(id="1", name="look", arguments={"at": 1})
    assert await ai.SqliteStore(tmp_path / "chat.db").load("c") == [
        ai.Message.user(["Look", ai.File("image/png", data=b"a", filename="a.png")]),
        ai.Message("assistant", [thought, call], details={"model_name": "m"}),
        ai.Message("tool", [ai.ToolResult(call_id="1", name="look", content="seen")]),
    ]


@pytest.mark.parametrize(
    "change",
    ["PRAGMA user_version = 99", """UPDATE turns SET messages = replace(messages, '"file"', '"x"')"""],
)
async def test_what_a_newer_release_stored_is_refused_and_left_alone(fake_ai, tmp_path, change):
    write_database(file := tmp_path / "chat.db", FIRST_RELEASE + change)
    before = file.read_bytes()

    with pytest.raises(ai.ConversationPersistenceError, match="newer longrein"):
        await ai.Assistant(store=ai.SqliteStore(file)).prompt("Hi", conversation="c")

    assert file.read_bytes() == before
