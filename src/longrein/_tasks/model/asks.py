"""What a queued task wants from a person."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Ask:
    kind: Literal["approval", "question"]
    text: str
    detail: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    outcome: Literal["allowed", "refused", "answered", "timeout", "withdrawn"]
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class Asked:
    id: str
    job: str
    ask: Ask
    answer: Answer | None
