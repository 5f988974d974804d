"""Where longrein keeps what it stores."""

import contextlib
import os
import zlib
from pathlib import Path

from longrein._core.errors import UsageError

FORMAT = 2
"""Raised by a release that stores what earlier ones would misread. They then refuse the whole folder."""


def state_folder() -> Path:
    """The folder that `$LONGREIN_HOME` names. It may not exist yet."""
    return Path(os.environ.get("LONGREIN_HOME") or "~/.longrein").expanduser().absolute()


def prepare(state: Path) -> Path:
    """Create the state folder, private to the user, or say why it cannot be used."""
    try:
        if not state.is_dir():
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (found := _format_of(state)) > FORMAT:
            raise too_new(state)
        if found < FORMAT:
            _claim(state)
    except OSError as error:
        raise unusable(state, error.strerror or str(error)) from None
    if not os.access(state, os.W_OK | os.X_OK):
        raise unusable(state, "it is not writable")
    return state


def refuse_newer(state: Path) -> None:
    """For code that can do without a state folder, but must leave a newer one alone."""
    with contextlib.suppress(OSError):
        if _format_of(state) > FORMAT:
            raise too_new(state)


def _format_of(state: Path) -> int:
    try:
        return int((state / "format").read_bytes())
    except (FileNotFoundError, ValueError):  # Empty, too, while another process is writing it.
        return 0


def _claim(state: Path) -> None:
    # One that the user made for their config is ours too. One that holds anything else may be shared.
    if {file.name for file in state.iterdir()} <= {"config.toml", "service.env"}:
        with contextlib.suppress(PermissionError):
            state.chmod(0o700)
        (state / ".gitignore").write_text("*\n")  # A home folder can be a repository too.
    (state / "format").write_text(f"{FORMAT}\n")


def too_new(path: Path) -> UsageError:
    return UsageError(
        f"{path} was written by a newer longrein, and is left as it is.",
        "Upgrade longrein, or set LONGREIN_HOME to another folder.",
        code="state",
    )


def unusable(state: Path, why: str) -> UsageError:
    return UsageError(
        f"Cannot keep state in {state}: {why}.",
        "Free some space if its disk is full, or set LONGREIN_HOME to a folder that you can write to.",
        code="state",
    )


def folder_key(folder: Path) -> str:
    """A file name that stands for a folder's whole path, and that a person can recognise."""
    path = os.fsencode(folder)
    name = "".join(char for char in folder.name if char.isascii() and char.isalnum())
    return f"{name[:32]}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}"
