"""To keep a missing path from being written, the sandbox creates it, empty, for as long as a command runs.

A command that is killed leaves these behind.
"""

import contextlib
import os
from pathlib import Path

from longrein.agents._policy import PROTECTED


class Placeholders:
    def __init__(self, project: Path) -> None:
        self._candidates = [project / name for name in (*PROTECTED, ".aws")]
        self._missing: list[Path] = []

    def note_missing(self) -> None:
        self._missing = [path for path in self._candidates if not os.path.lexists(path)]

    def remove(self) -> None:
        for path in self._missing:
            with contextlib.suppress(OSError):
                status = path.lstat()
                if path.is_dir():
                    path.rmdir()
                elif not status.st_size and not status.st_mode & 0o222:  # Read-only, unlike a user's.
                    path.unlink()
