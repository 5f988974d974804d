"""A conversation's messages. They are checked when made, and survive a round trip through JSON."""

import base64
import binascii
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from longrein._core.text import well_formed
from longrein.ai._model.errors import InvalidRequestError

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Text:
    """Words in a message."""

    type: ClassVar[str] = "text"
    text: str
    details: Json = field(default_factory=dict, repr=False, kw_only=True)
    """Here and in the other parts: what the provider wants back in later requests."""

    def __post_init__(self) -> None:
        _make_sendable(self, "text")


@dataclass(frozen=True, init=False)
class File:
    """An attachment, from bytes, base64 text or a URL."""

    type: ClassVar[str] = "file"
    media_type: str
    data: bytes | None = field(repr=False)
    url: str | None = field(repr=False)
    filename: str | None

    def __init__(
        self,
        media_type: str,
        *,
        data: bytes | str | None = None,
        url: str | None = None,
        filename: str | None = None,
    ) -> None:
        kind = media_type.partition(";")[0].strip().lower() if isinstance(media_type, str) else ""
        if not re.fullmatch(r"[\w.+-]{1,100}/[\w.+-]{1,100}", kind):
            raise InvalidRequestError("A file's media_type is not one.", "Write it like image/png.")
        if (data is None) == (url is None):
            raise InvalidRequestError("A file needs either data or a url.", "Give exactly one.")
        if url is not None and not (isinstance(url, str) and re.fullmatch(r"(?i)https?://[^\s/?#]+\S*", url)):
            raise InvalidRequestError(
                "A file's url is not an absolute HTTP(S) URL.", "Pass a local file as data."
            )
        if filename is not None and not (isinstance(filename, str) and filename.strip()):
            raise InvalidRequestError("A file's filename is blank.", "Leave it out.")
        content = None if data is None else _content(data)
        for name, value in (("media_type", kind), ("data", content), ("url", url), ("filename", filename)):
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Reasoning:
    """The model's thinking, kept so that it can be sent back."""

    type: ClassVar[str] = "reasoning"
    text: str
    details: Json = field(default_factory=dict, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        _make_sendable(self, "text")


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """The model's request to run a tool."""

    type: ClassVar[str] = "tool_call"
    id: str
    name: str
    arguments: Json | str
    """A provider may hand over the model's JSON text. In a reply or a stored turn it is always a mapping."""
    details: Json = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """What a tool call gave, as the model gets it."""

    type: ClassVar[str] = "tool_result"
    call_id: str
    name: str
    content: str
    is_error: bool = False

    def __post_init__(self) -> None:
        _make_sendable(self, "content")


Part = Text | File | Reasoning | ToolCall | ToolResult
Prompt = str | File | Sequence[str | Text | File]

_PARTS: Mapping[str, tuple[type[Part], ...]] = {
    "user": (Text, File),
    "assistant": (Text, Reasoning, ToolCall),
    "tool": (ToolResult,),
}


@dataclass(frozen=True)
class Message:
    """What the user, the model or the tools said at one point of a conversation."""

    role: Literal["user", "assistant", "tool"]
    parts: Sequence[Part]
    details: Json = field(default_factory=dict, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(self.parts))
        if self.role not in _PARTS:
            raise InvalidRequestError(f"No role is called {self.role!r}.", "Choose user, assistant or tool.")
        for part in self.parts:
            if not isinstance(part, _PARTS[self.role]):
                allowed = " and ".join(kind.__name__ for kind in _PARTS[self.role])
                raise InvalidRequestError(
                    f"A {self.role} message holds a {type(part).__name__}.", f"It takes {allowed}."
                )
        blank = any(isinstance(part, Text) and not part.text.strip() for part in self.parts)
        if self.role == "user" and (blank or not self.parts):
            raise InvalidRequestError("The prompt, or a part of it, is blank.", "Give text or a file.")

    @classmethod
    def user(cls, prompt: Prompt) -> Self:
        parts: Sequence[Any] = prompt if isinstance(prompt, list | tuple) else [prompt]
        return cls("user", [Text(part) if isinstance(part, str) else part for part in parts])

    @classmethod
    def assistant(cls, text: str) -> Self:
        return cls("assistant", [Text(text)])

    @property
    def text(self) -> str:
        between = "\n" if self.role == "user" else ""
        return between.join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, which this and every later version can read with `from_dict`."""
        return {"role": self.role, "parts": [*map(_part_to_dict, self.parts)], "details": dict(self.details)}

    @classmethod
    def from_dict(cls, value: Json) -> Self:
        try:
            kinds = {kind.type: kind for kind in _PARTS[value["role"]]}
            parts = [
                kinds[part["type"]](**{name: item for name, item in part.items() if name != "type"})
                for part in value["parts"]
            ]
        except (KeyError, TypeError, AttributeError) as error:
            remedy = "Give what `to_dict` made. If a newer longrein made it, upgrade."
            raise InvalidRequestError("That is not a message.", remedy) from error
        return cls(value["role"], parts, details=value.get("details", {}))


def mended(history: Sequence[Message]) -> Iterator[Message]:
    """Each call with exactly one result, straight after it, and no reasoning that led to nothing.

    Servers reject either fault for good.
    """
    for index, message in enumerate(history):
        if message.role == "tool" or all(isinstance(part, Reasoning) for part in message.parts):
            continue
        yield message
        if calls := message.tool_calls:
            results: dict[str, ToolResult] = {}
            for later in history[index + 1 :]:
                if later.role == "assistant":
                    break
                results |= {part.call_id: part for part in later.parts if isinstance(part, ToolResult)}
            yield Message("tool", [results.get(call.id) or _interrupted(call) for call in calls])


def _make_sendable(part: Part, name: str) -> None:
    """Half a character cannot be encoded, and once stored would fail every later request."""
    if not isinstance(text := getattr(part, name), str):
        raise InvalidRequestError(f"A message's {name} is a {type(text).__name__}.", "Give text.")
    if not text.isascii():
        object.__setattr__(part, name, well_formed(text))


def _interrupted(call: ToolCall) -> ToolResult:
    content = '{"error": "The call was interrupted, and has no result."}'
    return ToolResult(call_id=call.id, name=call.name, content=content, is_error=True)


def _content(data: bytes | str) -> bytes:
    try:
        content = base64.b64decode("".join(data.split()), validate=True) if isinstance(data, str) else data
    except (binascii.Error, ValueError):
        raise InvalidRequestError(
            "A file's data is text, but not base64.", "Give the file's bytes."
        ) from None
    if not isinstance(content, bytes | bytearray | memoryview) or not content:
        raise InvalidRequestError("A file's data is empty, or not bytes.", "Give the file's bytes.")
    return bytes(content)


def _part_to_dict(part: Part) -> dict[str, Any]:
    values = {entry.name: getattr(part, entry.name) for entry in dataclasses.fields(part)}
    if isinstance(part, File) and part.data:
        values["data"] = base64.b64encode(part.data).decode()
    return {"type": part.type, **{k: dict(v) if isinstance(v, Mapping) else v for k, v in values.items()}}
