"""A project's files as they were before the change, so that a change cannot drop its own check."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from longrein._core.settings_reader import settings_text
from longrein._git.trees import SUBMODULE, Change, Trees
from longrein.verify._model.routine import UnreadableError

_T = TypeVar("_T")
_LARGEST = 1024 * 1024


class BaseFiles:
    def __init__(
        self, root: Path, files: Collection[str], changes: Sequence[Change] = (), trees: Trees | None = None
    ) -> None:
        self._root = root
        self._trees = trees
        self._old = {c.path: c.old for c in changes if c.old and c.old.mode != SUBMODULE}
        self.paths = {*files, *self._old} - {change.path for change in changes if not change.old}
        self._loaded: dict[str, bytes] = {}
        self._missed: set[str] = set()

    async def read_by(self, reader: Callable[["BaseFiles"], _T]) -> _T:
        """It runs again if it asked for a changed file, which git had yet to be asked for."""
        while True:
            result = reader(self)
            if not (self._missed and self._trees):
                return result
            while self._missed:
                path = self._missed.pop()
                self._loaded[path] = await self._trees.read(self._old[path])

    def text(self, path: str) -> str:
        if len(data := self._data(path)) > _LARGEST:
            raise UnreadableError(path, "it is over 1 MB")
        return settings_text(data)

    def _data(self, path: str) -> bytes:
        if path in self._loaded:
            return self._loaded[path]
        if path in self._old:
            self._missed.add(path)
        elif path in self.paths and (self._root / path).is_file():
            with contextlib.suppress(OSError), (self._root / path).open("rb") as stream:
                return stream.read(_LARGEST + 1)
        return b""
