"""The names in a project that nothing below `full` access may write to."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

# An edit to one of these could widen access at an agent's next start, or run code at git's.
PROTECTED = (
    *(".git", ".longrein", ".env", ".envrc", ".mcp.json", "opencode.json", "opencode.jsonc"),
    *(".agents", ".claude", ".cline", ".codex", ".gemini", ".opencode", ".pi", ".qwen"),
)
# The same, in folders that also hold ordinary files, such as workflows.
PROTECTED_PATHS = (".clinerules/hooks", ".github/copilot", ".github/hooks", ".github/mcp.json")
_ENV_TEMPLATES = (".env.example", ".env.sample", ".env.template")


def is_protected(name: str) -> bool:
    name = name.casefold()  # macOS ignores case.
    return name in PROTECTED or (name.startswith(".env.") and name not in _ENV_TEMPLATES)


def is_protected_path(parts: Sequence[str]) -> bool:
    pairs = ("/".join(pair).casefold() for pair in pairwise(parts))
    return any(map(is_protected, parts)) or any(pair in PROTECTED_PATHS for pair in pairs)


def protected_in(root: Path, beside: Iterable[str] = ()) -> Iterator[Path]:
    """What exists of them at the top, and in the folders that lead to the files `beside`."""
    folders = {up for folder in {Path(path).parent for path in beside} for up in (folder, *folder.parents)}
    for folder in {Path(), *folders, *(Path(path).parent for path in PROTECTED_PATHS)}:
        if not (is_protected_path(folder.parts) or (folder.name and (root / folder).is_symlink())):
            with contextlib.suppress(OSError):
                names = os.listdir(root / folder)  # noqa: PTH208
                yield from (root / folder / name for name in names if is_protected_path((folder.name, name)))
