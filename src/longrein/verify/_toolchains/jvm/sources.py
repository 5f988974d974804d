"""Where JVM projects keep their files."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from longrein._core.values import reason_for
from longrein.verify._model.contract import Module, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.jvm.facts import SUFFIXES


def is_test(path: str) -> bool:
    return re.search(r"(?:^|/)src/(?:it|test\w*|[\w-]+(?:Test|-test)s?)/", path) is not None


def manifest_folders(workspace: Workspace, names: Iterable[str]) -> list[str]:
    """Outermost first, and without the sample projects among another's sources."""
    folders = {
        layout.folder_of(path)
        for path in workspace.files
        if layout.named(path, names)
        and not (layout.is_fixture(path) or is_test(path) or "src/main/" in path)
        and (workspace.root / path).is_file()
    }
    return sorted(folders, key=lambda folder: (len(Path(folder).parts), folder))


def is_outside(path: str) -> bool:
    return layout.contains("..", path)


def borrowed_files(folder: str, source_folders: Iterable[str], workspace: Workspace) -> frozenset[str]:
    """What a module compiles or packs from outside its own folder, deleted files included."""
    # A folder above is named for a licence or so, and would make every file an input.
    others = [s for s in source_folders if not (layout.contains(folder, s) or layout.contains(s, folder))]
    paths = (*workspace.files, *workspace.changed)
    return frozenset(path for other in others for path in paths if layout.contains(other, path))


def files_in(folders: Iterable[str], workspace: Workspace) -> dict[str, str]:
    """The source files of these folders, each by its path from there: `com/acme/Calc.java`."""
    return {
        layout.relative(path, folder): path
        for folder in folders
        for path in workspace.files
        if path.endswith(SUFFIXES) and layout.contains(folder, path)
    }


def chosen_classes(modules: Sequence[Module], workspace: Workspace) -> list[str]:
    """Whole classes, since a report may give a method any name. None if that of some test is unknown."""
    found = [
        test.file and re.match(rf"(?:\w+\.)*?{re.escape(Path(test.file).stem)}(?=[.$]|$)", str(test.name))
        for test in workspace.chosen_in(*modules)
    ]
    return sorted({name[0] for name in found if name}) if all(found) else []


def unchecked(
    toolchain: str, folder: str, error: UnverifiableError, workspace: Workspace, *, implied: bool = False
) -> Module:
    traits = {"exact": True, "suffixes": SUFFIXES, "implied": implied}
    return workspace.unchecked(toolchain, folder, reason_for(error), **traits)
