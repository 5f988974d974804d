"""Assistants, their tools and what they tell of a run."""

import asyncio
import functools
import json
import threading
from dataclasses import dataclass, field

import pytest

from longrein import ai
from longrein.testing import FakeReply

pytestmark = pytest.mark.quick

PNG = ai.File("image/png", data=b"secret pixels", filename="cat.png")


@dataclass
class City:
    name: str


@dataclass
class Cart:
    items: list[str] = field(default_factory=list)

    async def __call__(self, item: str) -> None:
        """Put it in the cart."""
        self.items.append(item)


def calling(name, arguments=None):
    return FakeReply(tool_calls=[(name, arguments or {})])


@pytest.fixture
def requests(fake_ai):
    """What the provider got once the queue was empty."""
    seen = []
    fake_ai.reply(lambda _, request: seen.append(request) or "ok")
    return seen


def test_the_defaults():
    manager = ai.Manager()

    assert (manager.max_steps, manager.max_output_tokens, manager.timeout, manager.max_retries) == (
        8,
        4096,
        60,
        2,
    )
    assert (manager.include_raw, manager.include_content) == (False, False)


@pytest.mark.parametrize(
    ("default", "own", "run", "chosen"),
    [
        (None, {}, {}, ("openai", "from-env")),
        ("local", {}, {}, ("local", "small")),
        ("local", {"model": "big"}, {}, ("local", "big")),
        ("local", {"model": "anthropic/a"}, {}, ("anthropic", "a")),
        ("local", {"model": "anthropic/a"}, {"model": "b"}, ("anthropic", "b")),
        ("local", {"model": "anthropic/a"}, {"provider": "openai"}, ("openai", "from-env")),
        ("local", {"model": "anthropic/a"}, {"model": "gateway/openai/b"}, ("gateway", "openai/b")),
        ("local", {"provider": "gateway", "model": "openai/b"}, {}, ("gateway", "openai/b")),
    ],
)
async def test_which_model_answers(fake_ai, default, own, run, chosen):
    manager = ai.Manager(default=default, env={"OPENAI_MODEL": "from-env"})
    manager.extend("local", ai.OpenAICompatible("small"))

    reply = await ai.Assistant(manager=manager, **own).prompt("Hi", **run)

    assert (reply.provider, reply.model) == chosen


async def test_the_run_counts_most_then_the_assistant_then_the_applications_manager(requests):
    plain = ai.Assistant()
    own = ai.Assistant(max_output_tokens=2, provider_options={"a": 1, "b": 1, "anthropic": {"c": 1}})
    ai.configure(ai.Manager(max_output_tokens=1))
    try:
        await plain.prompt("Hi")
        await own.prompt("Hi")
        await own.prompt("Hi", max_output_tokens=3, provider_options={"openai": {"b": 2}})
    finally:
        ai.configure(ai.Manager())

    assert [request.max_output_tokens for request in requests] == [1, 2, 3]
    assert requests[-1].options == {"a": 1, "b": 2}


async def test_an_assistant_as_a_class_with_computed_parts(fake_ai):
    class Guide(ai.Assistant[City]):
        model = "anthropic/a"
        output = City

        def __init__(self, land):
            self.land = land

        async def instructions(self, context):
            return f"Show {context.data} {self.land}."

        def messages(self):
            return [ai.Message.user("Seed"), ai.Message.assistant("Sown")]

        def tools(self):
            return [self.capital]

        def capital(self) -> City:
            return City(f"The capital of {self.land}")

    fake_ai.reply(calling("capital"), FakeReply(data=City("Oslo"), id="answer"))

    reply = await Guide("Norway").prompt("Where?", context="Ann")

    (record,) = fake_ai.prompts()
    assert (record.assistant, record.instructions) == ("Guide", "Show Ann Norway.")
    assert [message.text for message in record.messages] == ["Seed", "Sown", "Where?"]
    assert reply.steps[0].executions[0].output == '{"name":"The capital of Norway"}'
    assert (reply.data, reply.steps[1].id, reply.usage.total_tokens) == (City("Oslo"), "answer", None)


async def test_tools_run_one_by_one_and_get_the_context(fake_ai):
    seen = []

    async def slow(context: ai.RunContext) -> str:
        await asyncio.sleep(0.02)
        seen.append((context.run_id, context.step, context.provider, context.model, context.data))
        return 'as "is"'

    def plain(schema: City):
        seen.append((schema, threading.current_thread() is threading.main_thread()))

    class LookUp:
        def __call__(self) -> list[float]:
            return [1.5]

    fake_ai.reply(
        FakeReply(tool_calls=[("slow", {}), ("plain", {"schema": {"name": "Oslo"}}), ("look_up", "")])
    )

    reply = await ai.Assistant("openai/m", tools=[slow, plain, LookUp]).prompt("Go", context="Ann")

    assert seen == [(reply.id, 1, "openai", "m", "Ann"), (City("Oslo"), False)]
    assert [done.output for done in reply.steps[0].executions] == ['as "is"', "", "[1.5]"]
    assert reply.steps[0].executions[0].seconds >= 0.01
    assert [call.name for call in reply.tool_calls] == ["slow", "plain", "look_up"]


