"""What the user lets confined checks reach, beyond the tree and the tools' caches."""

import os
from dataclasses import dataclass
from pathlib import Path

from longrein._core.errors import UsageError

SOCKET_NAMES = ("docker", "ssh-agent")


@dataclass(frozen=True, kw_only=True)
class Allowances:
    sockets: tuple[str, ...] = ()
    """Each is a path, or one of `SOCKET_NAMES`."""
    writes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """A relative path would mean something else in each project."""
        for entry in self.sockets:
            if entry not in SOCKET_NAMES and not _expanded(entry).is_absolute():
                remedy = 'Write "docker", "ssh-agent", or a path that starts with / or ~.'
                raise UsageError(f"allow_sockets holds {entry!r}.", remedy)
        for entry in self.writes:
            if not _expanded(entry).is_absolute():
                raise UsageError(f"allow_writes holds {entry!r}.", "Write a path that starts with / or ~.")

    @property
    def socket_paths(self) -> list[Path]:
        return [_expanded(entry) for entry in self.sockets if entry not in SOCKET_NAMES]

    @property
    def folders(self) -> list[Path]:
        return [*map(_expanded, self.writes)]


def _expanded(entry: str) -> Path:
    return Path(os.path.expanduser(entry))  # noqa: PTH111 - Path's raises for an unknown user
