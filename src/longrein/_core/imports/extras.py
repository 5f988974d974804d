"""Optional dependencies."""

import shlex
import sys
from importlib.util import find_spec

from longrein._core.errors import UsageError


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UsageError(
            f"This needs longrein's `{extra}` extra, and {missing[0]} is not installed.",
            how_to_install(extra),
            code="missing-extra",
        )


def how_to_install(extra: str) -> str:
    """Into this very environment, which under pipx or uv is not that of the `pip` on PATH."""
    python = sys.executable
    installer = (
        [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "-p", python]
    )
    return f"Run `{shlex.join([*installer, f'longrein[{extra}]'])}`."
