"""Coverage: reading the formats that several toolchains share, and laying it over the changed lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from longrein._core.tables import table
from longrein.verify._model.contract import FileCoverage, Workspace
from longrein.verify._model.results import BranchCounts, Coverage, CoveredFile
from longrein.verify._toolchains.reports.report_files import REPORT_LIMIT, read_json


def read_lcov(file: Path, folder: Path, workspace: Workspace) -> Iterator[FileCoverage]:
    """Relative paths in it start at `folder`. A record that was cut short is left out."""
    if not file.is_file() or file.stat().st_size > REPORT_LIMIT:
        return
    for record in file.read_text(errors="replace").split("end_of_record")[:-1]:
        if not (source := re.search(r"(?m)^SF:(.+)$", record)):
            continue
        lines: dict[int, bool] = {}
        for line, hits in re.findall(r"(?m)^DA:(\d{1,9}),(\d+)", record):
            lines[int(line)] = lines.get(int(line), False) or bool(hits.strip("0"))
        ways = defaultdict(list)
        for line, taken in re.findall(r"(?m)^BRDA:(\d{1,9}),.*,(-|\d+)$", record):
            ways[int(line)].append(bool(taken.strip("-0")))
        yield FileCoverage(
            path=_project_path(source[1], folder, workspace), lines=lines, branches=_tally(ways)
        )


def read_istanbul(file: Path, folder: Path, workspace: Workspace) -> Iterator[FileCoverage]:
    for name, entry in table(read_json(file)).items():
        lines: dict[int, bool] = {}
        for key, place in table(entry, "statementMap").items():
            if isinstance(line := table(place, "start").get("line"), int):
                lines[line] = lines.get(line, False) or bool(table(entry, "s").get(key))
        ways: dict[int, list[bool]] = defaultdict(list)
        for key, branch in table(entry, "branchMap").items():
            line, hits = table(branch, "loc", "start").get("line"), table(entry, "b").get(key)
            if isinstance(line, int) and isinstance(hits, list):
                ways[line] += map(bool, hits)
        yield FileCoverage(path=_project_path(name, folder, workspace), lines=lines, branches=_tally(ways))


def changed_lines(patch: bytes) -> set[int]:
    """The new side's lines in one file's `-U0` diff."""
    hunks = re.findall(rb"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", patch)
    return {line for start, count in hunks for line in range(int(start), int(start) + int(count or 1))}


def over_changes(reports: Iterable[FileCoverage], changed: Mapping[str, set[int]]) -> Coverage:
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


def _tally(ways: Mapping[int, Sequence[bool]]) -> dict[int, tuple[int, int]]:
    return {line: (sum(taken), len(taken)) for line, taken in ways.items()}


def _project_path(name: str, folder: Path, workspace: Workspace) -> str:
    return workspace.from_top(folder / name.strip())
