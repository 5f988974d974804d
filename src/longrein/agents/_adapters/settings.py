"""Reading an agent's own settings. A missing or broken file is the agent's to complain about."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longrein._core.text import decode, decode_json
from longrein.agents._access.instructions import settings_folders
from longrein.agents._model.options import LaunchOptions


def read_settings(file: Path) -> dict[str, Any]:
    try:
        text = decode_json(file.read_bytes())
        if file.suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
        settings = json.loads(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def read_dotenv(file: Path) -> Mapping[str, str]:
    try:
        text = decode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return {}
    entry = r"""(?m)^\s*(?:export\s+)?([\w.-]+)(?:\s*=|:\s)[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))"""
    found = re.findall(entry, re.sub(r"\r\n?|[\u2028\u2029]", "\n", text).replace("\ufeff", " "))
    return {name: double or single or bare.strip() for name, double, single, bare in found}


def dotenv_names(options: LaunchOptions) -> set[str]:
    """The variables that the repository's .env files would set."""
    return {name for folder in settings_folders(options) for name in read_dotenv(folder / ".env")}


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())
