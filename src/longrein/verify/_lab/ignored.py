"""Among the files that git ignores, those that a person or a generator wrote, and no build or installer."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from longrein._core.protected import is_protected
from longrein.verify._toolchains.registry import known

_OUTPUTS = ("build", "dist", "out", "lib", "bin", "coverage")
_MARKERS = ("CACHEDIR.TAG", ".git")
_LARGEST_SOURCE = 1024 * 1024
_MOST_IN_A_FOLDER = 2000


def is_source(path: str) -> bool:
    return path.endswith(known().sources)


def is_output(name: str) -> bool:
    return name in _OUTPUTS or name in known().outputs


def small_sources(root: Path, ignored: Iterable[str]) -> list[str]:
    """Such as a generated version file. With any .gitignore that ignores itself along with them."""
    return [
        path
        for path in written_files(root, ignored)
        if (is_source(path) or path.endswith(".gitignore"))
        and not any(map(is_protected, path.split("/")))
        and (root / path).lstat().st_size <= _LARGEST_SOURCE
        and not _is_compiled(root / path)
    ]


def written_files(root: Path, ignored: Iterable[str]) -> Iterator[str]:
    """`ignored` is as `Repository.ignored` gives it. A crowded folder is taken for some tool's."""
    for path in ignored:
        if not path.endswith("/"):
            if not any(map(_is_named_by_a_tool, path.split("/"))):
                yield path
        elif not is_output(Path(path).name) and not _is_a_tools(root / path):
            files = list(itertools.islice(files_below(root, path), _MOST_IN_A_FOLDER + 1))
            yield from files if len(files) <= _MOST_IN_A_FOLDER else ()


def files_below(root: Path, path: str) -> Iterator[str]:
    for folder, inner, names in os.walk(root / path):
        inner[:] = [name for name in inner if not _is_a_tools(Path(folder, name))]
        yield from (str(Path(folder, name).relative_to(root)) for name in names)


def _is_named_by_a_tool(name: str) -> bool:
    return name.endswith(("_cache", *known().package_folders, *known().leftovers))


def _is_a_tools(folder: Path) -> bool:
    is_named_so = folder.name.startswith(".") or _is_named_by_a_tool(folder.name)
    return is_named_so or any(os.path.lexists(folder / marker) for marker in (*_MARKERS, *known().markers))


def _is_compiled(file: Path) -> bool:
    """It would be loaded in place of its source, and hide a change to that."""
    stem = functools.reduce(str.removesuffix, known().compiled_marks, file.stem)
    sources = (file.with_name(stem + suffix) for suffix in known().compiled_from)
    return any(source != file and os.path.lexists(source) for source in sources)
