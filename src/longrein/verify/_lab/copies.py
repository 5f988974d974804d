"""Another version of the project, checked out in a scratch folder with the user's dependencies."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from longrein._git.large_files import is_large
from longrein._git.trees import Trees
from longrein.verify._lab import neighbours
from longrein.verify._lab.ignored import is_output, is_source
from longrein.verify._model.contract import Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.registry import known

_LARGEST_COPY = 16 * 1024 * 1024


async def copy_of(
    trees: Trees, tree: str, workspace: Workspace, *, without: Collection[str] = ()
) -> Workspace:
    top, unplaced = (Path(tempfile.mkdtemp(dir=workspace.scratch)) for _ in range(2))
    await trees.check_out(tree, unplaced)
    files, project = sorted(await trees.entries(tree)), trees.repository.origin or workspace.root
    needed = neighbours.neighbours(project, files, read_in=unplaced)
    root = neighbours.place_for(project, needed, top)
    root.parent.mkdir(parents=True, exist_ok=True)
    unplaced.rename(root)
    neighbours.link(project, needed, root, top)
    submodules = [path for path in workspace.files if (workspace.root / path).is_dir()]
    beside = set(workspace.files).difference(files, workspace.changed)
    large = [path for path in beside if is_large(workspace.root / path)]  # Untracked, and in no snapshot.
    unheld = (*await trees.repository.ignored(), *submodules, *large)
    borrow_from(workspace.root, [path for path in unheld if path not in without], root)
    return replace(workspace, root=root, files=files, install=False, coverage=False, traced={})


def borrow_from(project: Path, paths: Iterable[str], root: Path) -> None:
    """Tests need what git does not hold, too: installed packages, generated files, submodules."""
    for path in paths:
        # Git lists the parts of a folder that ignores itself.
        path = next((up for up in layout.upwards(path.rstrip("/")) if _is_mirrored_whole(up, root)), path)
        if can_borrow(project / path):
            _borrow(project / path, root / path, project, root)


def _is_mirrored_whole(folder: str, root: Path) -> bool:
    return Path(folder).name in known().mirrors and not os.path.lexists(root / folder)


def can_borrow(original: Path) -> bool:
    """A build's output would hold the other version's code, and a build would overwrite the user's."""
    is_built = is_output(original.name) and not _is_small_file(original)
    return not (is_built or original.name.endswith(("_cache", *known().build_state)))


def _is_small_file(file: Path) -> bool:
    return file.is_file() and file.stat().st_size <= _LARGEST_COPY


def _borrow(original: Path, place: Path, project: Path, root: Path) -> None:
    if place.is_dir() and not place.is_symlink() and not any(place.iterdir()):
        place.rmdir()
    if os.path.lexists(place):
        return
    # No tree has a folder whose files are all ignored, as generated sources may be.
    if not (place.parent.is_dir() or (is_source(original.name) and _make_folder(place.parent))):
        return
    if (mirror := known().mirrors.get(original.name)) and not original.is_symlink():
        mirror(original, place, project, root)
    elif _is_small_file(original):
        shutil.copy2(original, place)
    else:
        place.symlink_to(original)


def _make_folder(folder: Path) -> bool:
    with contextlib.suppress(FileExistsError, NotADirectoryError):
        folder.mkdir(parents=True)
    return folder.is_dir()
