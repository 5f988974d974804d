"""Setting up injected/longrein_trace.py, and reading what it leaves."""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._model.identity import TestId
from longrein.verify._model.readings import Footprint, Results
from longrein.verify._toolchains.python.interpreters import INJECTED

_ANY_FILE = "-1"
_UNSEEN, _STARTED = "0", "1"


def traced_files(workspace: Workspace) -> Mapping[str, Collection[int]]:
    return {path: lines for path, lines in workspace.traced.items() if path.endswith(".py")}


def install_trace(folder: Path, workspace: Workspace) -> None:
    """Make `folder` one to put on PYTHONPATH."""
    folder.mkdir()
    shutil.copyfile(INJECTED / "longrein_trace.py", folder / "sitecustomize.py")
    parts = [
        part
        for path, lines in traced_files(workspace).items()
        for part in (str((workspace.root / path).resolve()), " ".join(map(str, lines)))
    ]
    (folder / "lines").write_bytes(os.fsencode("\0".join(parts)))
    (folder / "hits").touch()


def read_trace(
    folder: Path, module: str, results: Results | None, workspace: Workspace
) -> Iterator[Footprint]:
    cases = results.cases if results else ()
    tests = {case.name: TestId(module=module, file=case.file, name=case.name) for case in cases}
    hits: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    with (folder / "hits").open(errors="replace") as stream:
        for record in stream:
            file, line, test = [*record.rstrip("\n").split(" ", 2), "", ""][:3]
            hits[file][line].add(test)
    saw_all = _STARTED in hits[_ANY_FILE] and _UNSEEN not in hits[_ANY_FILE]
    for number, path in enumerate(traced_files(workspace)):
        own = hits[str(number)]
        lines = {
            int(line): [tests[name] for name in names] if names <= tests.keys() else []
            for line, names in own.items()
            if line.isdecimal() and line != _UNSEEN
        }
        yield Footprint(path=path, lines=lines, is_whole=saw_all and _UNSEEN not in own)
