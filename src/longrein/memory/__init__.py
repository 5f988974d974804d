"""One memory for each project, which every agent shares, and the contract of the sources that fill it."""

from longrein._core.imports.lazy import exports_of

TYPE_CHECKING = False  # Not imported: a task loads only the parts that it needs.
if TYPE_CHECKING:
    from longrein.memory._memory import Memory
    from longrein.memory._model.contract import (
        Definition,
        Evidence,
        Item,
        Page,
        PageRequest,
        Skipped,
        Source,
        Stored,
    )
    from longrein.memory._model.privacy import is_sensitive, sanitize
    from longrein.memory._search.engine import Hit
    from longrein.memory._store.sync import Synced

__all__ = [
    "Definition",
    "Evidence",
    "Hit",
    "Item",
    "Memory",
    "Page",
    "PageRequest",
    "Skipped",
    "Source",
    "Stored",
    "Synced",
    "is_sensitive",
    "sanitize",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports_of(__name__, __all__)
