"""Reading the runners that take no reporter of ours: ava, uvu, and any that prints TAP."""

import re
from collections.abc import Iterator
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._model.results import TestCounts
from longrein.verify._toolchains.reports import tap
from longrein.verify._toolchains.reports.report_files import case, read_log

_AVA_MARKS: dict[str, Outcome] = {"\u2714": "passed", "\u2718": "failed", "\u2716": "failed", "-": "skipped"}
_AVA_LINE = r"(?m)^  ([\u2714\u2716\u2718]|-(?= \[))(?: \[([\w ]+)\]:?)? (.*?)(?: \([\dms. ]+\))?$"


def read_results(log: Path, workspace: Workspace) -> Results | None:
    text = read_log(log)
    return tap.read_tap(text, workspace) or _read_uvu(text, workspace) or _read_ava(text, workspace)


def _read_uvu(text: str, workspace: Workspace) -> Results | None:
    """It names only the tests that fail."""
    totals = re.findall(r"(?m)^  Total: +(\d{1,9})\n  Passed: +(\d{1,9})\n  Skipped: +(\d{1,9})", text)
    failures = re.findall(r'(?m)^   FAIL +(.*?) *"(.*)"\n((?:    .*\n|\n)*)', text)
    cases = [
        case(workspace, name=f"{group} {name}".strip(), file=None, outcome="failed", message=said)
        for group, name, said in failures
    ]
    total, passed, skipped = (sum(int(row[at]) for row in totals) for at in range(3))
    counts = TestCounts(passed=passed, failed=max(total - passed, len(cases)), skipped=skipped)
    return Results(counts=counts, cases=cases) if totals else None


def _read_ava(text: str, workspace: Workspace) -> Results | None:
    listed, rule, details = text.partition("\n  \u2500\n")
    if not (rule and re.search(r"(?m)^  \d+ (?:tests?|hooks?) (?:passed|failed|skipped)", details)):
        return None
    return Results.of(list(_ava_cases(listed, details, workspace)))


def _ava_cases(listed: str, details: str, workspace: Workspace) -> Iterator[Case]:
    """A failure's line may end in its error's message, so its title is the one that heads its details."""
    lines = re.findall(_AVA_LINE, listed)
    headings = list(re.finditer(r"(?m)(?:\A\n|\n\n\n\n)  (\S.*)\n", details))
    ends = [*(heading.start() for heading in headings[1:]), details.rfind("\n  \u2500")]
    said = {heading[1]: details[heading.end() : end] for heading, end in zip(headings, ends, strict=False)}
    for mark, label, line in lines:
        outcome = "skipped" if label == "expected fail" else _AVA_MARKS[mark]
        titles = [title for title in said if outcome == "failed" and f"{line} ".startswith(f"{title} ")]
        name = max(titles, key=len, default=line)
        # It quotes the source with line numbers, ahead of the values.
        message = re.sub(r"\n\n+", "\n", re.sub(r"(?m)^ +\d+: .*", "", said.get(name, line))) * (
            outcome == "failed"
        )
        yield case(workspace, name=name, file=None, outcome=outcome, message=message, fatal=not titles)
