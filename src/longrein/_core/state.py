"""Where longrein keeps what it stores."""

import os
import zlib
from pathlib import Path

from longrein._core.errors import UsageError


def state_folder() -> Path:
    """The folder that `$LONGREIN_HOME` names. It may not exist yet."""
    return Path(os.environ.get("LONGREIN_HOME") or "~/.longrein").expanduser().absolute()


def prepare(state: Path) -> Path:
    """Create the state folder, private to the user, or say why it cannot be used."""
    try:
        if not state.is_dir():
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            (state / ".gitignore").write_text("*\n")  # A home folder can be a repository too.
    except OSError as error:
        raise unusable(state, error.strerror or str(error)) from None
    if not os.access(state, os.W_OK | os.X_OK):
        raise unusable(state, "it is not writable")
    return state


def unusable(state: Path, why: str) -> UsageError:
    return UsageError(
        f"Cannot keep state in {state}: {why}.",
        "Set LONGREIN_HOME to a folder that you can write to.",
        code="state",
    )


def folder_key(folder: Path) -> str:
    """A file name that stands for a folder's whole path, and that a person can recognise."""
    path = os.fsencode(folder)
    name = "".join(char for char in folder.name if char.isascii() and char.isalnum())
    return f"{name[:32]}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}"
