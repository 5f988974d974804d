"""Conventions about paths that hold in every language."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "__snapshots__", "__mocks__", "spec"})
_FIXTURE_FOLDERS = frozenset({"fixtures", "__fixtures__", "testdata"})
_VENDOR_FOLDERS = frozenset({"node_modules", "vendor", "third_party", "site-packages"})
_SITE_FOLDERS = frozenset({"doc", "docs", "site", "website"})
_NOT_MODULES = (
    _TEST_FOLDERS | _FIXTURE_FOLDERS | _VENDOR_FOLDERS | {"templates", "doc", "docs", "example", "examples"}
)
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
    name = posixpath.basename(path)
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Patterns are for the whole path, and a star crosses slashes."""
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def files_named_by(words: Iterable[str], folder: str, files: set[str]) -> frozenset[str]:
    """The project's files that a command in this folder mentions."""
    return frozenset({join(folder, "Makefile" if word == "make" else word) for word in words} & files)


def folders_with(files: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The folders that hold such a manifest, less those of samples and of other people's code."""
    return sorted({folder_of(path) for path in files if named(path, patterns) and may_be_module(path)})


def may_be_module(manifest: str) -> bool:
    parts = PurePosixPath(manifest).parts[:-1]
    return _NOT_MODULES.isdisjoint(parts) and not any(part.startswith((".", "{{")) for part in parts)


def in_test_folder(path: str) -> bool:
    return not _TEST_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_fixture(path: str) -> bool:
    return "{{" in path or not _FIXTURE_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_vendored(path: str) -> bool:
    return not _VENDOR_FOLDERS.isdisjoint(path.split("/")[:-1])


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
