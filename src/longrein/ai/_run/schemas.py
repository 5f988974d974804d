"""Python types as JSON schemas, and the model's JSON as those types. Loaded with the first tool or output."""

import functools
import inspect
import json
import re
import typing
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Any

from longrein.ai._model.contract import RunContext
from longrein.ai._model.errors import ConfigurationError, StructuredOutputError, ToolError, require_packages
from longrein.ai._model.messages import Json

require_packages("pydantic")

import pydantic  # noqa: E402 - after the check, which names the extra
import pydantic_core  # noqa: E402

_FENCED = re.compile(r"\s*```(?:json)?[ \t]*\n(.*)```\s*", re.DOTALL)
_PROBLEMS_NAMED = 10


class Output:
    """A type to answer with. Providers want an object at the top, so anything else goes into `value`."""

    def __init__(self, kind: Any) -> None:
        try:
            self._adapter = pydantic.TypeAdapter(kind)
            schema = self._adapter.json_schema()
        except (pydantic.PydanticUserError, NameError) as error:
            cause = f"output is {kind!r}, which JSON cannot describe."
            raise ConfigurationError(cause, "Use a dataclass, a pydantic model or plain types.") from error
        definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
        self._wrapped = schema.get("type") != "object"
        if self._wrapped:
            schema = {"type": "object", "properties": {"value": schema}, "required": ["value"]}
        self.schema: Json = schema | definitions

    def parse(self, text: str) -> Any:
        fenced = _FENCED.fullmatch(text)
        document = fenced[1] if fenced else text
        try:
            if self._wrapped and isinstance(value := json.loads(document), dict) and [*value] == ["value"]:
                document = json.dumps(value["value"])
            return self._adapter.validate_json(document)
        except pydantic.ValidationError as error:
            detail = _problems(error)
        except (ValueError, RecursionError):
            detail = "it is not JSON"
        remedy = "Describe the fields better, or choose a stronger model."
        raise StructuredOutputError("The answer does not fit the output type.", remedy, detail=detail)


class Parameters:
    """A function's, less those that are fixed and the one that takes the run's context."""

    def __init__(self, function: Callable[..., Any], name: str, fixed: Collection[str]) -> None:
        self._names: dict[str, str] = {}
        self._context: list[str] = []
        fields: dict[str, Any] = {}
        try:
            for number, parameter in enumerate(
                inspect.signature(function, eval_str=True).parameters.values()
            ):
                if parameter.name in fixed:
                    continue
                hint = Any if parameter.annotation is parameter.empty else parameter.annotation
                if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                    raise TypeError(f"{parameter} cannot be passed by name")
                if _is_context(hint):
                    self._context.append(parameter.name)
                    continue
                # Under an alias, since a model's fields cannot have names such as `schema` or `_id`.
                self._names[f"field{number}"] = parameter.name
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[f"field{number}"] = (Annotated[hint, pydantic.Field(alias=parameter.name)], default)
            self._model = pydantic.create_model(name, __config__={"extra": "forbid"}, **fields)
            self.schema: Json = self._model.model_json_schema()
        except (pydantic.PydanticUserError, TypeError, ValueError, NameError) as error:
            cause, remedy = (
                f"The tool {name} has a parameter that JSON cannot describe.",
                "Give it plain types.",
            )
            raise ConfigurationError(cause, remedy, detail=str(error).partition("\n")[0]) from error

    def bind(self, arguments: Json, context: RunContext) -> dict[str, Any]:
        try:
            values = self._model.model_validate_json(json.dumps(dict(arguments)))
        except pydantic.ValidationError as error:
            raise ToolError(f"Invalid input: {_problems(error, for_model=True)}") from error
        given = {name: getattr(values, field) for field, name in self._names.items()}
        return given | dict.fromkeys(self._context, context)


_known: weakref.WeakKeyDictionary[object, dict[object, Parameters]] = weakref.WeakKeyDictionary()


def parameters_of(function: Callable[..., Any], name: str, fixed: Collection[str]) -> Parameters:
    """Made once for each definition, since a web application makes an assistant for each request."""
    inner, bound = function, 0
    if isinstance(function, functools.partial):
        inner, bound = function.func, len(function.args)
    if inspect.ismethod(inner):
        inner, bound = inner.__func__, bound + 1
    if not inspect.isfunction(inner):
        return Parameters(function, name, fixed)
    made, key = _known.setdefault(inner, {}), (name, bound, frozenset(fixed))
    if key not in made:
        made[key] = Parameters(function, name, fixed)
    return made[key]


def context_names(function: Callable[..., Any]) -> list[str]:
    """For a tool with a schema of its own, whose other annotations need not make sense."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A built-in may have no signature.
        return []
    return [parameter.name for parameter in parameters if _is_context(parameter.annotation)]


def _is_context(hint: Any) -> bool:
    if isinstance(hint, str):
        return bool(re.fullmatch(r"(?:\w+\.)*RunContext(?: \| None)?", hint))
    return RunContext in (hint, *typing.get_args(hint))


@functools.lru_cache(256)
def output_of(kind: Any) -> Output:
    return Output(kind)


def as_json(value: object) -> str:
    return pydantic_core.to_json(value, by_alias=True, inf_nan_mode="strings").decode()


def open_mappings(schema: Any, path: str = "") -> Iterator[str]:
    """The fields that may have any keys. In a strict mode, these can only come back empty."""
    if isinstance(schema, list):
        for option in schema:
            yield from open_mappings(option, path)
    elif isinstance(schema, Mapping):
        if schema.get("additionalProperties", False) is not False or "patternProperties" in schema:
            yield path or "the output itself"
        for name, part in [*schema.get("properties", {}).items(), *schema.get("$defs", {}).items()]:
            yield from open_mappings(part, f"{path}.{name}".lstrip("."))
        for key in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
            yield from open_mappings(schema.get(key), path)


def _problems(error: pydantic.ValidationError, *, for_model: bool = False) -> str:
    told = []
    for problem in error.errors(include_input=False)[:_PROBLEMS_NAMED]:
        # A validator is the application's code, and its exception's text is as private as a tool's.
        private = for_model and isinstance(problem.get("ctx", {}).get("error"), Exception)
        place = ".".join(map(str, problem["loc"])) or "all"
        told.append(f"{place}: {'The value was rejected' if private else problem['msg']}")
    return "; ".join(told)
