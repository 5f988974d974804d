"""The edits that can keep a Rust test from running, and how to take each back."""

import tomllib
from collections.abc import Iterator
from typing import Any

from longrein._core.tables import table, tables
from longrein.verify._project import layout

SETTINGS_FILES = ("Cargo.toml", "config.toml", "config")
ONLY_TESTS = ("test.rs", "tests.rs", "*_test.rs", "*_tests.rs")


def with_old_settings(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if layout.named(layout.folder_of(path), [".cargo"]):
        return old
    if old is None or layout.is_fixture(path):
        return new
    before, after = (data.decode(errors="surrogateescape") for data in (old, new or b""))
    return (
        old if layout.named(path, ["Cargo.toml"]) and new is not None and _runs_less(before, after) else new
    )


def _runs_less(old: str, new: str) -> bool:
    try:
        before, after = tomllib.loads(old), tomllib.loads(new)
    except tomllib.TOMLDecodeError:
        return False
    return bool(set(_brakes(after)) - set(_brakes(before)) or set(_drivers(before)) - set(_drivers(after)))


def _brakes(manifest: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """Settings that turn tests or assertions off."""
    sections = [(kind, table(manifest, kind)) for kind in ("package", "lib")]
    sections += [(kind, target) for kind in ("bin", "test") for target in tables(manifest.get(kind))]
    sections += [(kind, table(manifest, "profile", kind)) for kind in ("dev", "test")]
    for kind, section in sections:
        name = str(section.get("name")) if kind in ("bin", "test") else ""
        for key in ("autotests", "test", "doctest", "harness", "debug-assertions", "overflow-checks"):
            if section.get(key) is False:
                yield kind, name, key
        if features := section.get("required-features"):
            yield kind, name, str(features)


def _drivers(manifest: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """Settings that turn tests on."""
    for target in tables(manifest.get("test")):
        yield "test", str(target.get("name")), str(target.get("path"))
    default = table(manifest, "features").get("default")
    yield from (("feature", str(name)) for name in (default if isinstance(default, list) else ()))
