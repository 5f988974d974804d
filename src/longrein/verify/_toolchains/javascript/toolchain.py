"""The JavaScript toolchain: packages and workspaces of npm, pnpm, yarn and bun."""

import json
from collections.abc import AsyncGenerator, Sequence
from pathlib import PurePosixPath
from typing import Any

from longrein.verify._model.contract import SKIPPED_BUILDS, BuildJob, Check, Module, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript import scripts
from longrein.verify._toolchains.javascript.commands import NodeCommands
from longrein.verify._toolchains.javascript.facts import SUFFIXES
from longrein.verify._toolchains.javascript.installs.installer import Installation
from longrein.verify._toolchains.javascript.installs.managers import manager_of
from longrein.verify._toolchains.javascript.modules import NAME, find_modules
from longrein.verify._toolchains.javascript.packages import parse_manifest, read_project
from longrein.verify._toolchains.javascript.proof import shortcuts

_TEST_FILES = tuple(
    f"{stem}{suffix}"
    for stem in ("*.test", "*.spec", "*_test", "*-test", "test", "test-*")
    for suffix in SUFFIXES
)
_RUNNER_KEYS = ("jest", "mocha", "ava")


class JavaScript:
    name = NAME
    settings_files = (
        "package.json",
        ".npmrc",
        "bunfig.toml",
        "jest.config.*",
        "vitest.*",
        "vite.config.*",
        ".mocharc*",
    )

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        return find_modules(workspace)

    async def checks(
        self, job: BuildJob, workspace: Workspace
    ) -> AsyncGenerator[Check | Sequence[Check], None]:
        project = read_project(job.root, workspace)
        manager = manager_of(project.top, workspace)
        installation = Installation(project, [project.at[m.path] for m in job.build], manager, workspace)
        if install := installation.check():
            with installation.keeping_manifests():
                yield install
        installation.require_own_code()
        commands = NodeCommands(job, project, manager, workspace)
        if workspace.wants_only_tests and workspace.is_copy:
            shortcuts.disarm(project.at, workspace)
        built = workspace.notes.setdefault((NAME, "built", workspace.root), set())
        has_builds = any(package.has_build for package in project.at.values())
        if workspace.trial and has_builds and not workspace.trial.needs_builds:
            workspace.trial.kept[SKIPPED_BUILDS] = "all"
        elif not built.issuperset(job.build) or job.undeclared:
            for stage in commands.builds():
                yield stage
            built.update(() if workspace.is_copy else job.build)
        if not workspace.build_only:
            for stage in commands.tests(filter(self.is_test, workspace.files)):
                yield stage

    def is_test(self, path: str) -> bool:
        return layout.named(path, _TEST_FILES) or layout.in_test_folder(path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        if PurePosixPath(path).name != "package.json" or new is None:
            return old
        try:
            before, after = parse_manifest(old or new), parse_manifest(new)
        except ValueError:
            return new
        if _test_settings(before) == _test_settings(after):
            return new
        restored = {key: value for key, value in after.items() if key not in _RUNNER_KEYS}
        restored |= {key: before[key] for key in ("scripts", *_RUNNER_KEYS) if key in before}
        return json.dumps(restored).encode()


def _test_settings(manifest: dict[str, Any]) -> object:
    own_scripts = scripts.of(manifest)
    names = ("test", *scripts.for_tests(own_scripts))
    # In their order, since that is the order in which a pattern runs them.
    reached = {name: [*scripts.reached(own_scripts, name).items()] for name in names}
    return reached, [manifest.get(key) for key in _RUNNER_KEYS]
