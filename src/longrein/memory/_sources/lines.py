"""Reading a file of lines, however it was saved and however large it is."""

import codecs
import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longrein._core.text import decode
from longrein.memory._model.contract import Skipped

LINE_LIMIT = 4 * 1024 * 1024
_SALVAGE_TRIES = 200
_DECODER = json.JSONDecoder(strict=False)  # Lets a raw tab stand in a string.


def json_objects(
    file: Path, name: str, *, is_log: bool = False
) -> Iterator[tuple[int, dict[str, Any]] | Skipped]:
    """Each line's number and object, or why it has none. `name` is what the user knows the file by.

    A log is in UTF-8. Its writer may have died in a line and later gone on right behind it.
    """
    for number, line in _numbered_lines(file, is_log=is_log):
        if line is None:
            yield Skipped(reference=f"{name}:{number}", reason="the line is over 4 MB")
        elif text := line.strip("\ufeff\x00\x1a\x1e \t\n,"):  # Joined files have a mark in the middle.
            try:
                value = _DECODER.decode(text)
            except (ValueError, RecursionError):
                unfinished = not line.endswith("\n") and text.startswith("{")
                reason = "the line is unfinished" if unfinished else "the line is not JSON"
                yield Skipped(reference=f"{name}:{number}", reason=reason)
                if is_log and not unfinished and (last := _last_object(text)):
                    yield number, last
                continue
            if isinstance(value, dict):
                yield number, value
            else:
                yield Skipped(reference=f"{name}:{number}", reason="the line is not a JSON object")


def _numbered_lines(file: Path, *, is_log: bool) -> Iterator[tuple[int, str | None]]:
    """None stands for a line that is too long."""
    with file.open("rb") as raw:
        # Only a wide encoding holds for the whole file. Other files may have been joined from several.
        found = "utf-8" if is_log else json.detect_encoding(raw.peek(4))
        is_wide = found.startswith(("utf-16", "utf-32"))
        encoding, errors = (found, "replace") if is_wide else ("utf-8", "surrogateescape")
        with io.TextIOWrapper(raw, encoding, errors) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(LINE_LIMIT), ""), 1):
                if len(line) < LINE_LIMIT or line.endswith("\n"):
                    yield number, line if line.isascii() or is_wide else _mended(line)
                    continue
                while (rest := stream.readline(LINE_LIMIT)) and not rest.endswith("\n"):
                    pass
                yield number, None


def _last_object(text: str) -> dict[str, Any] | None:
    for start in itertools.islice(re.finditer(r'\{"', text), 1, _SALVAGE_TRIES):
        with contextlib.suppress(ValueError, RecursionError):
            value, end = _DECODER.raw_decode(text, start.start())
            if end == len(text):
                return dict(value)
    return None


def _mended(line: str) -> str:
    """A line with some good UTF-8 is damaged; one with none was saved as Windows-1252."""
    data = line.encode(errors="surrogateescape")
    damaged = any(char > "\x7f" and not "\udc80" <= char <= "\udcff" for char in line)
    return data.decode(errors="replace") if damaged else decode(data.removeprefix(codecs.BOM_UTF16_LE))
