"""The packages of a JavaScript repository, and the commands that check each."""

import json
from collections.abc import AsyncGenerator, Sequence
from pathlib import PurePosixPath
from typing import Any

from longrein import _process
from longrein._core.tables import table
from longrein._core.text import decode
from longrein._core.values import Reason
from longrein.verify import _layout
from longrein.verify._contract import Check, Job, Module, Workspace
from longrein.verify._javascript import scripts
from longrein.verify._javascript.installing import install_check
from longrein.verify._javascript.testing import excuse, test_check

_SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte")
_TEST_FILES = tuple(
    f"{stem}{suffix}"
    for stem in ("*.test", "*.spec", "*_test", "*-test", "test", "test-*")
    for suffix in _SUFFIXES
)
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_RUNNER_KEYS = ("jest", "mocha", "ava")


class JavaScript:
    name = "javascript"
    settings_files = ("package.json", ".npmrc", "jest.config.*", "vitest.*", "vite.config.*", ".mocharc*")

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        folders = _layout.folders_with(workspace.files, ["package.json"])
        modules = [module for folder in folders if (module := self._module(folder, workspace))]
        # Members of a workspace cannot be checked one by one: their siblings would go untested.
        whole = [module.path for module in modules if module.problem and module.problem.code == "unsupported"]
        return [
            m for m in modules if not any(m.path != top and _layout.contains(top, m.path) for top in whole)
        ]

    async def checks(self, job: Job, workspace: Workspace) -> AsyncGenerator[Check, None]:
        (module,) = job.test
        manifest = _parse((workspace.root / module.path / "package.json").read_bytes())
        own_scripts = _scripts(manifest)
        env = {
            # An .npmrc could otherwise make every script succeed without running it.
            "npm_config_script_shell": _process.find_program("bash", workspace.env) or "/bin/sh",
            "npm_config_update_notifier": "false",
        }
        if install := install_check(module, manifest, workspace):
            yield install
        if "build" in own_scripts:
            yield Check(
                kind="build", label="npm run build", argv=["npm", "run", "build"], env=env, excuse=excuse
            )
        if _has_tests(own_scripts) and not workspace.build_only:
            yield test_check(own_scripts, env, workspace)

    def is_test(self, path: str) -> bool:
        return _layout.named(path, _TEST_FILES) or _layout.in_test_folder(path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        if PurePosixPath(path).name != "package.json" or new is None:
            return old
        try:
            before, after = _parse(old or new), _parse(new)
        except ValueError:
            return new
        if _test_settings(before) == _test_settings(after):
            return new
        restored = {key: value for key, value in after.items() if key not in _RUNNER_KEYS}
        restored |= {key: before[key] for key in ("scripts", *_RUNNER_KEYS) if key in before}
        return json.dumps(restored).encode()

    def _module(self, folder: str, workspace: Workspace) -> Module | None:
        file = _layout.join(folder, "package.json")
        manifest, problem = {}, None
        try:
            manifest = _parse((workspace.root / file).read_bytes())
        except (OSError, ValueError) as error:
            problem = Reason(code="manifest", message=f"{file} is not a valid manifest: {error}.")
        own_scripts = _scripts(manifest)
        if manifest.get("workspaces") or (workspace.root / folder / "pnpm-workspace.yaml").exists():
            message = f"longrein cannot check the workspaces of {file}. Run their tests yourself."
            problem = Reason(code="unsupported", message=message)
        if not (problem or "build" in own_scripts or "test" in own_scripts):
            return None  # It only lists tools, such as husky in a Python repository.
        words = [word for command in scripts.expanded(own_scripts, "test") for word in command]
        named = {_layout.join(folder, "Makefile" if word == "make" else word) for word in words}
        return Module(
            toolchain=self.name,
            path=folder,
            name=str(manifest.get("name") or (workspace.home / folder).name),
            needs=frozenset(name for key in _DEPENDENCY_KEYS for name in table(manifest, key)),
            suffixes=_SUFFIXES,
            test_inputs=frozenset(named.intersection(workspace.files)),
            implied=not (problem or "build" in own_scripts or _has_tests(own_scripts)),
            problem=problem,
        )


def _parse(data: bytes) -> dict[str, Any]:
    try:
        manifest = json.loads(decode(data))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(manifest, dict):
        raise ValueError("it is not a JSON object")
    return manifest


def _scripts(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: script for name, script in table(manifest, "scripts").items() if isinstance(script, str)}


def _has_tests(own_scripts: dict[str, str]) -> bool:
    return "test" in own_scripts and not scripts.does_nothing(list(scripts.expanded(own_scripts, "test")))


def _test_settings(manifest: dict[str, Any]) -> object:
    own_scripts = _scripts(manifest)
    used: set[str] = set()
    commands = list(scripts.expanded(own_scripts, "test", used))
    return (
        commands,
        [own_scripts.get(name) for name in sorted(used)],
        [manifest.get(key) for key in _RUNNER_KEYS],
    )
