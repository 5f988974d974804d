"""JaCoCo's XML report."""

import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import FileCoverage
from longrein.verify._toolchains.jvm import sources
from longrein.verify._toolchains.reports.junit import read_xml


def read_jacoco(report: Path, source_folders: Iterable[str], workspace: Workspace) -> Iterator[FileCoverage]:
    if (top := read_xml(report)) is None:
        return
    files = sources.files_in(source_folders, workspace)
    for package in top.iter("package"):
        for source in package.findall("sourcefile"):
            if not (path := files.get(posixpath.join(package.get("name", ""), source.get("name", "")))):
                continue
            try:
                rows = [[int(line.get(key, 0)) for key in ("nr", "ci", "cb", "mb")] for line in source]
            except ValueError:
                continue
            yield FileCoverage(
                path=path,
                lines={number: ran > 0 for number, ran, _, _ in rows if number},
                branches={number: (taken, taken + left) for number, _, taken, left in rows if taken + left},
            )
