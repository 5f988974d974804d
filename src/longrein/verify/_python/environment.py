"""Choosing the environment for a project's tests, and bringing it up to date with the project's own tool."""

import contextlib
import json
import tomllib
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from longrein import _process
from longrein._core.state import folder_key, prepare
from longrein._core.tables import tables
from longrein._core.text import decode, listing
from longrein.verify._contract import Check, UnverifiableError, Workspace
from longrein.verify._python import interpreters
from longrein.verify._python.interpreters import Environment
from longrein.verify._python.project import Project, distribution_name

_STAMP = "longrein-installed.json"
_LOCKFILES = {"uv": "uv.lock", "poetry": "poetry.lock"}
_PIP = ("-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-input")


class Provision:
    """`environment` is known once `installs` has run to its end."""

    environment: Environment

    def __init__(
        self, root: str, projects: Mapping[str, Project], workspace: Workspace, *, pytest: bool
    ) -> None:
        self._root = root
        self._projects = projects
        self._workspace = workspace
        self._tools = ["pytest"] if pytest else []
        declared = [item for project in projects.values() for item in project.requirements if ";" not in item]
        self._wanted = {name: item for item in (*self._tools, *declared) if (name := distribution_name(item))}
        # Outside of ours, the managers would take it for the project's.
        self._unactivated = {"VIRTUAL_ENV": "", "PATH": interpreters.foreign_path(workspace.env)}

    async def installs(self) -> AsyncIterator[Check]:
        """Each is resumed only after it has passed."""
        workspace = self._workspace
        own = interpreters.in_the_tree(self._root, workspace)
        manager = next(
            (name for name, lock in _LOCKFILES.items() if (workspace.home / self._root / lock).exists()), None
        )
        program = manager and _process.find_program(manager, workspace.env)
        if manager and program:
            steps = self._with_manager(manager, program, own)
        elif found := own or interpreters.activated(workspace.env):
            steps = self._in_place(found, may_install=bool(own) and not manager)
        else:
            steps = self._without_environment()
        async for check in steps:
            yield check

    async def _with_manager(
        self, manager: str, program: str, own: Environment | None
    ) -> AsyncIterator[Check]:
        found = own or await self._poetry_environment(manager, program)
        if self._workspace.install and (found is None or await self._is_stale(found, _LOCKFILES[manager])):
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
                words = ["sync", "--locked", "--inexact", "--all-packages", *extras, *groups]
                env |= {"UV_PROJECT_ENVIRONMENT": str(own.python.parents[1])} if own else {}
            yield Check(kind="install", label=f"{manager} {words[0]}", argv=[program, *words], env=env)
            found = interpreters.in_the_tree(self._root, self._workspace) or await self._poetry_environment(
                manager, program
            )
        if found is None:
            raise _no_environment()
        async for check in self._in_place(found, may_install=False):
            yield check

    async def _in_place(self, found: Environment, *, may_install: bool) -> AsyncIterator[Check]:
        self.environment = found
        installed = await found.installed(self._workspace)
        ours = {project.name for project in self._projects.values()}
        missing = {
            name: item for name, item in self._wanted.items() if name not in installed and name not in ours
        }
        if missing and may_install and self._workspace.install and "pip" in installed:
            plain = [item.split(" #")[0].rstrip(" \\") for item in missing.values()]
            yield Check(kind="install", label="pip install", argv=[str(found.python), *_PIP, *plain])
        elif absent := [name for name in self._tools if name in missing]:
            remedy = f"Add it to the project's test dependencies, or to {found.python.parents[1]}."
            raise UnverifiableError(
                f"The project's environment has no {listing(absent)}.", remedy, code="missing-tool"
            )

    async def _without_environment(self) -> AsyncIterator[Check]:
        """The Python on PATH, if it has all that is needed; else an environment that we keep."""
        workspace, projects = self._workspace, self._projects
        self.environment = system = interpreters.on_path(workspace.env)
        tools = [*self._tools, *(["coverage"] if workspace.coverage else [])]
        wanted = {
            *self._wanted,
            *tools,
            *(project.name for project in projects.values() if project.must_be_built),
        }
        wanted -= {project.name for project in projects.values() if not project.must_be_built}
        if not wanted or wanted <= (await system.installed(workspace)).keys():
            return
        folder = workspace.state / "environments" / folder_key(workspace.home / self._root)
        self.environment = Environment(python=folder / "bin/python")
        siblings = {project.name for project in projects.values()}
        arguments = [
            word
            for path, p in projects.items()
            for word in p.install_arguments(workspace.home / path, siblings)
        ]
        stamp = json.dumps([arguments, tools, [(p.requirements, p.manifests) for p in projects.values()]])
        usable = self.environment.python.exists() and (folder / _STAMP).exists()
        if usable and (not workspace.install or (folder / _STAMP).read_text() == stamp):
            return
        if not workspace.install:
            raise _no_environment()
        prepare(workspace.state)
        if not usable:
            create = [str(system.python), "-I", "-m", "venv", "--clear", str(folder)]
            yield Check(kind="install", label="python -m venv", argv=create)
        if arguments or tools:
            yield Check(
                kind="install",
                label="pip install",
                argv=[str(self.environment.python), *_PIP, *arguments, *tools],
            )
        (folder / _STAMP).write_text(stamp)

    async def _poetry_environment(self, manager: str, program: str) -> Environment | None:
        """Poetry keeps it outside the tree, under a name made from the project's path."""
        if manager == "poetry":
            argv = [program, "-C", str(self._workspace.home / self._root), "env", "info", "--path"]
            with contextlib.suppress(UnverifiableError):
                prefix = Path((await self._workspace.ask(argv, self._root, self._unactivated)).strip())
                return Environment(python=prefix / "bin/python")
        return None

    async def _is_stale(self, found: Environment, lockfile: str) -> bool:
        installed = await found.installed(self._workspace)
        locked = defaultdict(set)
        with contextlib.suppress(OSError, tomllib.TOMLDecodeError):
            document = tomllib.loads(decode((self._workspace.root / self._root / lockfile).read_bytes()))
            for package in tables(document.get("package")):
                if version := package.get("version"):
                    locked[distribution_name(str(package.get("name")))].add(version)
        behind = any(name in locked and version not in locked[name] for name, version in installed.items())
        return behind or not self._wanted.keys() <= installed.keys()


def _no_environment() -> UnverifiableError:
    remedy = "Create a .venv with its dependencies, or let longrein install them."
    return UnverifiableError("The project has no Python environment.", remedy, code="install")
