"""Reading the report files that test runners write. A broken or oversized one is no evidence."""

import contextlib
import json
import os
import tempfile
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from longrein._core.tables import table
from longrein._core.text import one_line, printable
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Outcome
from longrein.verify._run.causes import shortened

REPORT_LIMIT = 64 * 1024 * 1024
_LINES_KEPT = 150
_LINE_LIMIT = 1024 * 1024


class OutputEnds:
    """The first lines of one test's output, where a crash says why, and the last."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._last = deque[str](maxlen=_LINES_KEPT)

    def append(self, line: str) -> None:
        (self._first if len(self._first) < _LINES_KEPT else self._last).append(line)

    def __iter__(self) -> Iterator[str]:
        return chain(self._first, self._last)


def new_report(workspace: Workspace, name: str) -> Path:
    return Path(tempfile.mkdtemp(dir=workspace.scratch), name)


def read_log(log: Path) -> str:
    """Up to the limit."""
    if not log.is_file():
        return ""
    with log.open("rb") as stream:
        return printable(stream.read(REPORT_LIMIT).decode(errors="replace"))


def read_json(report: Path) -> object:
    try:
        if report.stat().st_size > REPORT_LIMIT:
            return None
        return json.loads(report.read_bytes().decode(errors="replace"))
    except (OSError, ValueError, RecursionError):
        return None


def parse_yaml(text: str) -> object:
    """Safely, into nothing but lists, tables and strings: `on` and `1.10` stay text. Raises `ValueError`."""
    import yaml

    try:
        return yaml.load(text.replace("\t", " "), yaml.BaseLoader)  # It refuses tabs that YAML allows.
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(one_line(str(error).replace('in "<unicode string>", ', "at "), 300)) from None


def record_in(line: str) -> dict[str, Any]:
    """Empty unless the line is a JSON object."""
    with contextlib.suppress(ValueError, RecursionError):
        return table(json.loads(line))
    return {}


def read_json_lines(report: Path) -> Iterator[dict[str, Any]]:
    """A line that cannot be read comes as `{"broken": True}`: it may have held a failure."""
    if not report.is_file():
        return
    with report.open("rb") as stream:
        while line := stream.readline(_LINE_LIMIT):
            try:
                record = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                record = None
            yield record if isinstance(record, dict) else {"broken": True}


def failure_in_record(line: str, workspace: Workspace) -> Case | None:
    """For the reports that our own reporters append to."""
    record = record_in(line) if '"failed"' in line else {}
    if record.get("outcome") != "failed":
        return None
    return case(workspace, name=record.get("test"), file=record.get("file"), outcome="failed")


def case(
    workspace: Workspace,
    *,
    name: object,
    file: object,
    outcome: Outcome,
    message: object = "",
    module: str | None = None,
    fatal: bool = False,
) -> Case:
    """With paths made relative, so that a test has the same name in the tree and in a copy of it."""
    top = f"{workspace.root}{os.sep}"
    return Case(
        name=None if name is None else printable(str(name)).replace(top, ""),
        module=module,
        fatal=fatal,
        file=str(file).removeprefix(top) if file else None,
        outcome=outcome,
        message=shortened(printable(str(message or "")).replace(top, "")),
    )
