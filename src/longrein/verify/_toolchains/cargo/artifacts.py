"""What a build with `--message-format=json` made, from which files, and what it failed to make."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longrein._core.tables import table, tables
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Results
from longrein.verify._project import layout
from longrein.verify._toolchains.reports import report_files


@dataclass(frozen=True)
class CargoTarget:
    module: str
    file: str


@dataclass
class Artifacts:
    suites: dict[str, CargoTarget] = field(default_factory=dict)
    """By the file name of a test program, or for doctests by the name of the library."""
    compiled: set[str] = field(default_factory=set)


def read_artifacts(log: Path, root: str, ids: Mapping[str, str], workspace: Workspace) -> Artifacts:
    """`ids` has the module of each crate's folder."""
    artifacts = Artifacts()
    for module, record in _records(log, "compiler-artifact", ids, workspace):
        about = table(record, "target")
        target = CargoTarget(module, workspace.from_top(about.get("src_path", ".")))
        if program := record.get("executable"):
            artifacts.suites[Path(program).name] = target
        if about.get("doctest"):
            artifacts.suites[str(about.get("name")).replace("-", "_")] = target
        for made in record.get("filenames", ()):
            sources = _sources_of(Path(made), build_script=about.get("kind") == ["custom-build"])
            artifacts.compiled.update(workspace.from_top(workspace.root / root / path) for path in sources)
    return artifacts


def read_errors(log: Path, root: str, ids: Mapping[str, str], workspace: Workspace) -> Results:
    errors: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for module, record in _records(log, "compiler-message", ids, workspace):
        message = table(record, "message")
        places = [span.get("file_name") for span in tables(message.get("spans")) if span.get("is_primary")]
        if message.get("level") == "error" and places:
            file = workspace.from_top(workspace.root / root / str(places[0]))
            errors[module, file][str(message.get("rendered"))] = None  # A library is compiled twice.
    return Results.of([_failure(*key, "".join(said), workspace) for key, said in errors.items()])


def _failure(module: str, file: str, message: str, workspace: Workspace) -> Case:
    # The engine knows a test file that does not load by its having the file's name.
    name = file if layout.in_test_folder(file) else None
    return report_files.case(
        workspace, name=name, file=file, outcome="failed", message=message, module=module
    )


def _records(
    log: Path, reason: str, ids: Mapping[str, str], workspace: Workspace
) -> Iterator[tuple[str, dict[str, Any]]]:
    for record in report_files.read_json_lines(log):
        if record.get("reason") == reason and isinstance(manifest := record.get("manifest_path"), str):
            folder = layout.folder_of(workspace.from_top(manifest))
            if folder in ids:
                yield ids[folder], record


def _sources_of(made: Path, *, build_script: bool) -> Iterator[str]:
    """From the makefile that rustc leaves beside its output."""
    names = [f"{made.stem}.d", f"{made.stem.removeprefix('lib')}.d"]
    for makefile in made.parent.glob("*.d") if build_script else map(made.with_name, names):
        with contextlib.suppress(OSError):
            rule = makefile.read_text(errors="replace").partition("\n")[0].partition(": ")[2]
            yield from (word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", rule) if word)
