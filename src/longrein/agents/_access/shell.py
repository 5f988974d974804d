"""Reading a shell command just far enough to be sure of it. What is not understood is not approved."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from longrein._core.errors import UsageError

# A word holds nothing that the shell would run or substitute: no $, backtick, ~, # or brace, but for a
# backslash or a last $ that stands for itself. Its parts start with different characters, so matching takes
# linear time.
_WORD = r"""(?:[\w@%+=:,./^*?\[\]-]|(?<=\w)~|'[^']*'|"(?:[^"$`\\]|\\[^"$`\\\n])*\$?")+"""
_OF_FIND = r"(?:!|\\[()])(?=[ \t]|$)"
_SILENCING = r"2>&1|[12]?>[ \t]?/dev/null"
_TOKEN = rf"[ \t]*(?:({_SILENCING})(?=[ \t;|]|&&|$)|(&&|\|\||[|;])|({_WORD}|(?<=[ \t]){_OF_FIND}))[ \t]*"
QUOTED = r"""'[^']*'|"[^"]*\""""
_SYSTEM_SHELL = r"(?:/usr/local|/usr|/opt/homebrew)?/bin/(?:ba|z|da)?sh"


class Link(NamedTuple):
    """One command of a chain or a pipeline."""

    operator: str
    """That before it. The first has none."""
    quoted: list[str]

    @property
    def words(self) -> list[str]:
        return [*map(unquote, self.quoted)]


def split(script: str) -> list[Link] | None:
    links = [Link("", [])]
    token, position = re.compile(_TOKEN), 0
    script = script.strip(" \t\n")
    while position < len(script):
        if not (found := token.match(script, position)):
            return None
        position = found.end()
        if found[2]:
            links.append(Link(found[2], []))
        elif found[3]:
            links[-1].quoted.append(found[3])
    # No shell gets a NUL: one program would end the script there, and another drop it.
    return links if "\0" not in script and all(link.quoted for link in links) else None


def unquote(word: str) -> str:
    return re.sub(QUOTED, lambda quoted: quoted[0][1:-1], word)


def is_a_pattern(quoted: str) -> bool:
    return bool(re.search(r"[*?\[]", re.sub(QUOTED, "", quoted)))


def check_prefix(prefix: str) -> None:
    if not _single(prefix):
        raise UsageError(
            f"Cannot allow {prefix!r}: it is not the start of one plain command.",
            "Give words alone, such as 'npm test', without chains, redirections or variables.",
        )


def piped_from(script: str, prefixes: Sequence[str]) -> list[Link] | None:
    """If the script is a command that starts with one of the prefixes: what it is piped into."""
    first, *rest = split(script) or [Link("", [])]
    starts = any(start and first.words[: len(start)] == start for start in map(_single, prefixes))
    return rest if starts and all(link.operator == "|" for link in rest) else None


def unwrap(command: str) -> str:
    """The script inside `/bin/bash -lc SCRIPT`; any other command as it is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    match words:
        case [shell, "-c" | "-lc", script] if re.fullmatch(_SYSTEM_SHELL, shell):
            return script
    return command


def _single(script: str) -> list[str] | None:
    links = split(script)
    return links[0].words if links and len(links) == 1 else None
