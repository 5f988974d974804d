"""Packages and workspaces, as their manifests describe them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from longrein._core.tables import table
from longrein._core.text import decode, decode_json
from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript import globs, scripts

_DEPENDENCY_KEYS = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")


@dataclass(frozen=True, kw_only=True)
class NodePackage:
    path: str
    name: str
    manifest: Mapping[str, Any]
    is_top: bool = False
    """Of a workspace with members."""
    test_script: str = "test"
    handed_down: str = "test"
    """Of a top: the script that is run for each member that has it, as its tests."""

    @cached_property
    def scripts(self) -> dict[str, str]:
        return scripts.of(self.manifest)

    @cached_property
    def needs(self) -> dict[str, str]:
        declared = self.declared(*_DEPENDENCY_KEYS)
        aliases = (re.match(r"workspace:(@?[^@]+)@.*", spec) for spec in declared.values())
        return declared | {alias[1]: alias[0] for alias in aliases if alias}

    @cached_property
    def test_commands(self) -> list[list[str]]:
        return list(scripts.expanded(self.scripts, self.test_script))

    @cached_property
    def has_tests(self) -> bool:
        return self._has_own(self.test_script, self.handed_down)

    @cached_property
    def has_build(self) -> bool:
        return self._has_own("build", "build") if self.is_top else "build" in self.scripts

    def declared(self, *keys: str) -> dict[str, str]:
        return {name: str(spec) for key in keys for name, spec in table(self.manifest, key).items()}

    def _has_own(self, script: str, of_members: str) -> bool:
        """The members' scripts are run for the members, so a top that only calls them has none."""
        own = [
            words
            for words in scripts.expanded(self.scripts, script)
            if not (self.is_top and scripts.fans_out(words) and scripts.names(words, of_members))
        ]
        writes = any(word.startswith(">") for words in own for word in words)  # Even `echo` can prepare them.
        prepares = self.is_top and writes and any(scripts.calls_to_members(self.scripts, script))
        return script in self.scripts and (prepares or not scripts.does_nothing(own))


@dataclass(frozen=True, kw_only=True)
class NodeProject:
    """What one install serves: a package, and its members if it has any."""

    top: NodePackage
    members: Sequence[NodePackage]

    @cached_property
    def at(self) -> dict[str, NodePackage]:
        return {package.path: package for package in (self.top, *self.members)}


def read_project(folder: str, workspace: Workspace) -> NodeProject:
    """Raises `UnverifiableError`."""
    manifest = _read_manifest(folder, workspace)
    members = [
        _package(path, _read_manifest(path, workspace), workspace)
        for path in _member_folders(folder, manifest, workspace)
    ]
    paths: dict[str, str] = {}
    for member in members:
        if _declared_patterns(member.manifest):
            raise UnverifiableError(f"longrein cannot check the workspace inside a workspace, {member.path}.")
        if member.manifest.get("name") and paths.setdefault(member.name, member.path) != member.path:
            cause = f"{paths[member.name]} and {member.path} are both named {member.name}."
            raise UnverifiableError(cause, code="manifest")
    return _with_test_scripts(_package(folder, manifest, workspace, is_top=bool(members)), members)


def parse_manifest(data: bytes) -> dict[str, Any]:
    try:
        manifest = json.loads(decode_json(data))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(manifest, dict):
        raise ValueError("it is not a JSON object")
    return manifest


def _with_test_scripts(top: NodePackage, members: Sequence[NodePackage]) -> NodeProject:
    """A member without a `test` script is tested by the one that the top's calls, such as `test:unit`."""
    calls = [words for words, _ in scripts.calls_to_members(top.scripts, "test")]

    def adapted(member: NodePackage) -> NodePackage:
        called = (s for words in calls for s in scripts.for_tests(member.scripts) if scripts.names(words, s))
        name = next(called, "test")
        return member if name == "test" else replace(member, test_script=name)

    members = [*map(adapted, members)]
    others = sorted({member.test_script for member in members} - {"test"})
    if others and all(m.test_script == others[0] for m in members if others[0] in m.scripts):
        top = replace(top, handed_down=others[0])
    return NodeProject(top=top, members=members)


def _package(
    path: str, manifest: dict[str, Any], workspace: Workspace, *, is_top: bool = False
) -> NodePackage:
    name = str(manifest.get("name") or workspace.name_of(path))
    return NodePackage(path=path, name=name, manifest=manifest, is_top=is_top)


def _read_manifest(folder: str, workspace: Workspace) -> dict[str, Any]:
    file = layout.join(folder, "package.json")
    try:
        return parse_manifest((workspace.root / file).read_bytes())
    except (OSError, ValueError) as error:
        if (
            isinstance(error, FileNotFoundError)
            and (workspace.root / folder / "pnpm-workspace.yaml").exists()
        ):
            return {}
        raise UnverifiableError(f"{file} is not a valid manifest: {error}.", code="manifest") from None


def _declared_patterns(manifest: Mapping[str, Any]) -> object:
    declared = manifest.get("workspaces")
    return (declared.get("packages") if isinstance(declared, dict) else declared) or []


def _member_folders(folder: str, manifest: Mapping[str, Any], workspace: Workspace) -> list[str]:
    top = workspace.root / folder
    pnpm = top / "pnpm-workspace.yaml"
    try:
        patterns = globs.of_pnpm(decode(pnpm.read_bytes())) if pnpm.exists() else []
        declared = patterns or _declared_patterns(manifest)
        if not isinstance(declared, list) or not all(isinstance(pattern, str) for pattern in declared):
            raise ValueError("`workspaces` is not a list of patterns")
        if not declared:
            return []
        inside = [layout.relative(path, folder) for path in workspace.files if layout.contains(folder, path)]
        folders = [layout.folder_of(path) for path in inside if path.endswith("/package.json")]
        # Git lists a submodule, or a link to a folder, as one file.
        folders += [
            path for path in globs.matching(declared, inside) if (top / path / "package.json").exists()
        ]
        matched = globs.matching(
            declared, (path for path in folders if "node_modules" not in path.split("/"))
        )
    except (OSError, ValueError) as error:
        raise UnverifiableError(
            f"longrein cannot tell the members of the workspace in {folder}: {error}."
        ) from None
    return sorted(layout.join(folder, path) for path in matched)
