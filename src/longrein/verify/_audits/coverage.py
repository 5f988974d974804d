"""Which of the changed lines the tests ran."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from longrein._core.text import listing
from longrein.verify._lab.lab import Lab
from longrein.verify._model.readings import FileCoverage
from longrein.verify._model.results import BranchCounts, Coverage, CoveredFile, Finding
from longrein.verify._project.survey import is_test


async def changed_lines_run(lab: Lab) -> list[Finding]:
    if not lab.workspace.coverage:
        return []
    reported, changed = {report.path for report in lab.current.coverage}, {}
    for change in lab.subject.changes:
        is_source = any(change.path.endswith(module.suffixes) for module in lab.graph.owners(change.path))
        if change.new and (is_source or change.path in reported) and not is_test(change.path):
            changed[change.path] = _changed_lines(await lab.subject.trees.hunks(change))
    lab.coverage = _over_changes(lab.current.coverage, changed)
    return [] if lab.options.fail_under is None else _shortfall(lab.coverage, lab.options.fail_under)


def _shortfall(coverage: Coverage, least: float) -> list[Finding]:
    if coverage.percent is not None and coverage.percent < least:
        message = f"{coverage.percent:.1f}% of the changed lines ran, under {least:g}%."
        return [Finding(code="coverage", severity="failure", message=message)]
    if unknown := [file.path for file in coverage.files if file.no_data]:
        message = f"There is no coverage data for {listing(unknown)}."
        return [Finding(code="coverage", severity="doubt", message=message)]
    return []


def _changed_lines(patch: bytes) -> set[int]:
    """The new side's lines in one file's `-U0` diff."""
    hunks = re.findall(rb"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", patch)
    return {line for start, count in hunks for line in range(int(start), int(start) + int(count or 1))}


def _over_changes(reports: Iterable[FileCoverage], changed: Mapping[str, set[int]]) -> Coverage:
    """A line is covered if any run executed it. A file that no report names has no data, not 100%."""
    by_path = defaultdict(list)
    for report in reports:
        by_path[report.path].append(report)
    return Coverage(files=tuple(_file(path, lines, by_path[path]) for path, lines in sorted(changed.items())))


def _file(path: str, changed: set[int], reports: Sequence[FileCoverage]) -> CoveredFile:
    known = {line for report in reports for line in report.lines} & changed
    covered = {line for report in reports for line, ran in report.lines.items() if ran} & changed
    branching = {line for report in reports for line in report.branches} & changed
    best = [max(report.branches.get(line, (0, 0)) for report in reports) for line in branching]
    taken, ways = sum(pair[0] for pair in best), sum(pair[1] for pair in best)
    return CoveredFile(
        path=path,
        covered=tuple(sorted(covered)),
        missed=tuple(sorted(known - covered)),
        branches=BranchCounts(covered=taken, missed=ways - taken)
        if any(r.branches for r in reports)
        else None,
        no_data=not reports,
    )
