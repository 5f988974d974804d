"""Optional dependencies."""

from importlib.util import find_spec

from longrein._core.errors import UsageError


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UsageError(
            f"This needs longrein's `{extra}` extra, and {missing[0]} is not installed.",
            f'In a clone of longrein, run: pip install ".[{extra}]"',
            code="missing-extra",
        )
