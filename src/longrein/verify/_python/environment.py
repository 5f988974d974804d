"""Finding the interpreter that a project's tests belong in. It is never longrein's own."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from longrein import _process
from longrein._core.state import folder_key, prepare
from longrein._core.text import one_line
from longrein.verify import _layout
from longrein.verify._contract import Check, Module, UnverifiableError, Workspace
from longrein.verify._python.project import Project, distribution_name

INJECTED = Path(__file__).with_name("injected")
"""Scripts that run under the project's interpreter."""

_FOLDER_NAMES = (".venv", "venv", ".env", "env")
_PROBE_TIMEOUT = 60.0
_STAMP = "longrein-installed.json"


@dataclass(frozen=True, kw_only=True)
class Environment:
    python: Path
    managed: bool = False
    """One that longrein keeps for the project, because it has none."""

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """As if it had been activated in place of ours, so that a test's `python` is this one too."""
        prefix = self.python.parent.parent
        path = os.pathsep.join([str(self.python.parent), _foreign_path(env)])
        return {"PATH": path, "VIRTUAL_ENV": str(prefix) if (prefix / "pyvenv.cfg").exists() else ""}


async def find_environment(
    module: Module, project: Project, workspace: Workspace, *, pytest: bool
) -> Environment:
    """The project's own; else the Python on PATH, if it has all that is needed; else one that we keep."""
    if own := _own_environment(module, workspace):
        if pytest and "pytest" not in await _installed(own, workspace):
            remedy = f"Install it there, with `{own} -m pip install pytest` for instance."
            raise UnverifiableError("The project's environment has no pytest.", remedy, code="missing-tool")
        return Environment(python=own)
    wanted = {distribution_name(item) for item in project.requirements if ";" not in item} - {None}
    wanted |= {"pytest"} if pytest else set()
    wanted |= {project.name} if project.must_be_built else set()
    system = _system_python(workspace.env)
    if not wanted or wanted <= await _installed(system, workspace):
        return Environment(python=system)
    folder = workspace.state / "environments" / folder_key(workspace.home / module.path)
    return Environment(python=folder / "bin/python", managed=True)


def installs(
    environment: Environment, project: Project, workspace: Workspace, *, pytest: bool
) -> Iterator[Check]:
    """Bring a managed environment up to date. Resumed only after each check has passed."""
    folder = environment.python.parent.parent
    arguments = [*project.install_arguments, *(["pytest"] if pytest else [])]
    stamp = json.dumps([arguments, project.requirements, project.manifests])
    usable = environment.python.exists() and (folder / _STAMP).exists()
    if not environment.managed or (usable and (folder / _STAMP).read_text() == stamp):
        return
    if not workspace.install:
        if usable:
            return
        remedy = "Create a .venv with its dependencies, or let longrein install them."
        raise UnverifiableError("The project has no Python environment.", remedy, code="install")
    prepare(workspace.state)
    if not usable:
        create = [str(_system_python(workspace.env)), "-I", "-m", "venv", "--clear", str(folder)]
        yield Check(kind="install", label="python -m venv", argv=create)
    if arguments:
        pip = [
            str(environment.python),
            "-I",
            "-m",
            "pip",
            "install",
            "--disable-pip-version-check",
            "--no-input",
        ]
        yield Check(kind="install", label="pip install", argv=[*pip, *arguments])
    (folder / _STAMP).write_text(stamp)


def _own_environment(module: Module, workspace: Workspace) -> Path | None:
    inside = [workspace.home / up / name for up in _layout.upwards(module.path) for name in _FOLDER_NAMES]
    prefixes = [prefix for prefix in inside if (prefix / "pyvenv.cfg").is_file()]
    if (active := workspace.env.get("VIRTUAL_ENV")) and not _is_ours(Path(active)) and Path(active).is_dir():
        prefixes.append(Path(active))
    if not prefixes:
        return None
    if not (python := prefixes[0] / "bin/python").exists():
        raise UnverifiableError(f"{python} is missing or a broken link.", "Recreate it.", code="missing-tool")
    return python


def _system_python(env: Mapping[str, str]) -> Path:
    search = {"PATH": _foreign_path(env)}
    found = _process.find_program("python3", search) or _process.find_program("python", search)
    # Failing that, the interpreter that our own environment was made from: it has none of our packages.
    return Path(found or os.path.realpath(sys.executable))


def _foreign_path(env: Mapping[str, str]) -> str:
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not _is_ours(Path(folder).parent))


def _is_ours(prefix: Path) -> bool:
    return sys.prefix != sys.base_prefix and prefix.resolve() == Path(sys.prefix).resolve()


async def _installed(python: Path, workspace: Workspace) -> set[str | None]:
    argv = [str(python), str(INJECTED / "longrein_installed.py")]
    outcome = await _process.run(argv, cwd=workspace.home, env=workspace.env, timeout=_PROBE_TIMEOUT)
    if outcome.exit_code != 0:
        cause = f"{python} does not work: {one_line(outcome.output)}"
        raise UnverifiableError(cause, "longrein needs Python 3.8 or later there.", code="missing-tool")
    return {distribution_name(line) for line in outcome.stdout.decode(errors="replace").splitlines()}
