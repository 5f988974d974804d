"""Reading a coverage profile. It counts blocks of statements, and knows nothing of branches."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import FileCoverage, Footprint
from longrein.verify._project import layout
from longrein.verify._toolchains.reports.report_files import REPORT_LIMIT

_BLOCK = re.compile(r"(?m)^(.+)/([^/\n]+):(\d{1,9})\.(\d{1,9}),(\d{1,9})\.(\d{1,9}) [1-9]\d* (\d+)\n")
_NO_STATEMENT = re.compile(rb"[\s{}()]*(?://.*)?")


def read_profile(profile: Path, folders: Mapping[str, str], workspace: Workspace) -> Iterator[FileCoverage]:
    """`folders` has the folder of each import path."""
    if not profile.is_file() or profile.stat().st_size > REPORT_LIMIT:
        return
    blocks: dict[str, dict[tuple[int, ...], bool]] = defaultdict(dict)
    for package, name, *span, count in _BLOCK.findall(profile.read_text(errors="replace")):
        if package in folders:
            ran, key = blocks[layout.join(folders[package], name)], tuple(map(int, span))
            ran[key] = ran.get(key, False) or bool(count.strip("0"))
    for path, ran in blocks.items():
        if (workspace.root / path).is_file():
            yield FileCoverage(
                path=path, lines=_lines(ran, (workspace.root / path).read_bytes().split(b"\n"))
            )


def read_footprints(
    profile: Path, folders: Mapping[str, str], workspace: Workspace, *, is_whole: bool
) -> list[Footprint]:
    return [Footprint.of(file, is_whole=is_whole) for file in read_profile(profile, folders, workspace)]


def _lines(blocks: Mapping[tuple[int, ...], bool], source: list[bytes]) -> dict[int, bool]:
    """A block spans its braces, comments and blank lines too, which are not executable."""
    lines: dict[int, bool] = {}
    for (first, start, last, end), ran in blocks.items():
        for number, text in enumerate(source[first - 1 : last], first):
            part = text[start - 1 if number == first else 0 : end - 1 if number == last else None]
            if not _NO_STATEMENT.fullmatch(part):
                lines[number] = lines.get(number, False) or ran
    return lines
