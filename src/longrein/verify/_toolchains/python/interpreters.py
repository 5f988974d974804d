"""Python interpreters on this machine, and what is installed in them. None is ever longrein's own."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longrein import _process
from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.python.versions import Installed, read_installed

INJECTED = Path(__file__).with_name("injected")
"""Scripts that run under the project's interpreter."""

_FOLDER_NAMES = (".venv", "venv", ".env", "env")


@dataclass(frozen=True, kw_only=True)
class Environment:
    python: Path

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """As if it had been activated in place of ours, so that a test's `python` is this one too."""
        prefix = self.python.parent.parent
        path = os.pathsep.join([str(self.python.parent), foreign_path(env)])
        return {"PATH": path, "VIRTUAL_ENV": str(prefix) if (prefix / "pyvenv.cfg").exists() else ""}

    async def installed(self, workspace: Workspace) -> Installed:
        try:
            listed = await workspace.ask([str(self.python), str(INJECTED / "longrein_installed.py")], ".")
        except UnverifiableError as error:
            remedy = f"longrein needs {self.python} to be Python 3.8 or later; recreate its environment."
            raise UnverifiableError(
                error.cause, remedy, code=error.code.replace("manifest", "missing-tool")
            ) from None
        # A .pth file may print too.
        return read_installed(json.loads(listed[listed.index('{"markers"') :].partition("\n")[0]))


def in_the_tree(folder: str, workspace: Workspace) -> Environment | None:
    prefixes = (workspace.project / up / name for up in layout.upwards(folder) for name in _FOLDER_NAMES)
    return next(
        (Environment(python=p / "bin/python") for p in prefixes if (p / "pyvenv.cfg").is_file()), None
    )


def note_use(root: str, environment: Environment, workspace: Workspace) -> None:
    workspace.notes.setdefault(__name__, {}).setdefault(root, environment)


def used_in(folder: str, workspace: Workspace) -> Environment:
    """The one that the tests of that folder ran in, or else the likeliest."""
    used: Mapping[str, Environment] = workspace.notes.get(__name__, {})
    around = next((used[up] for up in layout.upwards(folder) if up in used), None)
    found = around or in_the_tree(folder, workspace) or next(iter(used.values()), None)
    return found or activated(workspace.env) or on_path(workspace.env)


def activated(env: Mapping[str, str]) -> Environment | None:
    prefix = Path(env.get("VIRTUAL_ENV") or os.devnull)
    return Environment(python=prefix / "bin/python") if prefix.is_dir() and not _is_ours(prefix) else None


def on_path(env: Mapping[str, str]) -> Environment:
    search = {"PATH": foreign_path(env)}
    found = _process.find_program("python3", search) or _process.find_program("python", search)
    # Failing that, the interpreter that our own environment was made from: it has none of our packages.
    return Environment(python=Path(found or os.path.realpath(sys.executable)))


def foreign_path(env: Mapping[str, str]) -> str:
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not _is_ours(Path(folder).parent))


def _is_ours(prefix: Path) -> bool:
    return sys.prefix != sys.base_prefix and prefix.resolve() == Path(sys.prefix).resolve()
