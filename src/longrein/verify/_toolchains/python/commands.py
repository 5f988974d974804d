"""The commands that check one Python module."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from longrein.verify._model.contract import Check, Module, Workspace
from longrein.verify._model.readings import Footprint, Results
from longrein.verify._project import layout
from longrein.verify._project.selection import Graph
from longrein.verify._toolchains.python import origins, results
from longrein.verify._toolchains.python.automation.invocations import RunnerStart
from longrein.verify._toolchains.python.discovery import PYTEST_NAMES, is_declared
from longrein.verify._toolchains.python.interpreters import INJECTED, Environment
from longrein.verify._toolchains.python.modules import source_folder
from longrein.verify._toolchains.python.project import PythonProject
from longrein.verify._toolchains.python.proof import tracing
from longrein.verify._toolchains.python.versions import Installed
from longrein.verify._toolchains.reports.coverage_files import read_lcov
from longrein.verify._toolchains.reports.report_files import failure_in_record, new_report


@dataclass(frozen=True, kw_only=True)
class SharedByModules:
    """What the commands of one build share."""

    environment: Environment
    packages: Sequence[str]
    """The changed ones, which the tests must import from this tree."""
    copies: Sequence[Path]
    """Where else the environment could find the project's code."""
    metadata: Path | None

    @classmethod
    def of(
        cls,
        environment: Environment,
        installed: Installed,
        projects: Sequence[PythonProject],
        workspace: Workspace,
    ) -> Self:
        packages = origins.changed_packages(workspace)
        names = {project.name for project in projects if project.has_manifest}
        uninstalled = [p for p in projects if p.version and p.name not in installed.versions]
        return cls(
            environment=environment,
            packages=packages,
            copies=origins.other_copies(installed, names, packages, workspace),
            metadata=_metadata_folder(uninstalled, workspace),
        )


def _metadata_folder(projects: Sequence[PythonProject], workspace: Workspace) -> Path | None:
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


