"""What the flags of `longrein init` gave."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._setup.projects import scan, unused_name
from longrein.agents import Access


@dataclass(frozen=True, kw_only=True)
class Given:
    token: str = field(repr=False)
    users: tuple[int, ...]
    projects: tuple[str, ...]
    scan: str | None
    agent: str | None
    access: Access | None
    commands: tuple[str, ...]
    force: bool


def named_folders(given: Given) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for written in given.projects:
        name, _, path = written.partition("=")
        if not path or os.path.isdir(_expanded(written)):  # noqa: PTH112 - a folder's name may have a =
            name, path = "", written
        if name in folders:
            raise UsageError(f"Two projects are called {name!r}.", "Give each a name of its own.")
        folder = folder_named(path)
        folders[name or unused_name(folder, folders)] = folder
    if given.scan and not (any(scan(folder_named(given.scan))) or folders):
        raise UsageError(f"No project was found in {given.scan}.", "Name one with --project.")
    return folders


def folder_named(written: str) -> Path:
    if not os.path.isdir(path := _expanded(written)):  # noqa: PTH112 - pathlib's raises on a long name
        raise UsageError(f"There is no folder {written!r}.", "Check the path.")
    return Path(path).resolve()


def _expanded(written: str) -> str:
    return os.path.expanduser(written)  # noqa: PTH111 - pathlib's raises on an unknown user
