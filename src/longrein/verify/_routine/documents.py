"""The YAML that automation is written in."""

from typing import Any

from longrein.verify._model.routine import ProjectFiles, UnreadableError
from longrein.verify._toolchains.reports.report_files import parse_yaml


def document(path: str, files: ProjectFiles) -> dict[str, Any]:
    text = files.text(path).rpartition("\n---\n")[2]  # GitLab has a header before that.
    try:
        found = parse_yaml(text) if text.strip() else None
    except ValueError as error:
        raise UnreadableError(path, error) from None
    if not isinstance(found, dict | None):
        raise UnreadableError(path, "it is not a table of settings")
    return found or {}


def strings(value: object) -> list[str]:
    """What should be a list of them, or just one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def is_true(value: object) -> bool:
    return text_of(value).strip("${} ").lower() in ("true", "yes", "on")


def is_false(value: object) -> bool:
    return text_of(value).lower() in ("false", "no", "off")


def variables(value: object) -> dict[str, str]:
    pairs = value.items() if isinstance(value, dict) else ()
    return {str(name): text for name, text in pairs if isinstance(text, str)}
