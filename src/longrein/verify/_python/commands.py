"""The commands that check one Python module."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from longrein.verify import _layout
from longrein.verify._contract import Check, Module, Workspace
from longrein.verify._coverage import read_lcov
from longrein.verify._python import results
from longrein.verify._python.discovery import PYTEST_NAMES, is_declared
from longrein.verify._python.interpreters import INJECTED, Environment
from longrein.verify._python.modules import source_folder
from longrein.verify._python.project import Project
from longrein.verify._reports import new_report
from longrein.verify._selection import Graph


def metadata_folder(projects: Sequence[Project], workspace: Workspace) -> Path | None:
    """A package that runs from its source may still ask `importlib.metadata` for its own version."""
    if not projects:
        return None
    folder = new_report(workspace, "metadata")
    for project in projects:
        record = folder / f"{project.name.replace('-', '_')}.dist-info"
        record.mkdir(parents=True, exist_ok=True)
        text = f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {project.version}\n"
        (record / "METADATA").write_text(text)
    return folder


class Commands:
    def __init__(
        self,
        environment: Environment,
        module: Module,
        everyone: Sequence[Module],
        packages: Sequence[str],
        metadata: Path | None,
        workspace: Workspace,
    ) -> None:
        """`packages` are the changed ones, which the tests must import from this tree."""
        self._python = str(environment.python)
        self._workspace = workspace
        self._packages = packages
        self._path = module.path
        self._inner = [
            m.path for m in everyone if m.path != module.path and _layout.contains(module.path, m.path)
        ]
        # The tree comes first, ahead of any installed copy of the project or of its siblings.
        needed = reversed(Graph(everyone).with_dependencies(m for m in everyone if m.id == module.id))
        roots = [source_folder(other, workspace) for other in needed]
        if not is_declared(module.path, workspace):  # Its imports may just as well start from further up.
            roots += [
                workspace.root / up for up in _layout.upwards(module.path) if workspace.root / up not in roots
            ]
        search = [
            str(place) for place in (*roots, INJECTED, metadata, workspace.env.get("PYTHONPATH")) if place
        ]
        env = {
            **environment.variables(workspace.env),
            "PYTHONPATH": os.pathsep.join(search),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONOPTIMIZE": "",  # It would switch `assert` off.
            "PYTEST_ADDOPTS": "",
        }
        self._basis = Check(kind="test", label="", argv=(), modules=[module], folder=module.path, env=env)

    def syntax(self, files: Sequence[str]) -> Check:
        argv = [self._python, "-I", str(INJECTED / "longrein_syntax.py"), str(self._order(files))]
        return replace(self._basis, kind="build", label="syntax check", argv=argv)

    def unittest(self, files: Sequence[str]) -> Check:
        order = self._order(files)
        return self._test(
            "unittest", [self._python, "-m", "longrein_unittest", str(order)], order, self._path
        )

    def pytest(self, files: Sequence[str], *, settings: str, also: Sequence[str], start: str) -> Check:
        order = self._order(files)
        argv = [
            *(self._python, "-m", "pytest", "-p", "longrein_pytest", f"--longrein-order={order}"),
            *("--continue-on-collection-errors", "--tb=short", "--color=no"),
            *(f"--ignore={self._workspace.root / folder}" for folder in self._inner),
        ]
        if also and not settings:  # We chose pytest, so it has to find what unittest would have.
            names = [*PYTEST_NAMES, *sorted({shlex.quote(Path(path).name) for path in also})]
            argv.append(f"--override-ini=python_files={' '.join(names)}")
        if "no:cacheprovider" not in settings:  # A new cache, so that no test is passed over as known.
            argv.append(f"--override-ini=cache_dir={order.with_name('cache')}")
        if start != self._path:
            argv.append(str(self._workspace.root / self._path))
        return replace(self._test("pytest", argv, order, start), excuse=results.excuse)

    def django(self) -> Check:
        argv = [self._python, "manage.py", "test", "--noinput"]
        return replace(self._basis, label="manage.py test", argv=argv, read=results.read_summary)

    def _test(self, label: str, argv: Sequence[str], order: Path, start: str) -> Check:
        workspace, folder = self._workspace, self._workspace.root / start
        return replace(
            self._basis,
            label=label,
            folder=start,
            argv=argv,
            env={**self._basis.env, "COVERAGE_FILE": str(order.with_name("coverage"))},
            read=lambda output: results.read(order.with_name("report.jsonl"), workspace),
            coverage=lambda: [
                found for file in order.parent.glob("*.lcov") for found in read_lcov(file, folder, workspace)
            ],
        )

    def _order(self, files: Sequence[str]) -> Path:
        """Instructions for an injected script, in a file because the list can outgrow a command line."""
        order, workspace = new_report(self._workspace, "order.json"), self._workspace
        changed = [path for path in workspace.changed if path.endswith(".py")]
        about = {"root": str(workspace.root), "files": files, "packages": self._packages, "changed": changed}
        order.write_text(json.dumps(about | {"measure": changed if workspace.coverage else []}))
        return order
