"""Seeing which files this process opens. What a child process opens is not seen."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_watchers: list[set[str]] = []


@contextlib.contextmanager
def opened_files() -> Iterator[set[Path]]:
    """Filled when the block ends, with links followed and without the modules that were imported."""
    _install()
    names: set[str] = set()
    files: set[Path] = set()
    _watchers.append(names)
    try:
        yield files
    finally:
        _watchers.pop()
        files.update(Path(name).resolve() for name in names)


@functools.cache
def _install() -> None:
    sys.addaudithook(_audit)  # For good: a hook cannot be removed.


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
        return
    if not sys._getframe(1).f_code.co_filename.startswith("<frozen "):
        name = os.fsdecode(arguments[0])
        _watchers[-1].add(name[5:].partition("?")[0] if name.startswith("file:") else name)
