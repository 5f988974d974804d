"""The patterns that name a workspace's members."""

import posixpath
import re
from collections.abc import Iterable, Sequence

_TOKEN = re.compile(r"(?<![^/])\*\*/|[@?*+]\(|\[[^\]/]+\]|.", re.DOTALL)
_PLAIN = {"**/": "(?:[^/]+/)*", "*": "[^/]*", "?": "[^/]"}
_YAML_ITEM = r""""([^"]*)"|'([^']*)'|([^\s,#\]][^,#\n\]]*)"""


def matching(patterns: Sequence[str], folders: Iterable[str]) -> list[str]:
    """The last pattern that matches a folder decides. Raises `ValueError` for one that cannot be read."""
    rules = [(_compile(p.removeprefix("!")), not p.startswith("!")) for p in reversed(patterns)]
    return [f for f in folders if next((keep for rule, keep in rules if rule.fullmatch(f"{f}/")), False)]


def of_pnpm(text: str) -> list[str]:
    """The `packages` of a pnpm-workspace.yaml. Raises `ValueError` for anything but a plain list."""
    lines = re.sub(r"(?m)(?:^|[ \t])#.*|\r", "", text)
    found = re.search(r"""(?m)^["']?packages["']?[ \t]*:(.*(?:\n(?:[ \t\]-].*)?$)*)""", lines)
    if not found:
        if re.search(r"""(?m)(?:^|[{,])\s*["']?packages["']?\s*:""", lines):
            raise ValueError("`packages` is not at the start of a line")
        return []
    value = found[1].strip()
    if value.startswith("[") and value.endswith("]"):
        return ["".join(item).strip() for item in re.findall(_YAML_ITEM, value[1:-1])]
    rows = [row.strip() for row in value.splitlines() if row.strip()]
    items = [re.fullmatch(r"""- +(?:"([^"]*)"|'([^']*)'|([^"'&*!|>{\[].*))""", row) for row in rows]
    if not all(items):
        raise ValueError("`packages` is not a plain list of patterns")
    return ["".join(item.groups("")) for item in items if item]


def _compile(pattern: str) -> re.Pattern[str]:
    if re.search(r"\.\.|^/|\\", pattern):
        raise ValueError(f"the pattern {pattern} leaves the workspace, or has a range or an escape")
    # A whole name that is "anything but" becomes a look-ahead, marked by a character that no path has.
    marked = re.sub(r"(?<![^/])!\((?=[^/()]*\)(?:/|$))", "\0", posixpath.normpath(pattern))
    parts: list[str] = []
    closers: list[str] = []
    for token in _TOKEN.findall(f"{marked}/"):
        if token == "\0":
            parts.append("(?!(?:")
            closers.append(")/)[^/]+")
        elif token == "{" or (len(token) == 2 and token.endswith("(")):
            parts.append("(?:")
            closers.append(")" + token[0].strip("{@"))
        elif closers and token in ("}", ")"):
            parts.append(closers.pop())
        elif closers and token in (",", "|"):
            parts.append("|")
        elif len(token) > 1 and token.startswith("["):
            parts.append(re.sub(r"^\[!", "[^", token))
        else:
            parts.append(_PLAIN.get(token) or re.escape(token))
    try:
        if "!(" not in marked:
            return re.compile("".join(parts))
    except re.error:
        pass
    raise ValueError(f"the pattern {pattern} cannot be read")
