"""Which changed lines ran, as counts and as findings."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from longrein.verify._model.results import CoveredFile, Finding, LineCounts
from longrein.verify._syntax.comparison import ChangedFunction
from longrein.verify._syntax.outline import Statement


def covered_files(
    changes: Sequence[ChangedFunction], ran: Collection[Statement], missed: Collection[Statement]
) -> tuple[tuple[CoveredFile, ...], LineCounts]:
    """A line ran if all that changed on it did."""
    lines: dict[str, dict[int, list[Statement]]] = defaultdict(lambda: defaultdict(list))
    for change in changes:
        for changed in change.statements:
            for line in changed.lines:
                lines[change.file.path][line].append(changed.statement)
    files = []
    for path, own in sorted(lines.items()):
        covered = tuple(sorted(line for line, there in own.items() if all(s in ran for s in there)))
        unrun = tuple(sorted(line for line, there in own.items() if any(s in missed for s in there)))
        no_data = not (covered or unrun)
        files.append(CoveredFile(path=path, covered=covered, missed=unrun, branches=None, no_data=no_data))
    counts = LineCounts(changed=sum(map(len, lines.values())), ran=sum(len(file.covered) for file in files))
    return tuple(files), counts


def not_run(change: ChangedFunction, missed: Collection[Statement]) -> Iterator[Finding]:
    """One for each stretch."""
    function = change.function
    lines = {each.statement: each.lines for each in change.statements if each.statement in missed}
    is_whole = function.statements and function.statements[0] in missed
    for is_gap, stretch in groupby(function.statements, key=lines.__contains__):
        if is_gap and (span := sorted(line for statement in stretch for line in lines[statement])):
            if function.node:
                what = function.label if is_whole else f"this branch of {function.label}"
            else:
                what = "this file" if is_whole else "these lines" if span[1:] else "this line"
            yield Finding(
                code="not-run",
                severity="gap",
                message=f"no test runs {what}",
                path=change.file.path,
                line=span[0],
                last_line=span[-1] if span[-1] > span[0] else None,
            )
