"""The commands that check one Python module."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from longrein.verify._contract import Check, Module, Workspace
from longrein.verify._python import results
from longrein.verify._python.discovery import PYTEST_NAMES
from longrein.verify._python.environment import INJECTED, Environment
from longrein.verify._reports import new_report


class Commands:
    def __init__(
        self, environment: Environment, module: Module, workspace: Workspace, inner: Sequence[str]
    ) -> None:
        self._python = str(environment.python)
        self._workspace = workspace
        self._folder = workspace.root / module.path
        self._inner = inner
        source = self._folder / "src"
        # The tree comes first, ahead of any installed copy of the project.
        roots = [source] if source.is_dir() and not (source / "__init__.py").exists() else []
        search = [*map(str, (*roots, INJECTED)), *filter(None, [workspace.env.get("PYTHONPATH")])]
        self._env = {
            **environment.variables(workspace.env),
            "PYTHONPATH": os.pathsep.join(search),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONOPTIMIZE": "",  # It would switch `assert` off.
            "PYTEST_ADDOPTS": "",
        }

    def syntax(self, files: Sequence[str]) -> Check:
        argv = [self._python, "-I", str(INJECTED / "longrein_syntax.py"), str(self._order(files, ()))]
        return Check(kind="build", label="syntax check", argv=argv, env=self._env)

    def unittest(self, files: Sequence[str], packages: Sequence[str]) -> Check:
        order = self._order(files, packages)
        return self._test("unittest", [self._python, "-m", "longrein_unittest", str(order)], order)

    def pytest(
        self, files: Sequence[str], packages: Sequence[str], *, settings: str, also: Sequence[str]
    ) -> Check:
        order = self._order(files, packages)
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
        return self._test("pytest", argv, order)

    def django(self) -> Check:
        argv = [self._python, "manage.py", "test", "--noinput"]
        return Check(kind="test", label="manage.py test", argv=argv, env=self._env, read=results.read_summary)

    def _test(self, label: str, argv: Sequence[str], order: Path) -> Check:
        return Check(
            kind="test",
            label=label,
            argv=argv,
            env={**self._env, "COVERAGE_FILE": str(order.with_name("coverage"))},
            read=lambda output: results.read(order.with_name("report.jsonl"), self._workspace),
            excuse=results.excuse if label == "pytest" else lambda exit_code, output: None,
        )

    def _order(self, files: Sequence[str], packages: Sequence[str]) -> Path:
        """Instructions for an injected script, in a file because the list can outgrow a command line."""
        order = new_report(self._workspace, "order.json")
        root = self._workspace.root
        order.write_text(json.dumps({"root": str(root), "files": list(files), "packages": list(packages)}))
        return order
