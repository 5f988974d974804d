"""The version of the files that hold a session. Each is JSON lines, and the first line has the `version`.

Adding a key or a kind of line needs no new version, as long as this one can do without it.
"""

import json
from pathlib import Path

from longrein._core.disk.state import too_new

VERSION = 1


def check_version(file: Path) -> None:
    """Refuse a newer longrein's file. One that is missing or damaged is for its reader to deal with."""
    try:
        with file.open("rb") as stream:
            header = json.loads(stream.readline())
    except (OSError, ValueError, RecursionError):
        return
    match header:
        case {"version": int(version)} if version > VERSION:
            raise too_new(file)
