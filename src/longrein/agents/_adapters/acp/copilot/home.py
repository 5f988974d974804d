"""A stand-in for Copilot's own folder.

No switch makes Copilot ignore what the user has allowed or trusted in it. So it is started on a folder that
links to all else of theirs, with copies of the settings that leave those grants out.
"""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from longrein._core.disk.state import prepare
from longrein._core.tables import table
from longrein._core.text import decode_json
from longrein.agents._access.instructions import settings_folders
from longrein.agents._adapters.settings import home_of
from longrein.agents._model.options import LaunchOptions

SESSIONS = "session-state"
_SETTINGS = ("config.json", "settings.json")
_ALLOW_RULES = "permissions-config.json"
# Older versions wrote their keys in snake case. The experiments include a repository's extensions.
_GRANTS = ("trustedfolders", "allowedurls", "defaultpermissionmode", "experimental")
_STRING = r'("(?:\\.|[^"\\])*")'


def own_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or home_of(env) / ".copilot").absolute()


@contextlib.contextmanager
def without_grants(options: LaunchOptions, own: Path) -> Iterator[Path]:
    (own / SESSIONS).mkdir(mode=0o700, parents=True, exist_ok=True)  # Or they would go with the stand-in.
    with tempfile.TemporaryDirectory(prefix="copilot-", dir=prepare(options.state)) as name:
        folder = Path(name)
        for entry in own.iterdir():
            if not entry.name.startswith((*_SETTINGS, _ALLOW_RULES)):
                (folder / entry.name).symlink_to(entry)
        for file in _SETTINGS:
            settings = read_commented(own / file)
            kept = {key: value for key, value in settings.items() if not _is_grant(key)}
            if file == "config.json" and options.loads_project_settings:
                kept["trustedFolders"] = [str(settings_folders(options)[0])]
            (folder / file).write_text(json.dumps(kept))
        yield folder


def read_commented(file: Path) -> dict[str, Any]:
    """Copilot's JSON may have comments and trailing commas."""
    try:
        text = decode_json(file.read_bytes())
        for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
            text = re.sub(f"(?s){_STRING}|{extra}", r"\1", text)
        return table(json.loads(text))
    except (OSError, ValueError, RecursionError):
        return {}


def _is_grant(key: str) -> bool:
    return key.replace("_", "").casefold() in _GRANTS
