"""Reading the formats of coverage that several toolchains share."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from longrein._core.tables import table
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import FileCoverage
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


def _tally(ways: Mapping[int, Sequence[bool]]) -> dict[int, tuple[int, int]]:
    return {line: (sum(taken), len(taken)) for line, taken in ways.items()}


def _project_path(name: str, folder: Path, workspace: Workspace) -> str:
    return workspace.from_top(folder / name.strip())
