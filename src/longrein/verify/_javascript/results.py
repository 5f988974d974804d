"""Reading the reports of node:test, jest, vitest, mocha and bun."""

import re
from pathlib import Path

from longrein._core.tables import table, tables
from longrein._core.values import Reason
from longrein.verify._contract import Case, Outcome, Results, Workspace
from longrein.verify._junit import read_junit
from longrein.verify._reports import case, read_json, read_json_lines
from longrein.verify._results import TestCounts

_SUMMARY_LINES = (
    r"^ *Tests:? +(\d+ (?:passed|failed|skipped|todo).*)$",  # jest and vitest
    r"^ +(\d+ (?:passing|failing|pending))\b",  # mocha
    r"^[#\u2139] ((?:pass|fail|cancelled|skipped) \d+)$",  # node:test
    r"^ (\d+ (?:pass|fail|skip|todo))$",  # bun
)


def read_node(report: Path, workspace: Workspace) -> Results | None:
    cases, unfinished = [], 0
    for record in read_json_lines(report):
        match record:
            case {"test": str(name), "outcome": "passed" | "failed" | "skipped" as outcome}:
                file, message = record.get("file"), record.get("message")
                cases.append(case(workspace, name=name, file=file, outcome=outcome, message=message))
            case {"finished": True}:
                unfinished -= 1
            case _:
                unfinished += 1  # The start of a run, or a broken line.
    doubt = (
        Reason(code="no-tests", message="node --test ended before its report did.") if unfinished else None
    )
    return Results.of(cases, doubt) if report.exists() else None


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
    document = table(read_json(report))
    groups: dict[str, Outcome] = {"passes": "passed", "failures": "failed", "pending": "skipped"}
    cases = [
        case(
            workspace,
            name=test.get("fullTitle"),
            file=test.get("file"),
            outcome=outcome,
            message=_own_frames(str(table(test, "err").get("stack", ""))),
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


def _own_frames(stack: str) -> str:
    return re.sub(r"\n +at .*(?:node_modules|node:internal|<anonymous>\)).*", "", stack)
