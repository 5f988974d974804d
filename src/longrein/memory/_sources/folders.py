"""Telling the project's folders from the rest, for the sources that read what all projects share."""

import os
from pathlib import Path

from longrein.memory._model.project import worktrees

_PATH_LIMIT = 4096


class Folders:
    """Made anew for each sync."""

    def __init__(self, project: Path) -> None:
        self.checkouts = {Path(os.path.realpath(checkout)) for checkout in worktrees(project)}
        self._located: dict[str, tuple[Path, Path] | None] = {}

    def holds(self, path: str) -> bool:
        return self.relative(path) is not None

    def relative(self, path: str) -> str | None:
        """An absolute path from the top of its checkout, or None if it is not the project's."""
        match self._locate(path):
            case (top, real) if top in self.checkouts:
                return str(real.relative_to(top))
        return None

    def is_nested(self, path: str) -> bool:
        """Whether it belongs to another repository that lies inside the project."""
        return self._locate(path) is not None and not self.holds(path)

    def _locate(self, path: str) -> tuple[Path, Path] | None:
        if path not in self._located:
            self._located[path] = self._nearest_top(path)
        return self._located[path]

    def _nearest_top(self, path: str) -> tuple[Path, Path] | None:
        if not path.startswith("/") or len(path) > _PATH_LIMIT:
            return None
        try:
            real = Path(os.path.realpath(path))
        except (OSError, ValueError):
            return None
        upwards = (real, *real.parents)
        if self.checkouts.isdisjoint(upwards):
            return None
        return next(up for up in upwards if up in self.checkouts or os.path.lexists(up / ".git")), real


def path_from_environment(variable: str, default: str | Path) -> Path:
    """The path that an environment variable can move."""
    return Path(os.path.expanduser(os.environ.get(variable) or default)).absolute()  # noqa: PTH111
