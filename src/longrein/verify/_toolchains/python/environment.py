"""Choosing the environment for a project's tests, and bringing it up to date with the project's own tool."""

import contextlib
import json
import tomllib
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from longrein import _process
from longrein._core.disk.state import folder_key, prepare
from longrein._core.tables import tables
from longrein._core.text import decode, listing
from longrein.verify._model.contract import Check, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.python import interpreters
from longrein.verify._toolchains.python.facts import PYTHON
from longrein.verify._toolchains.python.interpreters import Environment
from longrein.verify._toolchains.python.project import PythonProject, read_project
from longrein.verify._toolchains.python.requirements import distribution_name
from longrein.verify._toolchains.python.stamps import Stamp
from longrein.verify._toolchains.python.versions import Installed

_LOCKFILES = {manager: lockfile for lockfile, manager in PYTHON.managers.items()}
# Test runs write no bytecode, so each would compile every dependency again. pip does this unasked.
_COMPILE = "--compile-bytecode"
_PIP = ("-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-input")


class Provision:
    """`environment` is known once `installs` has run to its end."""

    environment: Environment
    _listed: tuple[Environment, Installed] | None = None

    def __init__(
        self,
        root: str,
        projects: Mapping[str, PythonProject],
        workspace: Workspace,
        *,
        pytest: bool,
        others: Sequence[str],
    ) -> None:
        """`others` are the folders of the projects that are no part of this build."""
        self._others = others
        self._root = root
        self._projects = projects
        self._workspace = workspace
        self._tools = ["pytest"] if pytest else []
        ours = {None, *(project.name for project in projects.values() if project.has_manifest)}
        declared = [item for project in projects.values() for item in project.requirements]
        declared = [item for item in declared if distribution_name(item) not in ours]
        # One that another project requires from a folder never comes from an index.
        local = {distribution_name(item) for item in declared if " @ file:" in item}
        self._wanted = [*self._tools, *(r for r in declared if "@" in r or distribution_name(r) not in local)]
        self._constraints = [item for project in projects.values() for item in project.constraints]
        # Outside of ours, the managers would take it for the project's.
        self._unactivated = {"VIRTUAL_ENV": "", "PATH": interpreters.foreign_path(workspace.env)}

    async def installs(self) -> AsyncIterator[Check]:
        """Each is resumed only after it has passed."""
        workspace = self._workspace
        own = interpreters.in_the_tree(self._root, workspace)
        manager = next(
            (name for name, lock in _LOCKFILES.items() if (workspace.project / self._root / lock).exists()),
            None,
        )
        program = manager and _process.find_program(manager, workspace.env)
        found = own or interpreters.activated(workspace.env)
        if manager and program:
            steps = self._with_manager(manager, program, own)
        elif manager and found:
            await self._accept_locked(found, manager, synced=False)
            return
        elif found:
            steps = self._in_place(found, may_install=bool(own))
        else:
            steps = self._without_environment()
        async for check in steps:
            yield check
            self._listed = None

    async def installed(self) -> Installed:
        return await self._installed(self.environment)

    async def _with_manager(
        self, manager: str, program: str, own: Environment | None
    ) -> AsyncIterator[Check]:
        found = own or await self._poetry_environment(manager, program)
        if self._workspace.install and (found is None or await self._is_stale(found, manager)):
            # Neither form removes a package or rewrites the lockfile.
            words = ["install", "--no-interaction"]
            env = dict(self._unactivated)
            if manager == "uv":
                extras = sorted(
                    {f"--extra={name}" for project in self._projects.values() for name in project.test_extras}
                )
                groups = sorted(
                    {f"--group={name}" for project in self._projects.values() for name in project.test_groups}
                )
                words = ["sync", "--locked", "--inexact", "--all-packages", _COMPILE, *extras, *groups]
                env |= {"UV_PROJECT_ENVIRONMENT": str(own.python.parents[1])} if own else {}
            yield Check(kind="install", label=f"{manager} {words[0]}", argv=[program, *words], env=env)
            found = interpreters.in_the_tree(self._root, self._workspace) or await self._poetry_environment(
                manager, program
            )
        if found is None:
            raise _no_environment()
        await self._accept_locked(found, manager, synced=self._workspace.install)

    async def _accept_locked(self, found: Environment, manager: str, *, synced: bool) -> None:
        """What the manager installed is right, even where it overrides a requirement."""
        self.environment = found
        installed = await self._installed(found)
        if not (synced or self._workspace.is_copy):  # A copy borrows what the tree accepted.
            self._refuse([*self._conflicts(installed), *self._behind(installed, manager)], installed)
        self._require_tools(installed)

    async def _in_place(self, found: Environment, *, may_install: bool) -> AsyncIterator[Check]:
        self.environment = found
        installed = await self._installed(found)
        unmet = [*installed.missing(self._wanted), *self._conflicts(installed)]
        if unmet and may_install and self._workspace.install and (installer := self._installer(installed)):
            options = [word for project in self._projects.values() for word in project.index_options]
            # What is met has to stay so, also for a project that shares the environment.
            present = (*self._wanted, *self._constraints, *self._neighbours_requirements())
            met = [r for r in present if "@" not in r and distribution_name(r) in installed.versions]
            met = [r for r in met if not installed.conflicting([r])]
            editable = {
                r: path for project in self._projects.values() for r, path in project.editable.items()
            }
            named = (f"--editable={editable[r]}" if r in editable else r for r in (*unmet, *met))
            argv = [*installer, *options, *dict.fromkeys(named)]
            yield Check(kind="install", label="pip install", argv=argv)
            installed = await self._installed(found)
        self._refuse(self._conflicts(installed), installed)
        self._require_tools(installed)

    async def _without_environment(self) -> AsyncIterator[Check]:
        """The Python on PATH, if it has all that is needed; else an environment that we keep."""
        workspace = self._workspace
        self.environment = system = interpreters.on_path(workspace.env)
        wanted = [*self._wanted, *(p.name for p in self._projects.values() if p.must_be_built)]
        if not (wanted or workspace.coverage):
            return
        installed = await self._installed(system)
        if installed.missing(wanted) or self._conflicts(installed):
            async for check in self._kept_environment(system):
                yield check
            with contextlib.suppress(UnverifiableError):
                await self._add_coverage()
        elif workspace.coverage and installed.missing(["coverage"]):
            try:  # Only to measure, so a failure costs the measurement and nothing else.
                async for check in self._kept_environment(system):
                    await workspace.ask(check.argv, self._root)
                await self._add_coverage()
            except UnverifiableError:
                self.environment = system

    async def _kept_environment(self, system: Environment) -> AsyncIterator[Check]:
        workspace, projects = self._workspace, self._projects
        folder = workspace.state / "environments" / folder_key(workspace.project / self._root)
        self.environment = Environment(python=folder / "bin/python")
        siblings = {project.name for project in projects.values() if project.has_manifest}
        arguments = [
            word
            for path, p in projects.items()
            for word in p.install_arguments(workspace.project / path, siblings)
        ]
        declared = [(p.requirements, p.constraints, p.manifests) for p in projects.values()]
        stamp, wanted = Stamp(folder), json.dumps([arguments, self._tools, declared])
        usable = self.environment.python.exists() and stamp.exists()
        if not (usable or workspace.install):
            raise _no_environment()
        if workspace.install and not (usable and stamp.says(wanted)):
            prepare(workspace.state)
            if usable:
                stamp.doubt()
            else:
                create = [str(system.python), "-I", "-m", "venv", "--clear", str(folder)]
                yield Check(kind="install", label="python -m venv", argv=create)
            if arguments or self._tools:
                argv = [str(self.environment.python), *_PIP, *arguments, *self._tools]
                yield Check(kind="install", label="pip install", argv=argv)
            stamp.write(wanted)
        installed = await self._installed(self.environment)
        self._refuse(self._conflicts(installed), installed)

    async def _add_coverage(self) -> None:
        """Apart from the project's requirements: it is no reason to install those again."""
        workspace = self._workspace
        if workspace.coverage and workspace.install and (await self.installed()).missing(["coverage"]):
            await workspace.ask([str(self.environment.python), *_PIP, "--retries=1", "coverage"], self._root)

    async def _poetry_environment(self, manager: str, program: str) -> Environment | None:
        """Poetry keeps it outside the tree, under a name made from the project's path."""
        if manager == "poetry":
            argv = [program, "-C", str(self._workspace.project / self._root), "env", "info", "--path"]
            with contextlib.suppress(UnverifiableError):
                prefix = Path((await self._workspace.ask(argv, self._root, self._unactivated)).strip())
                return Environment(python=prefix / "bin/python")
        return None

    async def _installed(self, environment: Environment) -> Installed:
        if self._listed is None or self._listed[0] != environment:
            self._listed = environment, await environment.installed(self._workspace)
        return self._listed[1]

    def _installer(self, installed: Installed) -> list[str] | None:
        python = str(self.environment.python)
        if "pip" in installed.versions:
            return [python, *_PIP]
        uv = _process.find_program("uv", self._workspace.env)
        return [uv, "pip", "install", _COMPILE, "--python", python] if uv else None

    def _neighbours_requirements(self) -> list[str]:
        workspace = self._workspace
        sharing = (f for f in self._others if interpreters.in_the_tree(f, workspace) == self.environment)
        return [item for folder in sharing for item in read_project(workspace.root / folder).requirements]

    def _conflicts(self, installed: Installed) -> list[str]:
        return installed.conflicting([*self._wanted, *self._constraints])

    def _refuse(self, conflicts: Sequence[str], installed: Installed) -> None:
        """Tests that ran on another version say nothing about this one."""
        if conflicts:
            found = [f"{r} (it has {installed.describe(r)})" for r in conflicts]
            cause = f"The project's environment does not meet {listing(found)}."
            raise UnverifiableError(cause, f"Update {self.environment.python.parents[1]}.", code="install")

    def _require_tools(self, installed: Installed) -> None:
        if absent := installed.missing(self._tools):
            remedy = f"Add it to the project's test dependencies, or to {self.environment.python.parents[1]}."
            raise UnverifiableError(
                f"The project's environment has no {listing(absent)}.", remedy, code="missing-tool"
            )

    async def _is_stale(self, found: Environment, manager: str) -> bool:
        # Only the manager can tell whether its lockfile still fits an edited manifest.
        if any(layout.join(path, "pyproject.toml") in self._workspace.changed for path in self._projects):
            return True
        installed = await self._installed(found)
        return bool(
            installed.missing(self._wanted) or self._conflicts(installed) or self._behind(installed, manager)
        )

    def _behind(self, installed: Installed, manager: str) -> list[str]:
        """The lockfile's pins that the environment has another version of."""
        lockfile = _LOCKFILES[manager]
        locked = defaultdict(set)
        with contextlib.suppress(OSError, tomllib.TOMLDecodeError):
            document = tomllib.loads(decode((self._workspace.root / self._root / lockfile).read_bytes()))
            for package in tables(document.get("package")):
                if version := package.get("version"):
                    locked[distribution_name(str(package.get("name")))].add(version)
        versions = installed.versions.items()
        return [
            f"{name}=={max(locked[name])}"
            for name, have in versions
            if name in locked and have not in locked[name]
        ]


def _no_environment() -> UnverifiableError:
    remedy = "Create a .venv with its dependencies, or let longrein install them."
    return UnverifiableError("The project has no Python environment.", remedy, code="install")
