"""Giving a copy's build folder the dependencies that the project's own build has compiled.

As copies, since cargo writes into files that exist.
"""

import contextlib
import re
import shutil
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._toolchains.cargo.crates import CargoProject
from longrein.verify._toolchains.reports.report_files import read_json_lines

_UNIT = re.compile(r"-([0-9a-f]{16})\b")


def note(project: CargoProject, target: Path, messages: Path, workspace: Workspace) -> None:
    """Only what this build used, of a folder that may hold years of others."""
    units: set[str] = set()
    for record in read_json_lines(messages):
        if re.search(r"\b(?:registry|git)\+", str(record.get("package_id"))):
            units.update(_UNIT.findall(str([record.get("filenames"), record.get("out_dir")])))
    workspace.notes[__name__, project.root] = target, units


def plant(project: CargoProject, target: Path, workspace: Workspace) -> None:
    if target.exists() or (__name__, project.root) not in workspace.notes:
        return
    source, units = workspace.notes[__name__, project.root]
    with contextlib.suppress(OSError):  # Cargo builds what is missing, and fingerprints come last.
        for part in ("deps", "build", ".fingerprint"):
            (target / "debug" / part).mkdir(parents=True)
            for entry in (source / "debug" / part).glob("*"):
                if not (units.isdisjoint(_UNIT.findall(entry.name)) or entry.is_symlink()):
                    place = target / "debug" / part / entry.name
                    shutil.copytree(entry, place, symlinks=True) if entry.is_dir() else shutil.copy2(
                        entry, place
                    )
