"""Which folders are Python projects, which files are their tests, and which runner those need."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from longrein.verify._model.contract import Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.python.facts import PYTHON
from longrein.verify._toolchains.python.project import PythonProject, pytest_testpaths

Runner = Literal["pytest", "django", "unittest"]

PYTEST_NAMES = ("test_*.py", "*_test.py")
_TEST_NAMES = ("test*.py", "*_test.py", "*_tests.py")
_HOLDS_TESTS = rb"(?m)^\s*(?:(?:async )?def (?:test|load_tests\b)|class \w+\(.*(?:Test|Case))"
_PYTEST_STYLE = (
    rb"(?m)^(?:\s*(?:import|from) pytest\b|(?:async )?def test|class Test\w*(?:\((?:object)?\))?:)"
)
_RUNS_TESTS_HERE = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "manage.py")


def project_folders(workspace: Workspace) -> list[str]:
    sources = [path for path in workspace.files if path.endswith(".py")]
    declared = [
        folder
        for folder in layout.folders_with(workspace.files, PYTHON.declarations)
        if (folder == "." or is_declared(folder, workspace))
        and any(layout.contains(folder, path) for path in sources)
    ]
    return sorted({*declared, *_undeclared_folders(sources, workspace)})


def is_declared(folder: str, workspace: Workspace) -> bool:
    return any(
        workspace.file_has(layout.join(folder, name), sign) for name, sign in PYTHON.declarations.items()
    )


def _undeclared_folders(sources: Sequence[str], workspace: Workspace) -> list[str]:
    """Applications have no manifest. Within a declared project, requirements alone are a part of it."""
    required = [
        folder
        for folder in layout.folders_with(workspace.files, ["requirements*.txt"])
        if not any(is_declared(up, workspace) for up in layout.upwards(folder))
        and not (workspace.root / folder / "__init__.py").exists()
    ]
    runners = [
        path
        for path in workspace.files
        if layout.named(path, _RUNS_TESTS_HERE)
        and (not path.endswith(".py") or workspace.file_has(path, rb"DJANGO_SETTINGS_MODULE"))
    ]
    return [
        folder
        for folder in (*required, *layout.folders_with(runners, _RUNS_TESTS_HERE))
        if folder != "." and test_files([p for p in sources if layout.contains(folder, p)], workspace)
    ]


def pytest_folder(folder: str, workspace: Workspace) -> str:
    """Where a project's tests are started: beside pytest's settings, unless those are for other tests."""
    for up in layout.upwards(folder):
        if (paths := pytest_testpaths(workspace.root / up)) is not None:
            inside = PurePosixPath(layout.relative(folder, up)).parts
            covered = (all(map(fnmatchcase, inside, PurePosixPath(path).parts)) for path in paths)
            return up if not paths or any(covered) else folder
    return folder


def named_as_test(path: str) -> bool:
    return layout.named(path, _TEST_NAMES)


def test_files(paths: Sequence[str], workspace: Workspace) -> list[str]:
    """Judged by content too: importing a script such as load_test.py would run it."""
    return [
        path
        for path in paths
        if (named_as_test(path) or (path.endswith("/__init__.py") and layout.in_test_folder(path)))
        and not layout.is_fixture(path)
        and (workspace.file_has(path, _HOLDS_TESTS) or _is_found_by_any_runner(path))
    ]


def choose_runner(
    project: PythonProject, paths: Sequence[str], tests: Sequence[str], workspace: Workspace
) -> Runner:
    # unittest would pass over plain test functions without a word.
    if project.pytest_settings or any(workspace.file_has(path, _PYTEST_STYLE) for path in tests):
        return "pytest"
    if project.is_django:
        return "django"
    configured = "pytest" in project.needs or any(layout.named(path, ["conftest.py"]) for path in paths)
    return "pytest" if configured else "unittest"


def _is_found_by_any_runner(path: str) -> bool:
    return layout.named(path, ["test_*.py"]) and (layout.in_test_folder(path) or "/" not in path)
