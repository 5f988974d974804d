"""The project whose memory it is. All worktrees of a repository are one project."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from longrein._core.disk.state import folder_key, prepare
from longrein._git.repository import UNTRACKED, Repository, open_repository
from longrein.memory._store.database import MemoryStore


class MemoryProject:
    """Made anew for each sync, whose sources share one listing of the files."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listing = asyncio.Lock()
        self._files: Sequence[str] | None = None

    async def files(self) -> Sequence[str]:
        async with self._listing:
            if self._files is None:
                repository = open_repository(self.root)
                self._files = await _existing_files(repository) if repository else ()
        return self._files


def open_store(state: Path, root: Path) -> MemoryStore:
    folder = prepare(state) / "memory"
    folder.mkdir(mode=0o700, exist_ok=True)
    return MemoryStore(folder / f"{folder_key(_home(root))}.db")


def worktrees(root: Path) -> list[Path]:
    """Every checkout of the project, this one first."""
    found = [root]
    if repository := open_repository(root):
        found.append(_home(root))
        for pointer in (repository.objects.parent / "worktrees").glob("*/gitdir"):
            with contextlib.suppress(OSError):
                found.append((pointer.parent / os.fsdecode(pointer.read_bytes().strip())).resolve().parent)
    return list(dict.fromkeys(found))


def _home(root: Path) -> Path:
    """The first checkout; for a bare repository or a submodule, its git folder."""
    if (repository := open_repository(root)) is None:
        return root
    shared = repository.objects.parent
    return shared.parent if shared.name == ".git" else shared


async def _existing_files(repository: Repository) -> list[str]:
    """Git looks for those that were deleted, which is much quicker than doing so here."""
    listed = os.fsdecode(await repository.git("ls-files", "-z", "-t", "--cached", "--deleted", *UNTRACKED))
    entries = listed.split("\0")[:-1]
    deleted = {entry[2:] for entry in entries if entry[0] == "R"}
    return sorted({entry[2:].rstrip("/") for entry in entries} - deleted)
