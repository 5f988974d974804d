"""Writing stored files into a working tree, each whole or not at all."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

_USUAL_MODES = (0o644, 0o664, 0o755, 0o775)


def with_folders(paths: Iterable[str]) -> set[str]:
    names = folders = set(paths)
    while folders := {name.rpartition("/")[0] for name in folders} - {""}:
        names = names | folders
    return names


def unusual_modes(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Of these files and their folders. Git knows no private files."""
    modes, top = {}, f"{root}/"
    for name in with_folders(paths):
        try:
            mode = os.lstat(top + name).st_mode
        except OSError:
            continue
        if mode & 0o777 not in _USUAL_MODES and not stat.S_ISLNK(mode):
            modes[name] = mode & 0o777
    return modes


@contextlib.contextmanager
def staging_folder(root: Path) -> Iterator[Path]:
    """On the tree's own disk, so that a full one refuses before any file is touched."""
    with tempfile.TemporaryDirectory(prefix=".longrein-", dir=root) as folder:
        Path(folder, ".gitignore").write_text("*\n")  # In case we are killed.
        yield Path(folder, "files")


def remove(root: Path, path: str) -> None:
    (root / path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for parent in Path(path).parents[:-1]:
            (root / parent).rmdir()


def move_into_place(staged: Path, root: Path, path: str, modes: Mapping[str, int]) -> None:
    """It gets the stricter of the mode in `modes` and that of the file that it replaces."""
    file = root / path
    for parent in reversed(Path(path).parents[:-1]):
        (root / parent).mkdir(mode=modes.get(str(parent), 0o777) | 0o700, exist_ok=True)
    if staged.is_dir() and not staged.is_symlink():  # A submodule's place.
        file.mkdir(exist_ok=True)
        return
    known = [modes[path]] if path in modes else []
    if file.is_dir() and not file.is_symlink():
        for folder, _, _ in os.walk(file, topdown=False):
            Path(folder).rmdir()
    elif file.is_file() and not file.is_symlink():
        known.append(file.stat().st_mode)
    if known and not staged.is_symlink():
        access = known[0] & known[-1] & 0o666
        staged.chmod(access | (staged.stat().st_mode & (access >> 2) & 0o111))
    if file.is_symlink():
        file.unlink()  # `move` would follow one that leads to a folder.
    shutil.move(staged, file)
