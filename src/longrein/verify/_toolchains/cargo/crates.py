"""A workspace and its crates, as `cargo metadata` sees them."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein._core.tables import table, tables
from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._project import layout

SURVEYED = (__name__, "surveyed")
"""The key in a workspace's notes for the projects of the tree itself, by their roots."""

_FILE_NAME = re.compile(r'"([\w./ -]{1,200}\.\w+)"')


@dataclass(frozen=True, kw_only=True)
class Crate:
    name: str
    folder: str
    needs: frozenset[str]
    entry_points: Mapping[str, str]
    """The first file of each target, with the flag that chooses that."""
    fuzzer: bool
    features: Mapping[str, Sequence[str]]
    """Each with those that it turns on."""
    required_features: Mapping[str, Sequence[str]]
    """By the first file of each target."""

    def implied_by(self, names: Iterable[str]) -> set[str]:
        found = [name for name in names if name in self.features]
        for name in found:
            found += (other for other in self.features[name] if other in self.features and other not in found)
        return set(found)


@dataclass(frozen=True, kw_only=True)
class CargoProject:
    root: str
    crates: Mapping[str, Crate]
    """By folder."""
    target: Path


async def read_project(folder: str, workspace: Workspace) -> CargoProject:
    answer = await workspace.ask(["cargo", "metadata", "--format-version=1", "--no-deps"], folder)
    try:
        metadata = json.loads(answer)
        root, target = workspace.from_top(metadata["workspace_root"]), Path(metadata["target_directory"])
    except (ValueError, LookupError, TypeError):
        raise UnverifiableError(f"`cargo` in {folder} did not describe it.", code="manifest") from None
    patched = _patched(workspace.root / root / "Cargo.toml")
    crates = [_crate(package, patched, workspace) for package in tables(metadata.get("packages"))]
    if any(path.split("/")[0] == ".." for path in (root, *(crate.folder for crate in crates))):
        raise UnverifiableError(f"The Cargo workspace of {folder} reaches outside the repository.")
    return CargoProject(root=root, crates={crate.folder: crate for crate in crates}, target=target)


def files_named_in(sources: Iterable[str], folder: str, workspace: Workspace) -> Iterator[str]:
    """What `include_str!`, `#[path]` or a test may read: from the source's folder, or from the crate's."""
    for source in sources:
        with contextlib.suppress(OSError):
            for name in _FILE_NAME.findall((workspace.root / source).read_text(errors="replace")):
                yield layout.join(layout.folder_of(source), name)
                yield layout.join(folder, name.lstrip("/"))


def _crate(package: dict[str, Any], patched: set[str], workspace: Workspace) -> Crate:
    dependencies = tables(package["dependencies"])
    return Crate(
        name=package["name"],
        folder=layout.folder_of(workspace.from_top(package["manifest_path"])),
        needs=frozenset(d["name"] for d in dependencies if d.get("path") or d["name"] in patched),
        entry_points={workspace.from_top(t["src_path"]): _flag(t) for t in tables(package["targets"])},
        fuzzer=bool(table(package, "metadata").get("cargo-fuzz")),
        features=table(package, "features"),
        required_features={
            workspace.from_top(t["src_path"]): t.get("required-features", ())
            for t in tables(package["targets"])
        },
    )


def _flag(target: dict[str, Any]) -> str:
    kind = target["kind"][0]
    return f"--{kind}={target['name']}" if kind in ("bin", "test", "example", "bench") else "--lib"


def _patched(manifest: Path) -> set[str]:
    """The published crates that `[patch]` replaces with a folder."""
    try:
        sources = table(tomllib.loads(manifest.read_text(errors="replace")), "patch")
    except (OSError, tomllib.TOMLDecodeError):
        return set()
    patches = (patch for source in sources.values() for patch in table(source).items())
    return {table(entry).get("package", name) for name, entry in patches if "path" in table(entry)}
