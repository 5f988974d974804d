"""The values that cross every layer."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from longrein._core.errors import LongreinError
from longrein._core.serialization import to_json

_Number = TypeVar("_Number", int, float)


class Event:
    """Something that happened. `type` is its dotted name; new kinds may be added in any release."""

    type: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        return {"type": self.type, **to_json(self)}


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A stable code for programs and a message for people."""

    code: str
    message: str


def reason_for(error: LongreinError) -> Reason:
    return Reason(code=error.code, message=str(error))


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What was spent. Input includes cached tokens. What is unknown is None, never 0."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        cost = _add(self.cost_usd, other.cost_usd)
        return Usage(
            input_tokens=_add(self.input_tokens, other.input_tokens),
            output_tokens=_add(self.output_tokens, other.output_tokens),
            cost_usd=cost and round(cost, 10),
        )

    def __sub__(self, earlier: "Usage") -> "Usage":
        """What was spent since an earlier reading of a running total."""
        return self + Usage(
            input_tokens=earlier.input_tokens and -earlier.input_tokens,
            output_tokens=earlier.output_tokens and -earlier.output_tokens,
            cost_usd=earlier.cost_usd and -earlier.cost_usd,
        )


def _add(first: _Number | None, second: _Number | None) -> _Number | None:
    if first is None:
        return second
    return first if second is None else first + second
