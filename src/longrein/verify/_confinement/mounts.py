"""What a confined command finds at each path."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Access = Literal["read", "write", "hidden"]

_MOST_LINKS = 40


@dataclass(frozen=True)
class Mounts:
    """The deepest place that holds a path decides. What none holds can be read."""

    places: Mapping[Path, Access] = field(default_factory=dict)

    def having(self, access: Access, paths: Iterable[Path]) -> "Mounts":
        return Mounts({**self.places, **dict.fromkeys(map(real, paths), access)})

    def showing(self, paths: Iterable[Path]) -> "Mounts":
        """Brings these back into a hidden folder, each under its own name and under that of its target."""
        names = (name for path in paths if not self.is_steerable(path) for name in (path, real(path)))
        hidden = [name for name in names if name not in self.places and self.access(name) == "hidden"]
        return Mounts({**self.places, **dict.fromkeys(hidden, "read")})

    def access(self, path: Path) -> Access:
        return next((self.places[up] for up in (path, *path.parents) if up in self.places), "read")

    def may_write(self, path: Path) -> bool:
        return self.access(real(path)) == "write"

    def is_steerable(self, path: Path) -> bool:
        """Whether the way to it leads through a link that a confined command could have made."""
        return any(self.may_write(link.parent) for link in _links(path))

    def arguments(self) -> list[str]:
        """For bubblewrap, in which a later mount covers an earlier one."""
        words: list[str] = []
        for path, access in sorted(self.places.items(), key=lambda place: len(place[0].parts)):
            if not (found := mode(path)):
                continue
            if access != "hidden":
                words += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
            elif stat.S_ISDIR(found):
                words += ["--tmpfs", str(path)]
            else:
                words += ["--ro-bind", os.devnull, str(path)]
        return words


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def mode(path: Path) -> int:
    """0 for what is missing, or out of the user's own reach."""
    try:
        return path.stat().st_mode
    except OSError:
        return 0


def _links(path: Path) -> Iterator[Path]:
    for _ in range(_MOST_LINKS):
        link = next(filter(os.path.islink, (*reversed(path.parents), path)), None)
        if link is None:
            return
        yield link
        path = link.parent / link.readlink() / path.relative_to(link)