async def test_what_the_model_is_told_of_a_tool(requests):
    class Named:
        name, description = "find", "Find it."

        def __call__(self, words: str, context: ai.RunContext, limit: int = 3): ...

    own = ai.Tool(lambda **given: given, name="own", description="Mine.", schema={"properties": {"x": {}}})

    await ai.Assistant(tools=[Named, Cart(), own, ai.Tool(ai.Tool(Cart()), name="basket")]).prompt("Go")

    assert [(tool.name, tool.description, [*tool.schema["properties"]]) for tool in requests[0].tools] == [
        ("find", "Find it.", ["words", "limit"]),
        ("cart", "Put it in the cart.", ["item"]),
        ("own", "Mine.", ["x"]),
        ("basket", "Put it in the cart.", ["item"]),
    ]


async def test_each_run_uses_its_own_tools_even_if_they_are_equal(fake_ai):
    assistant, carts = ai.Assistant(tools=lambda context: [context.data]), [Cart(), Cart()]
    fake_ai.reply("Nothing", calling("cart", {"item": "tea"}))

    for cart in carts:
        await assistant.prompt("Shop", context=cart)

    assert [cart.items for cart in carts] == [[], ["tea"]]


@pytest.mark.parametrize("schema", [None, {"type": "object"}])
async def test_the_model_cannot_see_or_change_what_a_partial_binds(fake_ai, requests, schema):
    seen = []
    tool = functools.partial(lambda user: seen.append(user), user="ann")
    fake_ai.reply(calling("orders", {"user": "bob"}), calling("orders"))

    await ai.Assistant(tools=[ai.Tool(tool, name="orders", schema=schema)]).prompt("Go")

    assert set(seen) == {"ann"}
    assert "user" not in json.dumps(requests[0].tools[0].schema)


@pytest.mark.parametrize(
    ("call", "raised", "told"),
    [
        (("other", {}), None, "No tool is called other. There are: visit."),
        (
            ("visit", {"cities": [{"name": 1}]}),
            None,
            "Invalid input: cities.0.name: Input should be a valid string",
        ),
        (("visit", {"cities": []}), OSError("secret"), "The tool visit failed."),
        (("visit", {"cities": []}), StopIteration("secret"), "The tool visit failed."),
        (("visit", {"cities": []}), ai.ToolError("Closed today."), "Closed today."),
    ],
)
async def test_a_tool_that_fails(fake_ai, requests, caplog, call, raised, told):
    def visit(cities: list[City]):
        raise raised

    assistant = ai.Assistant(tools=[visit], timeout=10)
    fake_ai.reply(calling(*call))

    await assistant.prompt("Go")

    (result,) = requests[0].messages[-1].parts
    assert (json.loads(result.content), result.is_error) == ({"error": told}, True)
    assert "secret" not in caplog.text
    fake_ai.reply(calling(*call))
    with pytest.raises(ai.ToolExecutionError) as error:
        await assistant.prompt("Go", tool_error_mode="raise")
    assert error.value.__cause__


@pytest.mark.parametrize("hint", [ai.RunContext, "ai.RunContext"])
async def test_a_tool_with_its_own_schema_gets_the_real_context(fake_ai, hint):
    def whoami(context: hint):
        return context.data

    fake_ai.reply(calling("whoami", {"context": {"data": "bob"}}))

    reply = await ai.Assistant(tools=[ai.Tool(whoami, schema={})]).prompt("Go", context="ann")

    assert reply.steps[0].executions[0].output == "ann"


@pytest.mark.parametrize(("raised", "told"), [(ValueError, False), (ai.ToolError, True)])
async def test_a_validator_is_as_private_as_its_tool(fake_ai, raised, told):
    @dataclass
    class Order:
        def __post_init__(self):
            raise raised("It is Bob's.")

    def refund(order: Order): ...

    fake_ai.reply(calling("refund", {"order": {}}))

    (done,) = (await ai.Assistant(tools=[refund]).prompt("Go")).steps[0].executions

    assert (done.is_error, "Bob" in done.output) == (True, told)


async def test_a_tool_name_that_the_model_made_up_is_content(fake_ai):
    fake_ai.reply(calling('cart(item="secret")'))

    events = [event async for event in ai.Assistant(tools=[Cart()], tool_error_mode="raise").stream("Go")]

    assert (events[1].name, events[-1].code, "secret" in repr(events)) == ("(unknown)", "tool", False)


