"""The Python projects of a repository, and how they depend on one another."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.values import Reason
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.python import discovery
from longrein.verify._toolchains.python.automation import invocations
from longrein.verify._toolchains.python.project import (
    PYTEST_FILES,
    REQUIREMENT_FILES,
    read_project,
    settings_for_pytest,
)

_SHARED_FILES = ("uv.lock", "poetry.lock", "pyproject.toml", ".python-version", *PYTEST_FILES)
_TESTS_DOCUMENTS = r"doctest|markdown|codeblocks|\.(?:md|rst)\b"
_IMPORT = rb"(?m)^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))"


def find_modules(workspace: Workspace) -> list[Module]:
    folders = discovery.project_folders(workspace)
    owned = layout.files_by_folder([*folders, "."], workspace.files)
    # The top of a workspace may have nothing but settings.
    modules = [_module(f, workspace) for f in folders if any(path.endswith(".py") for path in owned[f])]
    if "." not in folders and (strays := [path for path in owned["."] if path.endswith(".py")]):
        modules.append(replace(_module(".", workspace), implied=not discovery.test_files(strays, workspace)))
    return _with_imports(modules, owned, workspace) if len(modules) > 1 else modules


def source_folder(module: Module, workspace: Workspace) -> Path:
    source = workspace.root / module.path / "src"
    return source if source.is_dir() and not (source / "__init__.py").exists() else source.parent


def _module(folder: str, workspace: Workspace) -> Module:
    root = next((up for up in layout.upwards(folder) if _is_workspace(workspace.root / up)), None)
    if (workspace.root / folder / "uv.lock").exists():
        root = folder
    shared: tuple[str, ...] = _SHARED_FILES
    if root is None and not _has_requirements(folder, workspace):  # As src/manage.py, below requirements.txt.
        root = next((up for up in layout.upwards(folder) if _has_requirements(up, workspace)), None)
        shared = (*shared, *REQUIREMENT_FILES, "setup.py", "setup.cfg")
    module = Module(
        toolchain="python",
        path=folder,
        name=workspace.name_of(folder),
        root=root,
        shared_files=shared if root else (),
        suffixes=(".py", ".pyi"),
    )
    try:
        project = read_project(workspace.root / folder)
    except tomllib.TOMLDecodeError as error:
        message = f"{layout.join(folder, 'pyproject.toml')} is not valid TOML: {error}."
        return replace(module, problem=Reason(code="manifest", message=message))
    settings = settings_for_pytest(workspace.root / discovery.pytest_folder(folder, workspace))
    steps = invocations.steps_in(folder, workspace)
    settings += " ".join(word for step in steps for word in step.words if word.startswith("--doctest"))
    return replace(
        module,
        runs_alone=("*",) * (not (project.is_django or invocations.own_starts(steps, workspace))),
        name=project.name,
        needs=project.needs,
        tests_documents=bool(re.search(_TESTS_DOCUMENTS, settings)),
    )


def _has_requirements(folder: str, workspace: Workspace) -> bool:
    files = (workspace.root / folder / name for name in REQUIREMENT_FILES)
    return discovery.is_declared(folder, workspace) or any(file.is_file() for file in files)


def _is_workspace(folder: Path) -> bool:
    manifest = folder / "pyproject.toml"
    return (
        manifest.is_file()
        and re.search(rb"tool\.uv\.workspace|(?m:^workspace\b)", manifest.read_bytes()) is not None
    )


def _with_imports(
    modules: Sequence[Module], owned: Mapping[str, Sequence[str]], workspace: Workspace
) -> list[Module]:
    """A shared environment lets one project import another without declaring it."""
    provided = {module.id: _top_level_names(source_folder(module, workspace)) for module in modules}
    providers = defaultdict(set)
    for module in modules:
        for name in provided[module.id]:
            providers[name].add(module.name)
    linked = []
    for module in modules:
        files = (workspace.root / path for path in owned[module.path] if path.endswith(".py"))
        imported = {name for file in files if file.is_file() for name in _imports(file)} - provided[module.id]
        linked.append(
            replace(module, needs=module.needs.union(*(providers.get(name, ()) for name in imported)))
        )
    return linked


def _top_level_names(folder: Path) -> set[str]:
    names = {file.stem for file in folder.glob("*.py")} | {file.parent.name for file in folder.glob("*/*.py")}
    return names - {"tests", "test", "docs", "scripts", "examples", "conftest", "setup"}


def _imports(file: Path) -> set[str]:
    found = re.findall(_IMPORT, file.read_bytes())
    return {
        part.split()[0].split(b".")[0].decode()
        for one, many in found
        for part in (one or many).split(b",")
        if part.strip()
    }
