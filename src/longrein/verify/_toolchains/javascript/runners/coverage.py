"""Coverage: jest's and vitest's own, and V8's for what Node runs directly."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from longrein._core.tables import table, tables
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import FileCoverage, Footprint
from longrein.verify._toolchains.javascript.scripts import Runner
from longrein.verify._toolchains.reports.coverage_files import read_istanbul
from longrein.verify._toolchains.reports.report_files import read_json

_NOT_CODE = re.compile(r"\s*(?:$|//|/?\*|[\s)\]};,]+$)")


def flags(runner: Runner, words: Sequence[str], package: Path, folder: Path) -> list[str]:
    """Coverage that only we asked for must not fail the run on the project's thresholds."""
    if runner == "jest":
        return _jest_flags(words, folder)
    asked = any(word.startswith("--coverage") for word in words)
    providers = (
        name
        for name in ("v8", "istanbul")
        if any((up / f"node_modules/@vitest/coverage-{name}").exists() for up in (package, *package.parents))
    )
    if runner != "vitest" or not (provider := next(providers, None)):
        return []
    settings = {"reporter": "json", "reportsDirectory": str(folder), "reportOnFailure": "true"}
    if not asked:
        settings |= {"enabled": "true", "provider": provider}
        settings |= {f"thresholds.{kind}": "0" for kind in ("lines", "branches", "functions", "statements")}
    given = {word.partition("=")[0] for word in words}
    return [
        f"--coverage.{key}={value}" for key, value in settings.items() if f"--coverage.{key}" not in given
    ]


def _jest_flags(words: Sequence[str], folder: Path) -> list[str]:
    """It takes each in several spellings, and fails if it gets one twice."""
    given = {word.partition("=")[0].replace("-", "").lower() for word in words if word.startswith("--")}
    if not given.isdisjoint(("coveragedirectory", "nocoverage")):
        return []
    wanted = ["--coverageReporters=json", f"--coverageDirectory={folder}"]
    if not given.isdisjoint(("coverage", "collectcoverage")):
        return wanted
    return ["--coverage", *([] if "coveragethreshold" in given else ["--coverageThreshold={}"]), *wanted]


def read(folder: Path, workspace: Workspace) -> Iterator[FileCoverage]:
    yield from read_istanbul(folder / "coverage-final.json", workspace.root, workspace)
    changed = {str(workspace.root / path): path for path in workspace.changed}
    for report in folder.glob("coverage-[0-9]*.json"):
        for script in tables(table(read_json(report)).get("result")):
            if path := changed.get(unquote(str(script.get("url")).removeprefix("file://"))):
                yield from _from_v8(script, path, workspace)


def footprints(folder: Path, workspace: Workspace) -> list[Footprint]:
    """Never whole: a test may load a bundle of the file, or run it in a process that is killed."""
    return [Footprint.of(file, is_whole=False) for file in read(folder, workspace)]


def _from_v8(script: object, path: str, workspace: Workspace) -> Iterator[FileCoverage]:
    """A line ran if the innermost range around its first character did."""
    ranges = []
    for function in tables(table(script).get("functions")):
        for block in tables(function.get("ranges")):
            match block:
                case {"startOffset": int(start), "endOffset": int(end), "count": int(count)}:
                    ranges.append((start, end, count))
    ranges.sort(key=lambda block: (block[0], -block[1]))
    file = workspace.root / path
    source = file.read_bytes().decode(errors="replace") if file.is_file() else ""
    if not ranges or ranges[0][1] != _length(source):
        return  # A loader rewrote the file, so the offsets are not those of its lines.
    ran = bytearray(ranges[0][1])
    for start, end, count in ranges:
        ran[start:end] = bytes([count > 0]) * len(ran[start:end])
    lines, offset = {}, 0
    for number, line in enumerate(source.split("\n"), 1):
        if not _NOT_CODE.match(line):
            lines[number] = bool(ran[offset + len(line) - len(line.lstrip())])
        offset += _length(line) + 1
    yield FileCoverage(path=path, lines=lines)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
