"""service.env: the keys and variables of the service, which are kept out of its unit."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._core.text import decode
from longrein._process import environments

_OFTEN_NEEDED = (
    *environments.PROVIDER_VARIABLES,
    *("LONGREIN_TELEGRAM_API_URL", "LONGREIN_DATABASE_URL", "GH_TOKEN", "GITHUB_TOKEN", "JAVA_HOME"),
    *(
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "HTTPS_PROXY",
        "https_proxy",
        "SSL_CERT_FILE",
        "NODE_EXTRA_CA_CERTS",
    ),
)


def environment_file(state: Path) -> Path:
    return state / "service.env"


def read_environment(state: Path) -> dict[str, str]:
    """No error shows a line, since any may be a secret."""
    file = environment_file(state)
    if not file.exists():
        return {}
    if file.stat().st_mode & 0o077:
        raise UsageError(f"{file} is open to other users.", "Give it mode 600 with chmod.", code="config")
    found = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", decode(file.read_bytes()))), 1):
        if setting := re.fullmatch(r"""(?:export +)?([A-Za-z_]\w*) *= *(["']?)([^\0]*)\2""", line, re.ASCII):
            found[setting[1]] = setting[3]
        elif line and line[0] != "#":
            raise UsageError(f"{file}: line {number} is not NAME=value.", "Correct it.", code="config")
    if "LONGREIN_HOME" in found:
        remedy = "Remove it, and set it for `longrein service install` instead."
        raise UsageError(f"{file}: LONGREIN_HOME cannot be set here.", remedy, code="config")
    return found


def left_behind(given: Mapping[str, str], pass_env: Iterable[str]) -> list[str]:
    """Names that this shell has and the service will not."""
    wanted = (*_OFTEN_NEEDED, *pass_env)
    names = os.environ.keys() - given.keys() - {"PATH", "HOME", "LONGREIN_HOME"}
    return sorted(name for name in names if any(fnmatchcase(name, pattern) for pattern in wanted))
