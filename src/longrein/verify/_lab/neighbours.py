"""What a project needs from beside its own folder, as a dependency on `../sibling` does.

A copy of the project lies as deep in a folder of ours as those paths climb, and finds links there.
"""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fnmatch import translate
from pathlib import Path

from longrein.verify._project import layout
from longrein.verify._toolchains.registry import known

_MANIFESTS = ("Makefile", "longrein.toml")
_UPWARDS = re.compile(r"""(?<![\w.])(?:\.\./)+[^\s"'<>,;:()\[\]{}*$#]+""")


def neighbours(project: Path, files: Iterable[str], *, read_in: Path) -> set[Path]:
    """Those that the files name, as they are in `read_in`, and those that these name in turn."""
    named = [
        Path(os.path.normpath((project / path).parent / target))
        for path in _links_and_manifests(read_in, files)
        for target in _targets(read_in, path)
    ]
    found: set[Path] = set()
    seen: set[Path] = set()
    while named:
        place = named.pop()
        if place in seen or place.is_relative_to(project) or project.is_relative_to(place):
            continue
        seen.add(place)
        folders = [up for up in (place, *place.parents) if not project.is_relative_to(up)]
        if not os.path.exists(folders[-1]):  # noqa: PTH110 - pathlib's raises where it may not look
            continue
        found.add(folders[-1])
        for folder in folders:
            with contextlib.suppress(OSError):
                targets = [target for file in folder.iterdir() for target in _targets(folder, file.name)]
                named += (Path(os.path.normpath(folder / target)) for target in targets)
    return found


def place_for(project: Path, needed: Collection[Path], top: Path) -> Path:
    """Where below `top` a copy of the project has room for them."""
    above = min((place.parent for place in needed), key=lambda up: len(up.parts), default=project.parent)
    return top / project.relative_to(above)


def link(project: Path, needed: Iterable[Path], copy: Path, top: Path) -> list[Path]:
    """Returns the links. One that would lie outside `top` is not made."""
    links = []
    for place in needed:
        beside = Path(os.path.normpath(copy / os.path.relpath(place, project)))
        if beside.parent.is_relative_to(top) and not copy.is_relative_to(beside):
            if not os.path.lexists(beside):
                beside.symlink_to(place)
            if beside.is_symlink():
                links.append(beside)
    return links


def _links_and_manifests(root: Path, files: Iterable[str]) -> Iterator[str]:
    """Reading a folder tells which of its files are links, at far less cost than asking for each."""
    names = defaultdict[str, set[str]](set)
    for path in files:
        folder, _, name = path.rpartition("/")
        names[folder].add(name)
    is_manifest = re.compile("|".join(map(translate, (*_MANIFESTS, *known().manifests)))).match
    for folder, own in names.items():
        with contextlib.suppress(OSError), os.scandir(root / folder) as entries:
            wanted = [e.name for e in entries if e.name in own and (e.is_symlink() or is_manifest(e.name))]
            yield from (layout.join(folder, name) for name in wanted)


def _targets(root: Path, path: str) -> Iterator[str]:
    file = f"{root}/{path}"
    with contextlib.suppress(OSError):
        if os.path.islink(file) and (target := os.readlink(file)).startswith("../"):  # noqa: PTH114, PTH115 - for speed
            yield target
        if layout.named(path, (*_MANIFESTS, *known().manifests)) and Path(file).is_file():
            yield from _UPWARDS.findall(Path(file).read_text(errors="replace").replace("\0", ""))
