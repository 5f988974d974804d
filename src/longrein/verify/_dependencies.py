"""Giving a new checkout what git does not hold: installed packages, submodules, and named files."""

import os
import re
import sys
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import together
from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._git.repository import Repository
from longrein._git.trees import SUBMODULE
from longrein._process import environments
from longrein.verify._project_file import parse_project_file, read_project_file

_INSTALLED = ("node_modules", ".pnp.cjs", ".pnp.loader.mjs", ".yarn")
# What in a virtual environment holds its own path, or the project's.
_WITH_PATHS = (
    *("pyvenv.cfg", "bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/__editable__*.py"),
    *("lib/*/site-packages/*.egg-link", "lib/*/site-packages/*.dist-info/direct_url.json"),
)
_LARGEST_SCRIPT = 1024 * 1024


async def provide(source: Repository, checkout: Path) -> None:
    """As copies, so that nothing done there reaches the source. Verification updates what is stale."""
    root = source.root
    ignored = [path.rstrip("/") for path in await source.ignored()]
    virtual = [path for path in ignored if (root / path / "pyvenv.cfg").is_file()]
    paths = {*virtual, *(path for path in ignored if _is_installed(path))}
    for pattern in parse_project_file(read_project_file(root)).copy:
        found = [root / pattern] if os.path.lexists(root / pattern) else root.glob(pattern)
        paths.update(
            str(file.relative_to(root)) for file in found if file.parent.resolve().is_relative_to(root)
        )
    if (root / ".gitmodules").exists():
        entries = (entry.split("\t", 1) for entry in await source.fields("ls-files", "-z", "--stage"))
        submodules = [root / path for header, path in entries if header.startswith(SUBMODULE)]
        paths.update(str(f.relative_to(root)) for s in submodules for f in s.glob("*") if f.name != ".git")
    outermost = [path for path in paths if paths.isdisjoint(map(str, Path(path).parents))]
    for start in range(0, len(outermost), 8):
        await together(_copy(root / path, checkout / path) for path in outermost[start : start + 8])
    for path in virtual:
        if not (checkout / path).is_symlink():
            _relocate(checkout / path, root, checkout)


def _is_installed(path: str) -> bool:
    return any(part in _INSTALLED for part in path.split("/"))


async def _copy(original: Path, place: Path) -> None:
    if os.path.lexists(place):
        return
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


def _relocate(environment: Path, old: Path, new: Path) -> None:
    """Or its scripts would run, and its editable installs load, the source's code."""
    pattern = re.escape(os.fsencode(old)) + rb"(?![\w.-])"
    for file in (file for names in _WITH_PATHS for file in environment.glob(names)):
        if not file.is_symlink() and file.is_file() and file.stat().st_size < _LARGEST_SCRIPT:
            content = file.read_bytes()
            moved = re.sub(pattern, lambda _: os.fsencode(new), content)
            if moved != content and b"\0" not in content:
                file.write_bytes(moved)
