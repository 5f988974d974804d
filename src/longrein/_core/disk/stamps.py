"""Telling that a file was written, without reading it."""

import os
from pathlib import Path

Stamp = tuple[int, int] | None
"""When it was modified, in nanoseconds, and its size. None for a file that is not there."""


def stamp_of(file: Path | int) -> Stamp:
    try:
        status = os.fstat(file) if isinstance(file, int) else file.lstat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def touched_at(file: Path) -> int | None:
    """When it was last written, moved or given another mode. No program can set this back."""
    try:
        return file.lstat().st_ctime_ns
    except (OSError, ValueError):
        return None
