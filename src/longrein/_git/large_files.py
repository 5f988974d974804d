"""Untracked files that are too large to read for every task. They are held open instead."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from longrein._core.disk.stamps import Stamp, stamp_of
from longrein._git.trees import Entry, Trees

LARGE = 8 * 1024 * 1024
_MOST_HELD = 64  # macOS gives a process 256 descriptors.


def is_large(file: Path) -> bool:
    stamp = stamp_of(file)
    return stamp is not None and stamp[1] > LARGE and file.is_file()


class LargeFiles(contextlib.ExitStack):
    """An open file outlasts its deletion and its replacement, though not a write into it."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self.held: dict[str, tuple[BinaryIO, Stamp]] = {}

    def hold(self, paths: Iterable[str]) -> None:
        for path in sorted(path for path in paths if is_large(self._root / path))[:_MOST_HELD]:
            with contextlib.suppress(OSError):
                stream = self.enter_context((self._root / path).open("rb"))
                self.held[path] = stream, stamp_of(stream.fileno())

    def changed(self) -> list[str]:
        return [path for path, (_, stamp) in self.held.items() if stamp_of(self._root / path) != stamp]

    async def rescue(self, path: str, trees: Trees) -> Entry | None:
        """Store the file as it was, and hold it no longer. None if it was written into."""
        stream, stamp = self.held[path]
        if stamp_of(stream.fileno()) != stamp:
            return None
        with tempfile.NamedTemporaryFile(dir=trees.objects) as copy:
            stream.seek(0)
            shutil.copyfileobj(stream, copy)
            copy.flush()
            words = ("-c", "core.looseCompression=0", "hash-object", "-w", "--no-filters", copy.name)
            object_id = await trees.repository.text(*words)
        del self.held[path]
        is_executable = os.fstat(stream.fileno()).st_mode & 0o100
        return Entry("100755" if is_executable else "100644", object_id)
