"""From a name in the config to the plugin that it means."""

import hashlib
import importlib.util
import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from longrein._config import Settings, check_out_of_reach
from longrein._core.errors import UsageError
from longrein.plugins import Plugin

_BUNDLED = {
    "git": "git",
    "github": "github",
    "@devbridge/plugin-git": "git",
    "@devbridge/plugin-github": "github",
}
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")


def find_plugin(name: str, settings: Settings) -> Plugin:
    """This runs the plugin's code."""
    found = _load(name, settings)
    plugin = getattr(found, "plugin", None) if isinstance(found, ModuleType) else found
    if not isinstance(plugin, Plugin):
        raise UsageError("It has no `plugin`.", "Define plugin = longrein.plugins.Plugin(...) in it.")
    return plugin


def _load(name: str, settings: Settings) -> object:
    if name in _BUNDLED:
        return import_module(f"longrein._channels.chat.extensions.bundled.{_BUNDLED[name]}")
    config = settings.file
    is_devbridge = config is not None and config.suffix.lower() == ".json"
    base = config.parent if config and not is_devbridge else Path.cwd()
    path = base / os.path.expanduser(name)  # noqa: PTH111 - pathlib's raises on an unknown user
    # A bare name is never a path, or a folder that happens to have that name would be run.
    is_path = ("/" in name and not name.startswith("@")) or name.endswith(".py")
    if is_path:
        for file in (path, path / "__init__.py"):
            if file.suffix == ".py" and file.is_file():
                check_out_of_reach(file, settings.projects.values())
                return _import_file(file.resolve())
    else:
        from importlib.metadata import entry_points

        for entry in entry_points(group="longrein.plugins", name=name):
            return entry.load()
    marks = (path / "package.json", path / "index.js", base / "node_modules" / name)
    if name.startswith("@") or name.endswith(_JAVASCRIPT) or any(mark.exists() for mark in marks):
        raise UsageError(
            "It is a JavaScript plugin, which longrein cannot run.", "Port it to `longrein.plugins`."
        )
    hint = " JavaScript plugins cannot be loaded; port it to `longrein.plugins`." if is_devbridge else ""
    if is_path:
        raise UsageError(f"There is no Python file or package {path}.", f"Correct the path.{hint}")
    raise UsageError(
        "No installed Python package offers it.", f"Install it beside longrein, or give its path.{hint}"
    )


def _import_file(file: Path) -> ModuleType:
    """Under a name of its own, so that a plugin called json.py hides nothing."""
    name = f"longrein_plugin_{hashlib.sha256(os.fsencode(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
