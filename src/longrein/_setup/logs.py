"""Reading the daemon's log, which rotates."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from longrein._core.secrets.redaction import redact
from longrein._core.text import printable

_LINES = 50
_TAIL = 256 * 1024
_POLL = 0.2


def note_failure(file: Path, text: str) -> None:
    """For what ends the service, which has no terminal to say it at."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with file.open("a", encoding="utf-8") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} ERROR {redact(printable(text))}\n")


def read_log(file: Path, *, follow: bool) -> Iterator[str]:
    """The last lines, and then those to come."""
    recent: list[bytes] = []
    with contextlib.suppress(FileNotFoundError), file.with_name(f"{file.name}.1").open("rb") as older:
        recent += _tail(older)
    is_first = True
    while True:
        with contextlib.ExitStack() as stack:
            try:
                log = stack.enter_context(file.open("rb"))
            except FileNotFoundError:
                log = None
            if is_first:
                recent += _tail(log) if log else ()
                yield from map(_text, recent[-_LINES:])
                is_first = False
            if not follow:
                return
            if log:
                yield from _until_rotated(file, log)
            else:
                time.sleep(_POLL)


def _tail(log: BinaryIO) -> list[bytes]:
    start = log.seek(max(os.fstat(log.fileno()).st_size - _TAIL, 0))
    return log.readlines()[1 if start else 0 :]


def _until_rotated(file: Path, log: BinaryIO) -> Iterator[str]:
    is_current = True
    while is_current:
        time.sleep(_POLL)
        try:
            now = file.stat()
            is_current = os.path.samestat(now, os.fstat(log.fileno())) and now.st_size >= log.tell()
        except FileNotFoundError:
            is_current = False
        yield from map(_text, log.readlines())  # After looking, so that its last lines are not missed.


def _text(line: bytes) -> str:
    return printable(line.decode(errors="replace"))
