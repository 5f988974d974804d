"""What a running task notes beside its snapshots, in case it never gets to record its end."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.disk.stamps import Stamp, stamp_of


@dataclass(frozen=True, kw_only=True)
class JournalNotes:
    modes: dict[str, int] = field(default_factory=dict)
    edits: dict[str, Stamp] = field(default_factory=dict)
    """Each file as the agent's last edit left it."""
    shared: set[str] = field(default_factory=set)
    """Those of them that someone else wrote to as well."""
    last_alive_ns: int | None = None

    def explained(self, root: Path) -> set[str]:
        """The files that only the agent's edits changed."""
        return {path for path, stamp in self.edits.items() if stamp == stamp_of(root / path)} - self.shared


class Journal:
    """A file of JSON lines. A line that a full disk refuses only makes `undo` ask more."""

    def __init__(self, snapshots: Path) -> None:
        self._file = snapshots / "journal"

    def note_modes(self, modes: Mapping[str, int]) -> None:
        self._add({"modes": modes})

    def note_edit(self, path: str, stamp: Stamp, *, shared: bool) -> None:
        self._add({"path": path, "stamp": stamp, "shared": shared})

    def note_alive(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._file)

    def read(self) -> JournalNotes:
        if (stamp := stamp_of(self._file)) is None:
            return JournalNotes()
        notes = JournalNotes(last_alive_ns=stamp[0])
        for line in self._file.read_bytes().splitlines():
            with contextlib.suppress(ValueError):  # Torn by the kill.
                match json.loads(line):
                    case {"modes": modes}:
                        notes.modes.update(modes | notes.modes)
                    case {"path": path, "stamp": edit, "shared": shared}:
                        notes.edits[path] = edit and (edit[0], edit[1])
                        notes.shared.update([path] * shared)
        return notes

    def delete(self) -> None:
        self._file.unlink(missing_ok=True)

    def _add(self, line: Mapping[str, object]) -> None:
        with contextlib.suppress(OSError), self._file.open("a") as stream:
            stream.write(f"\n{json.dumps(line)}")
