"""Reading the reports of node:test, jest, vitest, mocha and bun."""

import re
from pathlib import Path
from typing import NamedTuple

from longrein._core.tables import table, tables
from longrein._core.values import Reason
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._model.results import TestCounts
from longrein.verify._project import layout
from longrein.verify._toolchains.reports import tap
from longrein.verify._toolchains.reports.junit import read_junit
from longrein.verify._toolchains.reports.report_files import (
    case,
    failure_in_record,
    read_json,
    read_json_lines,
)

_MOCHA_HOOK = r'"(?:before all|before each|after each)" hook'
_SUMMARY_LINES = (
    r"^ *Tests:? +(\d+ (?:passed|failed|skipped|todo).*)$",  # jest and vitest
    r"^ +(\d+ (?:passing|failing|pending))\b",  # mocha
    r"^[#\u2139] ((?:pass|fail|cancelled|skipped) \d+)$",  # node:test
    r"^ (\d+ (?:pass|fail|skip|todo))$",  # bun
)


class _Exit(NamedTuple):
    """A test file's process ended with 0, by a call of process.exit."""

    file: str
    by: str
    loading: bool


def read_node(report: Path, workspace: Workspace) -> Results | None:
    cases, unfinished = [], 0
    exits: list[_Exit] = []
    whole: list[object] = []
    for record in read_json_lines(report):
        match record:
            case {"test": str(name), "outcome": "passed" | "failed" | "skipped" as outcome}:
                file, message = record.get("file"), record.get("message")
                fatal = bool(record.get("group"))
                cases.append(
                    case(workspace, name=name, file=file, outcome=outcome, message=message, fatal=fatal)
                )
            case {"exited": str(file), "by": str(by), "loading": bool(loading)}:
                exits.append(_Exit(file, by, loading))
            case {"finished": True, "whole": list(files)}:
                unfinished -= 1
                whole += files
            case _:
                unfinished += 1  # The start of a run, or a broken line.
    doubt = (
        Reason(code="no-tests", message="node --test ended before its report did.") if unfinished else None
    )
    results = Results.of(cases, doubt)
    for early in exits:
        results += _after(early, early.file in whole, workspace)
    return results if report.exists() else None


def _after(early: _Exit, all_reported: bool, workspace: Workspace) -> Results:
    """A test file may end itself: as a way to skip, as a plain script does, or once its tests are done."""
    file, by = (
        workspace.from_top(early.file),
        workspace.from_top(early.by) if early.by.startswith("/") else "",
    )
    if by in ("", file) or layout.in_test_folder(by):
        if all_reported or not workspace.file_has(file, rb"node:test"):
            return Results.of([])
        if early.loading:
            return Results.of([Case(name=file, file=file, outcome="skipped")])
    elif all_reported and not early.loading:
        return Results.of([])
    message = f"A process.exit in {by or file} ended {file} before its tests were done."
    return Results.of([], Reason(code="no-tests", message=message))


def read_jest(report: Path, workspace: Workspace) -> Results | None:
    """vitest writes the same format."""
    document = table(read_json(report))
    cases: list[Case] = []
    for suite in tables(document.get("testResults")):
        file, before = suite.get("name"), len(cases)
        for test in tables(suite.get("assertionResults")):
            status, messages = test.get("status"), test.get("failureMessages")
            outcome: Outcome = (
                "passed" if status == "passed" else "failed" if status == "failed" else "skipped"
            )
            message = "\n".join(map(str, messages)) if isinstance(messages, list) else ""
            name = str(test.get("fullName")).strip()
            cases.append(case(workspace, name=name, file=file, outcome=outcome, message=_own_frames(message)))
        if suite.get("status") == "failed" and all(found.outcome != "failed" for found in cases[before:]):
            cases.append(
                case(workspace, name=file, file=file, outcome="failed", message=suite.get("message"))
            )
    return Results.of(cases) if "testResults" in document else None


def read_mocha(report: Path, workspace: Workspace) -> Results | None:
    document = table(read_json(report.with_suffix(".json")))
    groups: dict[str, Outcome] = {"passes": "passed", "failures": "failed", "pending": "skipped"}
    cases = [
        case(
            workspace,
            name=test.get("fullTitle"),
            file=test.get("file"),
            outcome=outcome,
            message=_own_frames(str(table(test, "err").get("stack", ""))),
            fatal=bool(re.search(_MOCHA_HOOK, str(test.get("fullTitle")))),
        )
        for key, outcome in groups.items()
        for test in tables(document.get(key))
    ]
    return Results.of(cases) if "stats" in document else None


def read_bun(report: Path, workspace: Workspace) -> Results | None:
    return read_junit([report] if report.exists() else [], workspace)


def read_summary(output: str) -> Results | None:
    """The totals that a runner printed, for scripts that we cannot give a report file to."""
    lines = [line for pattern in _SUMMARY_LINES for line in re.findall(pattern, output, re.MULTILINE)]

    def total(words: str) -> int:
        counted = rf"(\d{{1,12}}) (?:{words})|^(?:{words})\w* (\d{{1,12}})"
        return sum(int(before or after) for line in lines for before, after in re.findall(counted, line))

    counts = TestCounts(
        passed=total("pass"), failed=total("fail|cancelled"), skipped=total("skip|todo|pending")
    )
    if not counts.failed and re.search(r"^ *Test (?:Suites:|Files) +\d+ failed", output, re.MULTILINE):
        counts += TestCounts(failed=1)  # A file that did not even load.
    return Results(counts=counts) if lines else None


def failure_in(line: str, folder: str, workspace: Workspace) -> Case | None:
    """In a report of ours, or in what a runner prints. jest and vitest name only the file in time."""
    if file := re.match(
        r"FAIL +(?:\S+ +)?(\S+\.\w+)(?: \(.*\))?$| \u276f (?:\S+ +)?(\S+\.\w+) \(.*\d failed", line
    ):
        path = layout.join(folder, file[1] or file[2])
        return Case(name=path, file=path, outcome="failed") if (workspace.root / path).is_file() else None
    return failure_in_record(line, workspace) or tap.failure_in(line)


def _own_frames(stack: str) -> str:
    return re.sub(r"\n +at .*(?:node_modules|node:internal|<anonymous>\)).*", "", stack)
