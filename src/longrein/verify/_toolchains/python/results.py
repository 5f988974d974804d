"""Reading what the injected pytest plugin and unittest runner recorded."""

import re
from collections.abc import Callable
from pathlib import Path

from longrein._core.values import Reason
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Results
from longrein.verify._model.results import TestCounts
from longrein.verify._toolchains.python.origins import doubt_of_import
from longrein.verify._toolchains.reports.report_files import case, read_json_lines

_RANK = ("passed", "skipped", "failed")
_STANDS_IN_FOR_TESTS = ("setUpClass (", "setUpModule (", "unittest.loader._FailedTest.")
_PYTEST_USAGE_ERROR = 4
_PYTEST_NO_TESTS = 5

Reader = Callable[[Path, str, Workspace], Results | None]
"""Given the recorded report, and the output."""


def read_django(report: Path, output: str, workspace: Workspace) -> Results | None:
    """A project's own runner may record nothing, and leave only the totals that it prints."""
    recorded = read_records(report, output, workspace)
    if recorded is None or recorded.cases or recorded.doubt:
        return recorded
    return _read_summary(output) or recorded


def read_records(report: Path, output: str, workspace: Workspace) -> Results | None:
    cases: dict[tuple[str | None, str], Case] = {}
    finished = broken = False
    doubt = None
    for record in read_json_lines(report):
        match record:
            case {"test": str(name), "outcome": "passed" | "failed" | "skipped" as outcome}:
                found = case(
                    workspace,
                    name=name,
                    file=record.get("file"),
                    outcome=outcome,
                    message=record.get("message"),
                    fatal=name.startswith(_STANDS_IN_FOR_TESTS),
                )
                # Set-up, subtests and tear-down each report; the worst of them stands.
                key = (found.file, name)
                cases[key] = max(cases.get(key, found), found, key=lambda case: _RANK.index(case.outcome))
            case {"finished": bool(finished)}:
                pass
            case {"broken": True}:
                broken = True
    if broken or not finished:
        doubt = Reason(code="no-tests", message="The test run ended before all of its tests had run.")
    return Results.of(list(cases.values()), doubt) if cases or finished else None


def doubt_of_imports(report: Path, workspace: Workspace) -> Reason | None:
    imports = (record for record in read_json_lines(report) if "loaded_from" in record)
    doubts = (doubt_of_import(str(r.get("package")), Path(str(r["loaded_from"])), workspace) for r in imports)
    return next(filter(None, doubts), None)


def _read_summary(output: str) -> Results | None:
    """What unittest prints, for a runner that is built on it."""
    ends = re.findall(r"^Ran (\d{1,12}) tests? in .*\n+((?:OK|FAILED|NO TESTS RAN).*)", output, re.MULTILINE)
    if not ends:
        return None
    ran, noted = (
        int(ends[-1][0]),
        {key: int(n) for key, n in re.findall(r"(\w[\w ]*)=(\d{1,12})", ends[-1][1])},
    )
    failed = sum(noted.get(key, 0) for key in ("failures", "errors", "unexpected successes"))
    skipped = noted.get("skipped", 0) + noted.get("expected failures", 0)
    sections = re.findall(
        r"^(?:FAIL|ERROR): \S+ \((\S+)\)(?s:.*?)^-{70}\n((?s:.*?))\n\n[=-]{70}", output, re.MULTILINE
    )
    return Results(
        counts=TestCounts(passed=max(ran - failed - skipped, 0), failed=failed, skipped=skipped),
        cases=[Case(name=name, file=None, outcome="failed", message=message) for name, message in sections],
    )


def excuse(exit_code: int, output: str) -> Reason | None:
    if exit_code == _PYTEST_NO_TESTS:
        return Reason(code="no-tests", message="pytest found no test.")
    signs = ("unrecognized arguments", "Missing required plugins", "'minversion' requires")
    lines = [line.strip() for line in output.splitlines() if any(sign in line for sign in signs)]
    if exit_code == _PYTEST_USAGE_ERROR and lines:
        return Reason(
            code="missing-tool", message=f"pytest lacks what the project's settings need: {lines[0]}"
        )
    return None