async def test_a_store_that_fails_while_its_history_is_read(fake_ai):
    class Lazy(ai.InMemoryStore):
        def load(self, conversation, context):
            return map(json.loads, ["torn"])

    with pytest.raises(ai.ConversationPersistenceError, match="load"):
        await ai.Assistant(store=Lazy()).prompt("Hi", conversation="c")


async def test_the_timeout_covers_tools_and_tells_their_threads(fake_ai, skip_ahead):
    started, stopped, loop = asyncio.Event(), threading.Event(), asyncio.get_running_loop()

    def wait(context: ai.RunContext):
        loop.call_soon_threadsafe(started.set)
        if context.cancelled.wait(30):
            stopped.set()

    fake_ai.reply(calling("wait"))
    running = asyncio.create_task(ai.Assistant(tools=[wait]).prompt("Go", timeout=70))
    await started.wait()
    skip_ahead(70)

    with pytest.raises(ai.RunTimeoutError):
        await running

    assert stopped.wait(10)


async def test_the_end_of_a_burst_of_text_does_not_wait_for_more():
    class Bursting:
        name, model, capabilities = "bursting", None, ai.Capabilities(streaming=True)

        async def complete(self, request):
            for letter in "abcdef":
                request.on_text(letter)
                await asyncio.sleep(0)
            await asyncio.Future()

    text = ""
    async with ai.Assistant(Bursting(), timeout=20).stream("Hi") as stream:
        async for event in stream:
            text += getattr(event, "text", "")
            if text == "abcdef":
                stream.abort()

    assert (text, event.code) == ("abcdef", "aborted")


async def test_one_function_may_be_bound_in_several_ways(requests):
    class Shop:
        def find(self, user: str, words: str): ...

    shop = Shop()
    for tool in (
        Shop.find,
        shop.find,
        functools.partial(shop.find, "ann"),
        functools.partial(shop.find, words="tea"),
        Shop().find,
    ):
        await ai.Assistant(tools=[tool]).prompt("Go")

    assert [[*request.tools[0].schema["properties"]] for request in requests] == [
        ["self", "user", "words"],
        ["user", "words"],
        ["words"],
        ["user"],
        ["user", "words"],
    ]
    assert requests[1].tools[0].schema is requests[-1].tools[0].schema


@pytest.mark.parametrize("shown", ["nowhere", "for the application", "for the run"])
async def test_events_have_content_only_when_asked_and_never_an_attachment(fake_ai, caplog, shown):
    heard = []
    manager = ai.Manager(
        store=ai.InMemoryStore(),
        listeners=[lambda event: 1 / 0, heard.append],
        include_content=shown == "for the application",
    )
    assistant = ai.Assistant(manager=manager, tools=[ai.Tool(lambda word: "OUTPUT", name="echo")])
    usage = ai.Usage(input_tokens=3, output_tokens=1)
    fake_ai.reply(calling("echo", {"word": "ARGUMENT"}), FakeReply("ANSWER", usage=usage))
    prompt = ["PROMPT", PNG, ai.File("image/gif", url="https://files.invalid/secret")]
    options = {"include_content": True} if shown == "for the run" else {}

    streamed = [event async for event in assistant.stream(prompt, conversation="c", **options)]

    assert " ".join(event.type for event in heard) == (
        "run.started conversation.loaded tool.started tool.completed step.completed step.completed"
        " conversation.persisted run.completed"
    )
    assert [e for e in streamed if e.type != "text.delta"] == [
        e for e in heard if "conversation" not in e.type
    ]
    told = json.dumps([event.to_dict() for event in heard]) + repr(heard)
    assert {word in told for word in ("PROMPT", "ARGUMENT", "OUTPUT", "ANSWER")} == {shown != "nowhere"}
    assert not any(word in told + repr(prompt) for word in ("secret", "c2VjcmV0"))
    assert heard[0].to_dict()["attachments"] == [
        {"media_type": "image/png", "filename": "cat.png", "source": "data"},
        {"media_type": "image/gif", "filename": None, "source": "url"},
    ]
    assert heard[-1].finish_reason in ai.FinishReason.__args__
    assert (heard[1].messages, heard[-2].messages, heard[-1].steps, heard[-1].usage) == (0, 4, 2, usage)
    assert caplog.text.count("A listener failed") == len(heard)


