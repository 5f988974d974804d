"""Among the files that git ignores, those that a person or a generator wrote, and no build or installer."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from longrein._core.protected import is_protected

BUILD_OUTPUTS = {"target", "build", "dist", "out", "lib", "bin", ".gradle", ".next", ".turbo", "coverage"}
SOURCE_ENDINGS = (
    *(".py", ".pyi", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte"),
    *(".go", ".rs", ".java", ".kt", ".scala", ".c", ".cc", ".cpp", ".h", ".hpp", ".cs", ".rb", ".php"),
    *(".proto", ".graphql", ".sh"),
)
_NOT_WRITTEN = ("node_modules", "site-packages", "htmlcov", "cache__", "_cache", ".egg-info")
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", ".git")
_COMPILED_FROM = (".ts", ".tsx", ".mts", ".cts", ".pyx")
_LARGEST_SOURCE = 1024 * 1024
_MOST_IN_A_FOLDER = 2000


def small_sources(root: Path, ignored: Iterable[str]) -> list[str]:
    """Such as a generated _version.py. With any .gitignore that ignores itself along with them."""
    return [
        path
        for path in written_files(root, ignored)
        if path.endswith((*SOURCE_ENDINGS, ".gitignore"))
        and not any(map(is_protected, path.split("/")))
        and (root / path).lstat().st_size <= _LARGEST_SOURCE
        and not _is_compiled(root / path)
    ]


def written_files(root: Path, ignored: Iterable[str]) -> Iterator[str]:
    """`ignored` is as `Repository.ignored` gives it. A crowded folder is taken for some tool's."""
    for path in ignored:
        if not path.endswith("/"):
            if not any(part.endswith(_NOT_WRITTEN) for part in path.split("/")):
                yield path
        elif Path(path).name not in BUILD_OUTPUTS and not _is_a_tools(root / path):
            files = list(itertools.islice(files_below(root, path), _MOST_IN_A_FOLDER + 1))
            yield from files if len(files) <= _MOST_IN_A_FOLDER else ()


def files_below(root: Path, path: str) -> Iterator[str]:
    for folder, inner, names in os.walk(root / path):
        inner[:] = [name for name in inner if not _is_a_tools(Path(folder, name))]
        yield from (str(Path(folder, name).relative_to(root)) for name in names)


def _is_a_tools(folder: Path) -> bool:
    is_named_so = folder.name.startswith(".") or folder.name.endswith(_NOT_WRITTEN)
    return is_named_so or any(os.path.lexists(folder / marker) for marker in _MARKERS)


def _is_compiled(file: Path) -> bool:
    """It would be loaded in place of its source, and hide a change to that."""
    stem = file.stem.removesuffix(".d")
    sources = (file.with_name(stem + suffix) for suffix in _COMPILED_FROM)
    return any(source != file and os.path.lexists(source) for source in sources)
