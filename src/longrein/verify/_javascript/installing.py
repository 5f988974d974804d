"""Installing a package's dependencies, only when they are missing or stale."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from longrein._core.tables import table
from longrein.verify import _layout
from longrein.verify._contract import Check, Module, UnverifiableError, Workspace
from longrein.verify._reports import read_json

_OTHER_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


def install_check(module: Module, manifest: Mapping[str, Any], workspace: Workspace) -> Check | None:
    folder = workspace.root / module.path
    wanted = {**table(manifest, "dependencies"), **table(manifest, "devDependencies")}
    # Node also looks in the folders above, but only those inside the project count.
    places = [workspace.root / up / "node_modules" for up in _layout.upwards(module.path)]
    missing = not all(_installed(name, places) for name in wanted)
    manager = next((name for lock, name in _OTHER_MANAGERS.items() if (folder / lock).exists()), None)
    if not missing and (manager or not wanted or not _stale(folder)):
        return None
    if manager or not workspace.install:
        cause = f"The dependencies of {module.name} are missing or out of date."
        raise UnverifiableError(cause, f"Run `{manager or 'npm'} install` there.", code="install")
    # Neither form writes to a tracked file, and only `install` keeps what is already there.
    if (folder / "package-lock.json").exists() and not (folder / "node_modules").exists():
        verb = ["ci"]
    else:
        verb = ["install", "--no-save"]
    return Check(
        kind="install",
        label=f"npm {verb[0]}",
        argv=["npm", *verb, "--include=dev", "--no-audit", "--no-fund"],
    )


def _installed(name: str, places: Iterable[Path]) -> bool:
    return any((place / name / "package.json").exists() for place in places)


def _stale(folder: Path) -> bool:
    locked = table(read_json(folder / "package-lock.json"), "packages")
    present = table(read_json(folder / "node_modules/.package-lock.json"), "packages")
    return bool(present) and any(
        table(present, path).get("version") != table(entry).get("version")
        for path, entry in locked.items()
        if path and not table(entry).get("optional")
    )
