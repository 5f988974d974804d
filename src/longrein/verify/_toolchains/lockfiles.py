"""Lockfiles that a build tool writes unasked."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def leaving_none(lockfile: Path) -> Iterator[None]:
    """Unless there was one. A new one would count as part of the next change."""
    had_one = os.path.lexists(lockfile)
    try:
        yield
    finally:
        if not had_one:
            with contextlib.suppress(OSError):
                lockfile.unlink()
