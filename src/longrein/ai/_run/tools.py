"""Tools: plain typed functions, or objects that can be called."""

import functools
import inspect
import json
import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from longrein._core.text import well_formed
from longrein.ai._model.contract import RunContext, ToolDefinition
from longrein.ai._model.errors import ConfigurationError, StrayRequestError, ToolError
from longrein.ai._model.messages import Json, ToolCall
from longrein.ai._model.reply import ToolExecution
from longrein.ai._run.callbacks import call_theirs

if TYPE_CHECKING:
    from longrein.ai._run.schemas import Parameters

ToolLike = Callable[..., Any]

_log = logging.getLogger("longrein.ai")


class Tool:
    """Needed only to give a tool another name, description or schema than its own.

    With a `schema`, the function gets the model's arguments by name and unchecked.
    """

    def __init__(
        self,
        function: ToolLike,
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Json | None = None,
    ) -> None:
        if isinstance(function, Tool):
            name, description = name or function.name, description or function.description
            schema = function._schema if schema is None else schema
            function = function._function
        if inspect.isclass(function):
            function = _instance_of(function)
        if not callable(function):
            cause = f"tools holds a {type(function).__name__}, which cannot be called."
            raise ConfigurationError(cause, "Give a function, or an object with a __call__ method.")
        named = function.func if isinstance(function, functools.partial) else function
        own_name = getattr(named, "name", None) or getattr(named, "__name__", None)
        self.name: str = (
            name or own_name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(named).__name__).lower()
        )
        if not (isinstance(self.name, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name)):
            raise ConfigurationError(
                f"A tool cannot be called {self.name!r}.", "Use ai.Tool(function, name=…)."
            )
        self.description: str = description or getattr(named, "description", None) or _documentation(named)
        self._function: ToolLike = function
        self._schema: Json | None = schema
        # What the application has bound, such as a user's id, is not for the model to see or change.
        self._fixed = function.keywords if isinstance(function, functools.partial) else {}

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._function(*arguments, **named)

    @functools.cached_property
    def _parameters(self) -> "Parameters":
        from longrein.ai._run.schemas import parameters_of

        return parameters_of(self._function, self.name, self._fixed)

    @functools.cached_property
    def _context_names(self) -> list[str]:
        from longrein.ai._run.schemas import context_names

        return context_names(self._function)

    def _definition(self) -> ToolDefinition:
        schema = self._parameters.schema if self._schema is None else self._schema
        return ToolDefinition(name=self.name, description=self.description, schema=schema)

    async def _run(self, arguments: Json, context: RunContext) -> str:
        if self._schema is None:
            named = self._parameters.bind(arguments, context)
        else:
            named = {**arguments, **dict.fromkeys(self._context_names, context), **self._fixed}
        result = await call_theirs(self._function, **named)
        if result is None or isinstance(result, str):
            return well_formed(result or "")
        from longrein.ai._run.schemas import as_json

        return as_json(result)


class Toolbox:
    def __init__(self, tools: Iterable[ToolLike]) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in (given if isinstance(given, Tool) else Tool(given) for given in tools):
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise ConfigurationError(
                    f"Two tools are called {tool.name}.", "Use ai.Tool(function, name=…)."
                )
        self.definitions = [tool._definition() for tool in self._tools.values()]

    def __contains__(self, name: str) -> bool:
        return name in self._tools

    async def execute(self, asked: ToolCall, context: RunContext) -> ToolExecution:
        """A failure is a result, which tells the model only what was meant for it."""
        started, failure = time.monotonic(), None
        try:
            if (tool := self._tools.get(asked.name)) is None:
                raise ToolError(
                    f"No tool is called {asked.name}. There are: {', '.join(self._tools) or 'none'}."
                )
            if (arguments := _object_in(asked.arguments)) is None:
                raise ToolError("The arguments were not a valid JSON object, so the tool did not run.")
            output = await tool._run(arguments, context)
        except StrayRequestError:
            raise
        except Exception as error:
            if not isinstance(error, ToolError):  # Its text may hold an argument, so that is not logged.
                _log.warning("The tool %s raised %s.", asked.name, type(error).__name__)
            said = str(error) if isinstance(error, ToolError) else f"The tool {asked.name} failed."
            output, failure = json.dumps({"error": well_formed(said)}, ensure_ascii=False), error
        seconds = time.monotonic() - started
        return ToolExecution(
            call=replayable(asked),
            output=output,
            is_error=failure is not None,
            seconds=seconds,
            exception=failure,
        )


def replayable(asked: ToolCall) -> ToolCall:
    """With arguments that are an object, whatever the model wrote."""
    return replace(asked, arguments=_object_in(asked.arguments) or {})


def _object_in(arguments: Json | str) -> Json | None:
    try:
        value = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
        # Python reads NaN, 1e999 and half a character; none could be sent back.
        json.dumps(value, allow_nan=False, ensure_ascii=False, default=dict).encode()
    except (ValueError, TypeError, RecursionError):
        return None
    return value if isinstance(value, Mapping) else None


def _instance_of(kind: type) -> Any:
    try:
        inspect.signature(kind).bind()
    except TypeError:
        cause = f"The tool class {kind.__name__} needs arguments."
        raise ConfigurationError(cause, "Give an instance of it.") from None
    return kind()


def _documentation(function: ToolLike) -> str:
    own = function.__doc__
    # A dataclass with no docstring is given its signature as one, defaults and all.
    if not inspect.isroutine(function) and (not own or own.startswith(f"{type(function).__name__}(")):
        own = type(function).__call__.__doc__
    return inspect.cleandoc(own or "")