class PythonCommands:
    def __init__(
        self, shared: SharedByModules, module: Module, everyone: Sequence[Module], workspace: Workspace
    ) -> None:
        self._python = str(shared.environment.python)
        self._workspace = workspace
        self._shared = shared
        self._module = module
        self._path = module.path
        self._inner = [
            m.path for m in everyone if m.path != module.path and layout.contains(module.path, m.path)
        ]
        # The tree comes first, ahead of any installed copy of the project or of its siblings.
        needed = reversed(Graph(everyone).with_dependencies(m for m in everyone if m.id == module.id))
        roots = [source_folder(other, workspace) for other in needed]
        if not is_declared(module.path, workspace):  # Its imports may just as well start from further up.
            roots += [
                workspace.root / up for up in layout.upwards(module.path) if workspace.root / up not in roots
            ]
        search = [
            str(place)
            for place in (*roots, INJECTED, shared.metadata, workspace.env.get("PYTHONPATH"))
            if place
        ]
        env = self.variables = {
            **shared.environment.variables(workspace.env),
            "PYTHONPATH": os.pathsep.join(search),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONOPTIMIZE": "",  # It would switch `assert` off.
            "PYTEST_ADDOPTS": "",
        }
        self._basis = Check(kind="test", label="", argv=(), modules=[module], folder=module.path, env=env)

    def syntax(self, files: Sequence[str]) -> Check:
        argv = [self._python, "-I", str(INJECTED / "longrein_syntax.py"), str(self._order(files))]
        return replace(self._basis, kind="build", label="syntax check", argv=argv)

    def unittest(self, files: Sequence[str], how: RunnerStart) -> Check:
        order = self._order(files, self._methods())
        return self._test(
            "unittest", [self._python, "-m", "longrein_unittest", str(order)], order, self._path, how
        )

    def pytest(
        self, files: Sequence[str], how: RunnerStart, *, settings: str, unusual: Sequence[str], start: str
    ) -> Check:
        names = [test.name or "" for test in self._workspace.only if test.module == self._module.id]
        order = self._order(files, names if all(names) else ())
        argv = [
            *("-p", "longrein_pytest", f"--longrein-order={order}", *how.flags),
            *("--continue-on-collection-errors", "--tb=short", "--color=no"),
            *(f"--ignore={self._workspace.root / folder}" for folder in self._inner),
        ]
        if unusual and not (
            settings or how.paths
        ):  # We chose pytest, so it has to find what unittest would have.
            names = [*PYTEST_NAMES, *sorted({shlex.quote(Path(path).name) for path in unusual})]
            argv.append(f"--override-ini=python_files={' '.join(names)}")
        if "no:cacheprovider" not in settings:  # A new cache, so that no test is passed over as known.
            argv.append(f"--override-ini=cache_dir={order.with_name('cache')}")
        if start != self._path:
            argv.append(str(self._workspace.root / self._path))
        own = (path for path in how.paths if not any(layout.contains(top, path) for top in self._inner))
        argv += (str(self._workspace.root / path) for path in own)
        check = replace(
            self._test("pytest", [self._python, "-m", "pytest", *argv], order, start, how),
            excuse=results.excuse,
        )
        if not how.script:
            return check
        env = {**check.env, "PYTEST_ADDOPTS": shlex.join(argv)}
        return replace(check, label=how.script[0], argv=[self._python, *how.script], env=env)

    def script(self, how: RunnerStart) -> Check:
        """For Django, and for any other start of unittest's runner."""
        order = self._order((), self._methods())
        argv = [self._python, "-m", "longrein_django", str(order), *how.script]
        label = " ".join(word for word in how.script if not word.startswith("-"))
        return self._test(label, argv, order, self._path, how, reader=results.read_django)

    def _methods(self) -> list[str]:
        """The chosen tests, unless one of them stands for others, as a failed set-up or import does."""
        names = [str(test.name) for test in self._workspace.chosen_in(self._module)]
        return names if all(re.fullmatch(r"(?!unittest\.)[\w.]+", name) for name in names) else []

    def _test(
        self,
        label: str,
        argv: Sequence[str],
        order: Path,
        start: str,
        how: RunnerStart,
        *,
        reader: results.Reader = results.read_records,
    ) -> Check:
        workspace, folder, watch = self._workspace, self._workspace.root / start, order.with_name("watch")
        env = {name: value for name, value in how.env.items() if name not in workspace.env}
        env |= {**self._basis.env, "COVERAGE_FILE": str(order.with_name("coverage"))}
        for place in filter(None, how.env.get("PYTHONPATH", "").split(os.pathsep)):
            env["PYTHONPATH"] += f"{os.pathsep}{folder / place}"
        trace, report = order.with_name("trace"), order.with_name("report.jsonl")

        def footprints() -> Iterator[Footprint]:
            return tracing.read_trace(trace, self._module.id, reader(report, "", workspace), workspace)

        if is_traced := bool(tracing.traced_files(workspace)):
            tracing.install_trace(trace, workspace)
            env["PYTHONPATH"] = f"{trace}{os.pathsep}{env['PYTHONPATH']}"
        if self._shared.copies:
            origins.install_watch(watch, self._shared.copies, workspace)
            env["PYTHONPATH"] = f"{watch}{os.pathsep}{env['PYTHONPATH']}"

        def read(output: str) -> Results | None:
            found = reader(report, output, workspace)
            doubt = results.doubt_of_imports(report, workspace) or origins.doubt_of_watch(watch)
            return replace(found, doubt=doubt) if found and doubt else found

        return replace(
            self._basis,
            label=label,
            folder=start,
            argv=argv,
            env=env,
            read=read,
            live=report,
            spots=lambda line: failure_in_record(line, workspace),
            footprints=footprints if is_traced else None,
            coverage=lambda: [
                found for file in order.parent.glob("*.lcov") for found in read_lcov(file, folder, workspace)
            ],
        )

    def _order(self, files: Sequence[str], names: Sequence[str] = ()) -> Path:
        """Instructions for an injected script, in a file because the list can outgrow a command line."""
        order, workspace = new_report(self._workspace, "order.json"), self._workspace
        changed = [path for path in workspace.changed if path.endswith(".py")]
        about = {
            "root": str(workspace.root),
            "files": files,
            "names": names,
            "packages": self._shared.packages,
            "changed": changed,
            "trial": workspace.trial is not None,
            "hurried": workspace.is_hurried,
            "stops_early": bool(workspace.trial and workspace.trial.stops_early),
        }
        order.write_text(json.dumps(about | {"measure": changed if workspace.coverage else []}))
        return order
