"""The edits that an agent reports in one turn, and what someone else had saved in those files first."""

import time
from dataclasses import dataclass
from pathlib import Path

from longrein._core.disk.stamps import Stamp, stamp_of
from longrein.agents._internal import EditBegins


@dataclass(frozen=True, kw_only=True)
class Found:
    """A file as an edit found it, which was not as the agent had left it."""

    edit: EditBegins
    is_the_users: bool
    """For certain, and with nothing of the agent's in it."""


class Edits:
    def __init__(self, root: Path) -> None:
        self.stamps: dict[str, Stamp] = {}
        """Each file as the agent's last edit left it."""
        self.found: dict[str, list[Found]] = {}
        self.found_ns: dict[str, int] = {}
        """When each was last touched by something else."""
        self._root = root
        self._began_ns = time.time_ns()
        self._under_way: set[str] = set()

    def begins(self, edit: EditBegins, *, after_a_command: bool) -> None:
        path = edit.path
        if path in self._under_way:
            return
        self._under_way.add(path)
        is_first = path not in self.stamps
        if is_first or edit.stamp != self.stamps[path]:
            self.found_ns[path] = edit.touched_ns or 0
        if (edit.touched_ns or 0) >= self._began_ns if is_first else edit.stamp != self.stamps[path]:
            is_the_users = is_first and edit.is_held_back and not after_a_command
            self.found.setdefault(path, []).append(Found(edit=edit, is_the_users=is_the_users))

    def ended(self, path: str) -> None:
        self._under_way.discard(path)
        self.stamps[path] = stamp_of(self._root / path)
        last = found[-1].edit if (found := self.found.get(path, [])) else None
        if last and not last.is_held_back and (last.stamp == self.stamps[path] or not last.content):
            found.pop()  # We looked too late, and saw this very edit.

    def failed(self) -> None:
        self._under_way.clear()

    def explain(self, path: str) -> bool:
        """Whether the file is as the agent's last edit left it."""
        return path in self.stamps and self.stamps[path] == stamp_of(self._root / path)
