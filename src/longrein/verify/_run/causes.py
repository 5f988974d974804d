"""Where, in all that a failure printed, its cause stands."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from longrein._core.text import decode, one_line, shorten
from longrein.verify._model.contract import Workspace
from longrein.verify._model.results import Failure
from longrein.verify._project import layout
from longrein.verify._toolchains.registry import known

MESSAGE_LIMIT = 4000
_ANY_ERROR = r"(?i)^.*(?<![\w./-])(?:\w*error|fatal|fail(?:ed|ure)?|not ok|\w*exception)(?![\w./-])"


def from_the_cause(text: str, source: str = "") -> str:
    """What led up to the cause follows it, unless that is only a place and its line of `source`."""
    at = _start_of_cause(text := text.strip("\n")) or 0
    if not (lead := text[:at].strip()) or (source and lead.partition("\n")[2].strip() == source):
        return shorten(text[at:].strip(), MESSAGE_LIMIT, start=0.75)
    cause, before = shorten(text[at:].strip(), MESSAGE_LIMIT * 3 // 4, start=0.75), text[:at].rstrip()
    return f"{cause}\n\nEarlier output:\n{shorten(before, MESSAGE_LIMIT // 4)}"


def cause_of(output: str) -> str:
    at = _start_of_cause(output)
    return one_line(output[-300:] if at is None else output[at:], 300)


def shortened(text: str) -> str:
    """To the limit, and never without its cause."""
    if len(text) <= MESSAGE_LIMIT:
        return text
    at = _start_of_cause(text) or 0
    before = shorten(text[:at], MESSAGE_LIMIT // 4)
    return before + shorten(text[at:], MESSAGE_LIMIT - len(before), start=0.5)


def explained(failure: Failure, workspace: Workspace) -> Failure:
    """With the line of its test that failed, and then the cause."""
    if not (place := _place(failure, workspace.files)):
        return replace(failure, message=from_the_cause(failure.message))
    (path, line), file = place, workspace.root / place[0]
    source = "".join(decode(file.read_bytes()).split("\n")[line - 1 : line]) if file.is_file() else ""
    message = from_the_cause(failure.message, source.strip() if failure.test else "")
    message = f"{path}:{line}: {one_line(source)}\n{message}" if failure.test else message
    return replace(failure, line=line if failure.file else None, message=message)


def _place(failure: Failure, files: Collection[str]) -> tuple[str, int] | None:
    """The first mention of its file. If its runner knows of no files, that of any of the project's."""
    for found in re.finditer(r"(?<![\w@+./-])([\w@+./-]+)(?:\", line |:\[?|\()(\d{1,9})", failure.message):
        named = found[1].lstrip("/").removeprefix("./")
        paths = [named, layout.join(failure.module.partition(":")[2], named)]
        if failure.file:
            paths = [failure.file] * (Path(named).name == Path(failure.file).name)
        if path := next(filter(files.__contains__, paths), None):
            return path, int(found[2])
    return None


def _start_of_cause(text: str) -> int | None:
    own = [found.start() for pattern in known().causes if (found := re.search(pattern, text, re.MULTILINE))]
    if own:
        return min(own)
    return found.start() if (found := re.search(_ANY_ERROR, text, re.MULTILINE)) else None
