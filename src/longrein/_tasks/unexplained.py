"""What `undo` does with files that may be the user's work, where nobody can be asked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from longrein._core.errors import UsageError
from longrein._core.text import listing

if TYPE_CHECKING:
    from longrein._git.trees import Change
    from longrein._tasks.tree.changes import Include


def decided(choice: str | None, remedy: str) -> "Include":
    """With neither "restore" nor "keep", the first such file stops the undo."""

    async def include(change: "Change", all_asked: Sequence[str]) -> bool:
        if choice in ("restore", "keep"):
            return choice == "restore"
        cause = f"Nothing was undone: {listing(all_asked)} changed during the task, by a command or by you."
        raise UsageError(cause, remedy, code="unexplained")

    return include