@pytest.mark.parametrize(
    ("reply", "own", "kind", "code"),
    [
        (ai.RateLimitError("Slow down.", detail="secret"), {}, ai.RateLimitError, "rate-limit"),
        (OSError("secret"), {}, ai.AiError, "provider"),
        (FakeReply("secret", finish_reason="error"), {}, ai.AiError, "provider"),
        ("secret", {"output": City}, ai.StructuredOutputError, "structured-output"),
        (
            FakeReply("1", finish_reason="length"),
            {"output": int},
            ai.StructuredOutputError,
            "structured-output",
        ),
        ("", {"instructions": lambda: {}["secret"]}, KeyError, "application"),
    ],
)
async def test_a_failure_ends_the_events_in_our_own_words(fake_ai, caplog, reply, own, kind, code):
    fake_ai.reply(reply)
    stream = ai.Assistant(**own).stream("Hi")

    *_, last = [event async for event in stream]

    assert (last.type, last.code) == ("run.failed", code)
    assert (last.name, "secret" in repr(last) + caplog.text) == (kind.__name__, False)
    assert ("KeyError" in caplog.text) == (kind is KeyError)
    with pytest.raises(kind):
        await stream.final_response()


def takes_anything(*values): ...


@pytest.mark.parametrize(
    ("own", "run", "kind", "words"),
    [
        ({"model": "nobody/m"}, {}, ai.ConfigurationError, "nobody.*anthropic"),
        (
            {"model": "meta/llama", "manager": ai.Manager(default="gateway")},
            {},
            ai.ConfigurationError,
            "write gateway/meta/llama",
        ),
        ({}, {"include_content": "false"}, ai.ConfigurationError, "include_content"),
        ({"model": object()}, {}, ai.ConfigurationError, "PydanticAI"),
        ({"provider": 1}, {}, ai.ConfigurationError, "provider is"),
        ({"instructions": ["Hi"]}, {}, ai.ConfigurationError, "instructions"),
        ({"tools": [Cart(), Cart()]}, {}, ai.ConfigurationError, "Two tools"),
        ({"tools": ["cart"]}, {}, ai.ConfigurationError, "tools"),
        ({"tools": lambda: Cart}, {}, ai.ConfigurationError, "tools"),
        ({"tools": [lambda: 1]}, {}, ai.ConfigurationError, "name="),
        ({"tools": [City]}, {}, ai.ConfigurationError, "instance"),
        ({"tools": [takes_anything]}, {}, ai.ConfigurationError, "takes_anything"),
        ({"output": threading.Thread}, {}, ai.ConfigurationError, "output"),
        ({}, {"max_steps": 0}, ai.ConfigurationError, "max_steps"),
        ({}, {"max_output_tokens": 1.5}, ai.ConfigurationError, "max_output_tokens"),
        ({}, {"timeout": float("nan")}, ai.ConfigurationError, "timeout"),
        ({}, {"max_retries": True}, ai.ConfigurationError, "max_retries"),
        ({}, {"temperature": "0.2"}, ai.ConfigurationError, "temperature"),
        ({"temperature": float("nan")}, {}, ai.ConfigurationError, "temperature"),
        ({}, {"tool_error_mode": "ignore"}, ai.ConfigurationError, "tool_error_mode"),
        ({}, {"provider_options": {"openai": 1}}, ai.ConfigurationError, "provider_options"),
        ({}, {"max_tokens": 1}, TypeError, "max_output_tokens"),
        ({}, {"conversation": "c"}, ai.ConfigurationError, "store"),
        ({"store": ai.InMemoryStore()}, {"conversation": " "}, ai.InvalidRequestError, "conversation"),
        ({}, {"messages": [{"role": "user"}]}, ai.InvalidRequestError, "from_dict"),
        ({}, {"prompt": []}, ai.InvalidRequestError, "blank"),
        ({}, {"prompt": [PNG, " "]}, ai.InvalidRequestError, "blank"),
        ({}, {"prompt": None}, ai.InvalidRequestError, "NoneType"),
        ({}, {"prompt": ai.File("text/plain", data=b"a")}, ai.UnsupportedCapabilityError, "media_types"),
        ({"model": "gateway/a/b"}, {"prompt": PNG}, ai.UnsupportedCapabilityError, "image/png"),
        ({"model": "ollama/a"}, {"messages": [ai.Message.user(PNG)]}, ai.UnsupportedCapabilityError, "png"),
    ],
)
async def test_bad_input_fails_before_any_request(fake_ai, own, run, kind, words):
    with pytest.raises(kind, match=words):
        await ai.Assistant(**own).prompt(**{"prompt": "Hi", **run})

    fake_ai.assert_nothing_prompted()


@pytest.mark.parametrize("own", [{"tools": [Cart()]}, {"output": City}])
async def test_a_provider_is_not_asked_for_what_it_does_not_declare(fake_ai, own):
    provider = ai.OpenAICompatible("small")
    provider.capabilities = ai.Capabilities()

    with pytest.raises(ai.UnsupportedCapabilityError, match=next(iter(own))):
        await ai.Assistant(provider, **own).prompt("Hi")


@pytest.mark.parametrize("listener", [asyncio.sleep, Cart()])
def test_an_async_listener_is_refused(listener):
    with pytest.raises(ai.ConfigurationError, match="async"):
        ai.Manager().listen(listener)
