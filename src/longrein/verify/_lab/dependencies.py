"""Giving a new checkout what git does not hold: installed packages, submodules, and ignored sources."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import together
from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._git.repository import Repository
from longrein._git.trees import SUBMODULE
from longrein._process import environments
from longrein.verify._lab.ignored import small_sources
from longrein.verify._project.project_file import parse_project_file, read_project_file
from longrein.verify._toolchains.registry import known

_LARGEST_SCRIPT = 1024 * 1024


async def provide(source: Repository, checkout: Path, *, also: Iterable[str] = ()) -> list[str]:
    """As copies, so that nothing done there reaches the source. Verification updates what is stale.

    Returns the files that came singly.
    """
    root, listed = source.root, await source.ignored()
    ignored = [path.rstrip("/") for path in listed]
    kinds = known().environments.items()
    virtual = {path: own for path in ignored for marker, own in kinds if (root / path / marker).is_file()}
    paths = {*also, *virtual, *(path for path in ignored if _is_installed(path))}
    for pattern in parse_project_file(read_project_file(root)).copy:
        found = [root / pattern] if os.path.lexists(root / pattern) else root.glob(pattern)
        paths.update(
            str(file.relative_to(root)) for file in found if file.parent.resolve().is_relative_to(root)
        )
    if (root / ".gitmodules").exists():
        entries = (entry.split("\t", 1) for entry in await source.fields("ls-files", "-z", "--stage"))
        submodules = [root / path for header, path in entries if header.startswith(SUBMODULE)]
        paths.update(str(f.relative_to(root)) for s in submodules for f in s.glob("*") if f.name != ".git")
    outermost = [
        path for path in paths if paths.isdisjoint(map(str, Path(path).parents)) and _is_free(checkout, path)
    ]
    for start in range(0, len(outermost), 8):
        await together(_copy(root / path, checkout / path) for path in outermost[start : start + 8])
    for path, patterns in virtual.items():
        if not (checkout / path).is_symlink():
            _relocate(checkout / path, patterns, root, checkout)
    for path in outermost:
        if (mend := known().relinks.get(Path(path).name)) and not (checkout / path).is_symlink():
            mend(checkout / path, root / path, root)
    sources = [path for path in small_sources(root, listed) if _is_free(checkout, path)]
    for path in sources:
        (checkout / path).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError, PermissionError):  # Gone by now, or not the user's.
            shutil.copy2(root / path, checkout / path, follow_symlinks=False)
    return [path for path in (*outermost, *sources) if (checkout / path).is_file()]


def _is_free(checkout: Path, path: str) -> bool:
    """The branch may have a file there, or a link that leads a copy out of the checkout."""
    place = checkout / path
    nearest = next(up for up in place.parents if os.path.lexists(up))
    return not os.path.lexists(place) and nearest.is_dir() and nearest.resolve().is_relative_to(checkout)


def _is_installed(path: str) -> bool:
    return any(part in known().installed for part in path.split("/"))


async def _copy(original: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    sharing_blocks = "-c" if sys.platform == "darwin" else "--reflink=auto"
    for options in (["-a", sharing_blocks], ["-a"]):
        argv = ["cp", *options, "--", f"{original}/." if original.is_dir() else str(original), str(place)]
        outcome = await _process.run(
            argv, cwd=place.parent, env=environments.minimal(), keep=2000, forks=False
        )
        if outcome.exit_code == 0:
            return
    cause = f"Cannot copy {original} into the worktree: {one_line(outcome.output)}"
    raise LongreinError(cause, "Check the free space.", code="disk")


def _relocate(environment: Path, patterns: Iterable[str], old: Path, new: Path) -> None:
    """Or its scripts would run, and its editable installs load, the source's code."""
    pattern = re.escape(os.fsencode(old)) + rb"(?![\w.-])"
    for file in (file for names in patterns for file in environment.glob(names)):
        if not file.is_symlink() and file.is_file() and file.stat().st_size < _LARGEST_SCRIPT:
            content = file.read_bytes()
            moved = re.sub(pattern, lambda _: os.fsencode(new), content)
            if moved != content and b"\0" not in content:
                file.write_bytes(moved)
