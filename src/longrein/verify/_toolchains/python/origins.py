"""Whether tests load this tree's code: their environment may hold a copy, or lead to another checkout."""

import os
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from longrein._core.values import Reason
from longrein._git.repository import open_repository
from longrein.verify._model.contract import Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.python.interpreters import INJECTED
from longrein.verify._toolchains.python.requirements import text_of
from longrein.verify._toolchains.python.versions import Installed

_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages"})
_REMEDY = "Give this tree an environment of its own, with the project installed as editable."


def changed_packages(workspace: Workspace) -> list[str]:
    """The names of the importable packages that hold a changed file."""
    names = set()
    for path in workspace.changed:
        if not path.endswith(".py") or layout.is_sample(path) or layout.in_test_folder(path):
            continue
        top = None
        for folder in layout.upwards(layout.folder_of(path)):
            if folder == "." or not (workspace.root / folder / "__init__.py").exists():
                break
            top = PurePosixPath(folder).name
        if top and top not in sys.stdlib_module_names:
            names.add(top)
    return sorted(names)


def other_copies(
    installed: Installed, projects: Collection[str], packages: Sequence[str], workspace: Workspace
) -> list[Path]:
    """The folders from which the environment could load these distributions or packages instead."""
    libraries = [entry for entry in installed.search_path if entry.name in _LIBRARY_FOLDERS]
    copies = (
        folder.resolve() for entry in libraries for name in packages if (folder := entry / name).is_dir()
    )
    found = {
        *(folder for folder in copies if _is_a_copy(folder, workspace)),
        *_checkouts(installed, projects, workspace),
    }
    return sorted(found.difference(_right_trees(workspace)))


def install_watch(folder: Path, copies: Sequence[Path], workspace: Workspace) -> None:
    """Make `folder` the one to put first on PYTHONPATH."""
    folder.mkdir()
    shutil.copyfile(INJECTED / "longrein_watch.py", folder / "sitecustomize.py")
    (folder / "folders").write_bytes(
        b"\0".join(map(os.fsencode, [workspace.root, INJECTED.resolve(), *copies]))
    )


def doubt_of_watch(folder: Path) -> Reason | None:
    if (folder / "loaded").exists():
        return _doubt(f"The tests loaded {text_of(folder / 'loaded')}, not this tree's code.")
    if (folder / "started").exists():
        copy = text_of(folder / "folders").split("\0")[2]
        program = text_of(folder / "started")
        return _doubt(
            f"A test started {program} without PYTHONPATH, so it may have loaded the code in {copy}."
        )
    return None


def doubt_of_import(name: str, file: Path, workspace: Workspace) -> Reason | None:
    if _is_a_copy(file, workspace):
        return _doubt(f"The tests imported {name} from {file}, not from this tree.")
    return None


def _doubt(cause: str) -> Reason:
    return Reason(code="install", message=f"{cause} {_REMEDY}")


def _right_trees(workspace: Workspace) -> list[Path]:
    """A copy with the old tests has the same code as the user's tree. The base does not, nor a mutant."""
    return [workspace.root] if workspace.is_base or workspace.trial else [workspace.root, workspace.project]


def _is_a_copy(place: Path, workspace: Workspace) -> bool:
    in_tree = any(map(place.is_relative_to, _right_trees(workspace)))
    return not in_tree or not _LIBRARY_FOLDERS.isdisjoint(place.parts)


def _checkouts(installed: Installed, projects: Collection[str], workspace: Workspace) -> Iterator[Path]:
    """Worktrees of this repository, and any clone that one of its projects is installed from."""
    ours = open_repository(workspace.project)
    entries = (entry for entry in installed.search_path if _LIBRARY_FOLDERS.isdisjoint(entry.parts))
    places = [*((entry, None) for entry in entries), *((f, name) for name, f in installed.editable.items())]
    for place, name in places:
        top = next((up for up in (place, *place.parents) if os.path.lexists(up / ".git")), None)
        if place.is_relative_to(workspace.root) and (top is None or workspace.root.is_relative_to(top)):
            continue  # It is this tree's, and not in a worktree inside it.
        theirs = top and open_repository(top)
        if name in projects or (ours and theirs and theirs.objects == ours.objects):
            yield top or place
