"""Tools and their arguments in common terms, whatever an agent calls them."""

from collections.abc import Mapping
from typing import Any

from longrein._core.tables import tables
from longrein._core.text import shorten

_NEW_TEXT = ("content", "new_string", "newString", "new_text", "newText", "new_source", "patchText", "diff")
_NEW_TEXT_SHOWN = 1000
_SYNONYMS = {
    "read": ("read_file", "read_many_files"),
    "ls": ("list", "list_directory"),
    "glob": ("find",),
    "grep": ("grep_search", "search_file_content"),
    "edit": ("multiedit", "notebookedit", "notebook_edit", "replace", "patch", "apply_patch"),
    "write": ("write_file",),
    "bash": ("shell", "run_shell_command"),
    "webfetch": ("web_fetch",),
    "websearch": ("web_search", "google_web_search"),
}
_COMMON = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms}


def common_name(tool: str) -> str:
    return _COMMON.get(tool.casefold(), tool.casefold())


def new_text_in(*edits: Mapping[str, Any]) -> str:
    """What an edit would write, for the person who is asked about it."""
    parts = [part for edit in edits for part in (edit, *tables(edit.get("edits")))]
    texts = (text for part in parts for key in _NEW_TEXT if isinstance(text := part.get(key), str))
    return shorten("\n".join(dict.fromkeys(texts)).strip("\n"), _NEW_TEXT_SHOWN)
