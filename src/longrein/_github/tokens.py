"""Finding the user's token as GitHub's own tools do, and keeping it from child processes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from longrein import _process
from longrein._core.errors import UsageError
from longrein._process import environments

_OF_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
_OF_A_SERVER = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
VARIABLES = (*_OF_GITHUB, *_OF_A_SERVER)


def api_url(host: str) -> str:
    usual = f"https://api.{host}" if _is_githubs(host) else f"https://{host}/api/v3"
    return os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or usual


async def token_for(host: str) -> str | None:
    """A host that is only named by a git remote never gets the token of github.com."""
    names = _OF_GITHUB if _is_githubs(host) or os.environ.get("GITHUB_API_URL", "").strip() else ()
    for name in (*names, *(() if _is_githubs(host) else _OF_A_SERVER)):
        if token := os.environ.get(name, "").strip():
            return checked(token, name)
    if _process.find_program("gh", env := environments.for_checks()) is None:
        return None
    argv = ["gh", "auth", "token", f"--hostname={host}"]
    outcome = await _process.run(argv, cwd=Path("/"), env=env, timeout=30)
    token = outcome.stdout.decode(errors="replace").strip()
    return checked(token, "What gh has stored") if outcome.exit_code == 0 and token else None


def checked(token: str, source: str) -> str:
    if not re.fullmatch(r"[\w.-]+", token, re.ASCII):
        raise UsageError(f"{source} is not a token.", "Copy it again, without quotes or spaces.")
    return token


def withhold_tokens(pass_env: Iterable[str]) -> None:
    """Under whatever name they were exported, unless the user passes that on."""
    tokens = {token for name in VARIABLES if len(token := os.environ.get(name, "").strip()) > 7}
    copies = (name for name, value in os.environ.items() if any(token in value for token in tokens))
    environments.withhold((*VARIABLES, *copies), but=tuple(pass_env))


def _is_githubs(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")
