"""The names in a project that nothing below `full` access may write to."""

from collections.abc import Sequence
from itertools import pairwise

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
