"""Reading the Test Anything Protocol."""

import re
import textwrap
from collections.abc import Iterator

from longrein._core.values import Reason
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._toolchains.reports.report_files import case

_POINT = re.compile(r"( *)(not )?ok\b *\d*(?: -)? *(.*?)(?: *(?<!\\)# *(?:(?i:(skip|todo)).*|time=.*))?")


def read_tap(text: str, workspace: Workspace) -> Results | None:
    """None unless it has a version or a plan, since any program may print `ok`."""
    plans = re.findall(r"(?m)^1\.\.(\d{1,9})\b", text)
    if not (plans or re.search(r"(?m)^TAP version \d", text)):
        return None
    points = list(_points(text.split("\n")))
    is_whole = (
        sum(map(int, plans)) == sum(not depth for depth, *_ in points) and plans and "\nBail out!" not in text
    )
    cases = [
        case(workspace, name=name, file=None, outcome=outcome, message=said)
        for before, (depth, name, outcome, said) in zip([(0, "", "", ""), *points], points, strict=False)
        # A group has a line of its own after those of its tests.
        if depth >= before[0] or (outcome == "failed" and not re.search(r"subtests? ?[fF]ailed", said))
    ]
    doubt = None if is_whole else Reason(code="no-tests", message="The tests ended before their plan did.")
    return Results.of(cases, doubt) if cases else None


def failure_in(line: str) -> Case | None:
    found = _POINT.fullmatch(line)
    return Case(name=found[3], file=None, outcome="failed") if found and found[2] and not found[4] else None


def _points(lines: list[str]) -> Iterator[tuple[int, str, Outcome, str]]:
    """With the comment above as its group, since tape names only each assertion."""
    group = ""
    for at, line in enumerate(lines):
        if re.match(r"# (?!Subtest|(?:tests|pass|fail|skip|ok)\b)", line):
            group = line[2:].strip()
        elif found := _POINT.fullmatch(line):
            said = []
            for detail in lines[at + 1 : at + 200] if found[2] else ():
                if not detail.startswith((f"{found[1]}  ", "#  ")) or _POINT.fullmatch(detail):
                    break
                said.append(detail.removeprefix(f"{found[1]}  "))
            outcome: Outcome = "skipped" if found[4] else "failed" if found[2] else "passed"
            name = found[3] if group in found[3] else f"{group} > {found[3]}"
            yield (
                len(found[1]),
                name or "a test",
                outcome,
                textwrap.dedent("\n".join(s for s in said if s.strip() not in ("---", "..."))),
            )
