"""Agents' settings that a build or a test creates. Confinement can guard only those that exist."""

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from longrein._core.concurrency import uninterrupted
from longrein._core.protected import is_protected
from longrein._git.repository import GitError, Repository


@contextlib.asynccontextmanager
async def setting_aside_new_settings(
    repository: Repository, aside: Path, tell: Callable[[str, Path], None]
) -> AsyncIterator[None]:
    """They are moved and not deleted, since the user may have made one meanwhile."""
    root = repository.root
    before = _settings_in(root)
    missing_targets = {file.resolve() for file, _ in before if not file.exists()}

    async def set_aside() -> None:
        new = {file for file, _ in _settings_in(root) - before}
        new |= {file for file in missing_targets if file.is_relative_to(root) and file.exists()}
        for file in sorted(new):
            if not await _came_from_git(file, repository):
                aside.mkdir(parents=True, exist_ok=True)
                place = Path(tempfile.mkdtemp(dir=aside), file.name)
                shutil.move(file, place)
                tell(file.name, place)

    try:
        yield
    finally:
        await uninterrupted(set_aside())


def _settings_in(root: Path) -> set[tuple[Path, Path | None]]:
    """With where a link leads, since a mount keeps no link from being replaced."""
    return {
        (file, file.readlink() if file.is_symlink() else None)
        for file in root.iterdir()
        if is_protected(file.name) and file.suffix != ".swp"  # Vim's, while the user edits .env.
    }


async def _came_from_git(file: Path, repository: Repository) -> bool:
    """With a pull, say. Confined checks cannot write to the index."""
    try:
        lines = await repository.fields("ls-files", "-z", "-t", "-c", "-m", "-o", "--", str(file))
    except GitError:
        return False
    return {line[0] for line in lines} == {"H"}
