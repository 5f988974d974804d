"""An assistant: instructions, tools and a model, to be prompted."""

import inspect
from collections.abc import Iterable
from typing import Any, Generic, TypeVar, Unpack, overload

from longrein._core.concurrency import block_on
from longrein._core.text import well_formed
from longrein.ai._manager import application_manager
from longrein.ai._model.contract import Provider, RunContext
from longrein.ai._model.errors import ConfigurationError
from longrein.ai._model.messages import Prompt
from longrein.ai._model.options import AssistantOptions, RunOptions, SharedOptions, check_names
from longrein.ai._model.reply import Reply
from longrein.ai._run.loop import Brief, ModelRun, Setup
from longrein.ai._run.stream import Stream
from longrein.ai._run.tools import Toolbox, ToolLike

_Output = TypeVar("_Output")


class Assistant(Generic[_Output]):
    """A model with instructions, tools and an output type. One serves any number of runs at once.

    A subclass may give any argument as an attribute instead. Instructions, messages and tools may be
    functions or methods, plain or async, which are called for each run, with its context if they take one.
    """

    @overload
    def __init__(
        self,
        model: str | Provider | None = None,
        *,
        output: type[_Output],
        **options: Unpack[AssistantOptions],
    ) -> None: ...

    @overload
    def __init__(
        self: "Assistant[Any]",
        model: str | Provider | None = None,
        *,
        output: Any = None,
        **options: Unpack[AssistantOptions],
    ) -> None: ...

    def __init__(
        self, model: str | Provider | None = None, *, output: Any = None, **options: Unpack[AssistantOptions]
    ) -> None:
        check_names(options, AssistantOptions)
        for name, value in {"model": model, "output": output, **options}.items():
            if value is not None:
                setattr(self, name, value)

    async def prompt(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Reply[_Output]:
        """Runs to the answer, or raises an `AiError`. Cancelling it aborts the request."""
        return await self._run(prompt, options).execute(None)

    def prompt_sync(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Reply[_Output]:
        """`prompt`, for code that is not async."""
        return block_on(self.prompt(prompt, **options))

    def stream(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Stream[_Output]:
        """`prompt`, with events as they happen."""
        return Stream(self._run(prompt, options))

    def _run(self, prompt: Prompt, options: RunOptions) -> ModelRun:
        check_names(options, RunOptions)
        manager = self._get("manager") or application_manager()
        store = self._get("store")
        setup = Setup(
            name=self._get("name") or type(self).__name__,
            kind=type(self),
            manager=manager,
            provider=self._get("provider"),
            model=self._get("model"),
            output=self._get("output"),
            store=manager.store if store is None else store,
            options={
                name: getattr(self, name) for name in SharedOptions.__annotations__ if hasattr(self, name)
            },
            brief=self._brief,
        )
        return ModelRun(setup, prompt, options)

    def _get(self, name: str) -> Any:
        return getattr(self, name, None)

    async def _brief(self, context: RunContext) -> Brief:
        tools = _listed(await _computed(self._get("tools"), context), "tools")
        instructions = await _computed(self._get("instructions"), context)
        if not isinstance(instructions, str | None):
            raise ConfigurationError(f"instructions is a {type(instructions).__name__}.", "Give text.")
        last = self._get("_last_toolbox")  # Making the schemas would cost as much as the rest of a run.
        if last is None or len(last[0]) != len(tools) or not all(map(_same, last[0], tools)):
            last = self._last_toolbox = tools, Toolbox(tools)
        return Brief(
            instructions=instructions and well_formed(instructions),
            messages=_listed(await _computed(self._get("messages"), context), "messages"),
            toolbox=last[1],
        )


def _same(first: ToolLike, second: ToolLike) -> bool:
    """Not merely equal: two users' empty carts are equal."""
    return first is second or (inspect.ismethod(first) and first == second)


def _listed(given: Any, name: str) -> tuple[Any, ...]:
    if given is not None and not isinstance(given, Iterable):
        raise ConfigurationError(f"{name} is a {type(given).__name__}.", "Give a list.")
    return tuple(given or ())


async def _computed(given: Any, context: RunContext) -> Any:
    if not callable(given):
        return given
    value = given(context) if inspect.signature(given).parameters else given()
    return await value if inspect.isawaitable(value) else value
