"""Agents' settings that a build or a test creates. Confinement can guard only those that exist."""

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from longrein._core.concurrency import uninterrupted
from longrein._core.protected import protected_in
from longrein._git.repository import GitError, Repository


@contextlib.asynccontextmanager
async def setting_aside_new_settings(
    repository: Repository, aside: Path, tell: Callable[[str, Path], None], *, deep: bool = False
) -> AsyncIterator[None]:
    """They are moved and not deleted, since the user may have made one meanwhile.

    `deep` looks below the top too.
    """
    root = repository.root

    async def settings() -> set[tuple[Path, Path | None, int]]:
        return _settings_in(root, await repository.files() if deep else ())

    before = await settings()
    missing_targets = {file.resolve() for file, *_ in before if not file.exists()}

    async def set_aside() -> None:
        new = {file for file, *_ in await settings() - before}
        new |= {file for file in missing_targets if file.is_relative_to(root) and file.exists()}
        for file in sorted(new):
            if not await _came_from_git(file, repository):
                aside.mkdir(parents=True, exist_ok=True)
                place = Path(tempfile.mkdtemp(dir=aside), file.name)
                shutil.move(file, place)
                tell(str(file.relative_to(root)), place)

    try:
        yield
    finally:
        await uninterrupted(set_aside())


def _settings_in(root: Path, beside: Sequence[str]) -> set[tuple[Path, Path | None, int]]:
    """With where a link leads, and which folder holds it: a mount keeps neither from being replaced."""
    return {
        (file, file.readlink() if file.is_symlink() else None, file.parent.stat().st_ino)
        for file in protected_in(root, beside)
        if file.suffix != ".swp"  # Vim's, while the user edits .env.
    }


async def _came_from_git(file: Path, repository: Repository) -> bool:
    """With a pull, say. Confined checks cannot write to the index."""
    try:
        lines = await repository.fields("ls-files", "-z", "-t", "-c", "-m", "-o", "--", str(file))
    except GitError:
        return False
    return {line[0] for line in lines} == {"H"}
