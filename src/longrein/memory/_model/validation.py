"""Holding a source to the contract. Each function returns what is wrong, or None."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import get_args

from longrein.memory._model.contract import (
    CursorKind,
    Definition,
    Evidence,
    Item,
    Mode,
    Page,
    Privacy,
    Skipped,
    Transformation,
)
from longrein.memory._model.privacy import sanitize

TEXT_LIMIT = 1_000_000
_ID_LIMIT = 4096


def fault_of_definition(definition: object) -> str | None:
    if not isinstance(definition, Definition):
        return "it is not a Definition"
    if not (isinstance(definition.id, str) and re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", definition.id)):
        return f"the id {definition.id!r} is not of lower-case letters, digits and dashes"
    for name in ("label", "description"):
        if not _is_text(getattr(definition, name)):
            return f"the {name} is empty"
    for name in ("metadata", "transformations"):
        declared = getattr(definition, name)
        if not isinstance(declared, Mapping) or not all(map(_is_text, (*declared, *declared.values()))):
            return f"{name} must map each name to a description"
    for name, given, kind in (
        ("privacy", [definition.privacy], Privacy),
        ("cursor", [definition.cursor], CursorKind),
        ("modes", definition.modes, Mode),
        ("transformations", definition.transformations, Transformation),
    ):
        if not given or any(value not in get_args(kind) for value in given):
            return f"{name} must be from: {', '.join(get_args(kind))}"
    if "incremental" in definition.modes and definition.cursor == "none":
        return "an incremental source needs a cursor kind"
    return None


def fault_of_page(page: object) -> str | None:
    if not isinstance(page, Page):
        return f"it yielded {type(page).__name__}, not a Page"
    for name, kind in (("items", Item), ("skipped", Skipped), ("withdrawn", str)):
        entries = getattr(page, name)
        if not isinstance(entries, list | tuple) or not all(isinstance(entry, kind) for entry in entries):
            return f"a page's {name} must be a list of {kind.__name__}"
    if not all(_is_text(skip.reference) and _is_text(skip.reason) for skip in page.skipped):
        return "what is skipped needs a reference and a reason"
    return None if isinstance(page.cursor, str | None) else "a page's cursor must be text"


def fault_of_item(item: Item, definition: Definition) -> str | None:
    if not (_is_text(item.id) and _is_text(item.kind) and _is_text(item.text)):
        return "it needs an id, a kind and a text"
    if len(item.text) > TEXT_LIMIT or len(item.id) > _ID_LIMIT:
        return f"its text is over {TEXT_LIMIT:,} characters, or its id over {_ID_LIMIT:,}"
    if sanitize(item.id) != item.id:
        return "its id holds a secret, a control character or broken Unicode"
    if not (isinstance(item.title, str) and isinstance(item.thread, str | None)):
        return "its title and thread must be text"
    if not isinstance(item.cursor, str) or not (item.cursor or definition.cursor == "none"):
        return "it has no cursor"
    if not has_evidence(item):
        return "it has no evidence"
    if not (isinstance(item.files, list | tuple) and all(map(_is_text, item.files))):
        return "its files must be a list of paths"
    if item.occurred_at is not None and not _is_time(item.occurred_at):
        return "its occurred_at is not an ISO 8601 time"
    if not isinstance(item.metadata, Mapping):
        return "its metadata must be a mapping"
    if keys := undeclared_metadata(item, definition):
        return f"it has undeclared metadata, {keys[0]!r}"
    for key, value in item.metadata.items():
        if not isinstance(value, str | int | float | None):
            return f"its metadata {key!r} is not text, a number or None"
    return None


def has_evidence(item: Item) -> bool:
    return (
        isinstance(item.evidence, list | tuple) and bool(item.evidence) and all(map(_proves, item.evidence))
    )


def undeclared_metadata(item: Item, definition: Definition) -> list[str]:
    keys = item.metadata if isinstance(item.metadata, Mapping) else ()
    return [key for key in keys if key not in definition.metadata]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and not value.isspace()


def _proves(evidence: object) -> bool:
    return isinstance(evidence, Evidence) and _is_text(evidence.kind) and _is_text(evidence.reference)


def _is_time(value: str) -> bool:
    try:
        return 1 < datetime.fromisoformat(value).year < 9999  # Nearer the ends, a zone can overflow.
    except (TypeError, ValueError):
        return False
