"""Conventions about paths that hold in every language."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from longrein.verify._toolchains.registry import known

_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "__snapshots__", "__mocks__", "spec"})
_FIXTURE_FOLDERS = frozenset({"fixtures", "__fixtures__", "testdata"})
_VENDOR_FOLDERS = frozenset({"vendor", "third_party"})
_SITE_FOLDERS = frozenset({"doc", "docs", "site", "website"})
_NOT_MODULES = _TEST_FOLDERS | _FIXTURE_FOLDERS | {"templates", "doc", "docs", "example", "examples"}
_DOCUMENT = r"[^/]*\.(?:md|markdown|rst|adoc)"
_INERT = (
    rf"{_DOCUMENT}|docs?/(?:.*/)?(?:{_DOCUMENT}|[^/]*\.(?:png|jpe?g|gif|svg|webp))"
    r"|(?:README|CHANGELOG|CHANGES|LICEN[CS]E|COPYING|NOTICE|AUTHORS)(?:-\w+)?(?:\.txt)?"
    r"|\.gitignore|\.editorconfig|\.mailmap|\.(?:idea|vscode)/.*|\.github/(?:.*\.(?:md|ya?ml)|CODEOWNERS)"
)


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def contains(folder: str, path: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def relative(path: str, folder: str) -> str:
    return path if folder == "." else path[len(folder) + 1 :]


def upwards(path: str) -> Iterator[str]:
    """The path itself, then each folder above it, ending with `.`."""
    while path != ".":
        yield path
        path = folder_of(path)
    yield "."


def named(path: str, patterns: Iterable[str]) -> bool:
    return matches(path.rpartition("/")[2], patterns)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Patterns are for the whole path, and a star crosses slashes."""
    for pattern in patterns:
        first, last = _plain_ends(pattern)
        if path.startswith(first) and path.endswith(last) and fnmatchcase(path, pattern):
            return True
    return False


@functools.lru_cache(maxsize=1024)
def _plain_ends(pattern: str) -> tuple[str, str]:
    """The text before the first wildcard and after the last. Comparing those saves compiling most."""
    parts = re.split(r"[][*?]", pattern)
    return parts[0], parts[-1]


def files_by_folder(folders: Iterable[str], paths: Iterable[str]) -> dict[str, list[str]]:
    """Each path under the innermost of these folders that holds it."""
    known, owned = set(folders), defaultdict(list)
    for path in paths:
        if folder := next((up for up in upwards(path) if up in known), None):
            owned[folder].append(path)
    return owned


def folders_with(files: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The folders that hold such a manifest, less those of samples and of other people's code."""
    return sorted(filter(may_be_module, {folder_of(path) for path in files if named(path, patterns)}))


def may_be_module(folder: str) -> bool:
    parts = PurePosixPath(folder).parts
    is_hidden = any(part.startswith((".", "{{")) for part in parts)
    return _NOT_MODULES.isdisjoint(parts) and not (is_hidden or is_vendored(f"{folder}/"))


def in_test_folder(path: str) -> bool:
    return not _TEST_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_fixture(path: str) -> bool:
    return "{{" in path or not _FIXTURE_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_vendored(path: str) -> bool:
    return not _VENDOR_FOLDERS.union(known().package_folders).isdisjoint(path.split("/")[:-1])


def is_site(module_folder: str) -> bool:
    """A module whose source is prose."""
    return not _SITE_FOLDERS.isdisjoint(module_folder.split("/"))


def is_sample(path: str) -> bool:
    """A file that may be broken on purpose."""
    folders = path.split("/")[:-1]
    return is_fixture(path) or "templates" in folders or ("data" in folders and in_test_folder(path))


def is_inert(path_in_module: str) -> bool:
    """Prose, and settings of editors and forges. Elsewhere, even a .md file may be a test's input."""
    return re.fullmatch(_INERT, path_in_module) is not None
