"""What installed packages add to longrein."""

from typing import TYPE_CHECKING, Any

from longrein._core.errors import UsageError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def entry_points(group: str) -> dict[str, "EntryPoint"]:
    from importlib import metadata  # Slow to import, and most runs need none.

    return {point.name: point for point in metadata.entry_points(group=group)}


def load(point: "EntryPoint", kind: str, *, code: str | None = None) -> Any:
    """`kind` is the word for it in an error, such as "agent"."""
    try:
        return point.load()
    except Exception as error:
        cause = f"The {kind} {point.name!r} ({point.value}) fails to load: {error!r}."
        raise UsageError(cause, "Reinstall its package.", code=code) from error
