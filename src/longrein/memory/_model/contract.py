"""What a source of memory is, and what it hands over."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

Privacy = Literal["public", "project", "private", "sensitive"]
Mode = Literal["snapshot", "incremental"]
CursorKind = Literal["none", "timestamp", "event-id", "content-version"]
Transformation = Literal["none", "redaction", "normalization", "truncation", "evidence-linking"]


@dataclass(frozen=True, kw_only=True)
class Definition:
    """What a source declares about itself."""

    id: str
    label: str
    description: str
    privacy: Privacy
    """The most delicate data that it can read."""
    modes: Sequence[Mode]
    cursor: CursorKind
    metadata: Mapping[str, str]
    """Each key that an item's metadata may have, and what it means."""
    transformations: Mapping[Transformation, str]
    """Each thing that is done to the data, and how."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """Where a person can check an item: a `commit` and its hash, a `file` and its path, and so on."""

    kind: str
    reference: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Item:
    """One thing to remember, as its source hands it over."""

    id: str
    """The same on every import, and unique in its source."""
    kind: str
    text: str
    evidence: Sequence[Evidence]
    title: str = ""
    cursor: str = ""
    """Its place in the source. Within an import these never descend, compared as text."""
    thread: str | None = None
    """Items of one thread are a conversation, in the order in which they first came."""
    occurred_at: str | None = None
    """ISO 8601, such as 2026-03-01T12:00:00Z."""
    files: Sequence[str] = ()
    """The project's files that it is about."""
    metadata: Mapping[str, str | int | float | bool | None] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """Something that was left out, and why."""

    reference: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Page:
    """A part of an import, which is stored whole or not at all."""

    items: Sequence[Item] = ()
    skipped: Sequence[Skipped] = ()
    withdrawn: Sequence[str] = ()
    """The ids of items that no longer exist."""
    cursor: str | None = None
    """Where an incremental import goes on if this is the last page stored. None keeps the last one."""


class Stored(Protocol):
    """What memory has from a source."""

    def ids(self, prefix: str = "") -> Collection[str]:
        """Those that start with the prefix."""

    def holds(self, item: Item) -> bool:
        """Whether this item is there just as it is."""

    def metadata(self, item_id: str, /) -> Mapping[str, object] | None:
        """None if there is no such item."""


@dataclass(frozen=True, kw_only=True)
class PageRequest:
    """What a source is asked for: in a snapshot every item, else those that are new or changed."""

    project: Path
    mode: Mode
    cursor: str | None
    """That of the last page stored; None at first, and in a snapshot."""
    limit: int
    """The most items for one page."""
    stored: Stored
    """Empty in a snapshot."""
    files: Callable[[], Awaitable[Sequence[str]]]
    """The project's files that git does not ignore, sorted. Sensitive ones are among them."""


class Source(Protocol):
    """Fills the memory. `read` is an async generator of pages."""

    @property
    def definition(self) -> Definition: ...

    def read(self, request: PageRequest, /) -> AsyncIterator[Page]: ...
