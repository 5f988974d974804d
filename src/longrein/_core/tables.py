"""Picking values out of parsed JSON or TOML whose shape nobody has promised."""

from typing import Any


def table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping at that path of keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    """The mappings in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
