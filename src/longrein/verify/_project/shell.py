"""What a line of shell runs, as far as can be told without running it."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from longrein.verify._toolchains.registry import known

_LAUNCHERS = ("env", "exec", "--")
_SEPARATORS = ";&|()\n"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\[^\n]#*"""
# shlex would start a comment in the middle of a word, as in `$#`, and knows no continued lines.
_COMMENT_OR_CONTINUATION = re.compile(rf"({_QUOTED})|(?<![^\s;&|(])#[^\n]*|\\\n", re.DOTALL)


def commands(script: str) -> list[list[str]]:
    """The script's commands, as words."""
    return [words for words, _ in separated(script) if words]


def separated(script: str) -> list[tuple[list[str], str]]:
    """Each with what stands between it and the next, such as `||`. One may have no words."""
    bare = _COMMENT_OR_CONTINUATION.sub(lambda found: found[1] or "", script)
    lexer = shlex.shlex(bare, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.commenters, lexer.whitespace_split = " \t\r", "", True
    found: list[tuple[list[str], list[str]]] = [([], [])]
    try:
        for word in lexer:
            if word.strip(_SEPARATORS) and found[-1][1]:
                found.append(([], []))
            found[-1][not word.strip(_SEPARATORS)].append(word)
    except ValueError:  # A lone quote, as a here-document may have.
        found = [(part.split(), []) for part in re.split(f"[{_SEPARATORS}]", re.sub("['\"]", "", bare))]
    return [(words, "".join(between)) for words, between in found]


def is_launcher(word: str) -> bool:
    return word in _LAUNCHERS or word in known().launchers


def operands(words: Sequence[str]) -> list[str]:
    """The program and its arguments, without launchers, variables and flags."""
    return [word for word in words if not is_launcher(word) and not re.match(r"\w+=|-", word)]


def with_inner(all_commands: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
    """Each command, and those that it hands to another as one word, as to `sh -c`."""
    for words in all_commands:
        yield words
        for word in words:
            if re.search(rf"[\s{_SEPARATORS}]", word):
                yield from with_inner(inner for inner in commands(word) if word not in inner)
