"""Reading an agent's own settings. A missing or broken file is the agent's to complain about."""

import json
from pathlib import Path
from typing import Any

from longrein._core.text import decode


def read_settings(file: Path) -> dict[str, Any]:
    try:
        text = decode(file.read_bytes())
        if file.suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
        settings = json.loads(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}
