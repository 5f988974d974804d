"""To keep a missing path from being written, the sandbox creates it, empty, for as long as a command runs.

A command that is killed leaves these behind.
"""

import contextlib
import stat
from pathlib import Path

from longrein._core.protected import PROTECTED

GUARDED = (*PROTECTED, ".env.local")


def remove_placeholders(project: Path) -> None:
    """They are told by their shape: an empty folder, or an empty file that nobody may write to."""
    for path in (project / name for name in (*GUARDED, ".aws")):
        with contextlib.suppress(OSError):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                path.rmdir()
            elif not status.st_size and not status.st_mode & 0o222:
                path.unlink()
