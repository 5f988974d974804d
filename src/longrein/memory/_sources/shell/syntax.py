"""As much of a shell's syntax as it takes to follow `cd` and to spot paths."""

import re
from collections.abc import Iterator

# No two choices start alike, so a quote that is left open costs one pass.
_WORD = r"""(?:[^\s'"\\;&|()<>]|\\.|'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*")+"""
_TOKEN = re.compile(
    rf"\#[^\n]*|(?P<here>(?<!<)<<-?[ \t]*{_WORD})|[0-9]*[<>]&?|&>|(?P<word>{_WORD})"
    r"""|(?P<operator>&&|\|\||[;&|()\n])|(?P<open>['"\\])""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)


def simple_commands(text: str) -> Iterator[tuple[list[str], str]]:
    """The words of each, unquoted, and the operator that ends it."""
    words: list[str] = []
    for token in _tokens(text):
        if token["operator"]:
            yield words, token["operator"]
            words = []
        elif token["word"] and (word := _unquoted(token["word"])).strip():
            words.append(word)
    yield words, ""


def is_unfinished(text: str) -> bool:
    """Whether a quote, a backslash or a here-document carries it on to the next line."""
    if not re.search(r"""['"\\]|<<""", text):
        return False
    return any(token["open"] or (token["here"] and not _end_of(token)) for token in _tokens(text))


def _tokens(text: str) -> Iterator[re.Match[str]]:
    """Without the bodies of here-documents."""
    position, resume = 0, 0
    while token := _TOKEN.search(text, position):
        yield token
        if token["here"]:
            resume = _end_of(token) or len(text)
        position = max(token.end(), resume) if token["operator"] == "\n" else token.end()


def _end_of(here: re.Match[str]) -> int | None:
    mark = re.escape(_unquoted(here["here"].removeprefix("<<").removeprefix("-").strip()))
    found = re.compile(rf"\n\t*{mark}(?=\n|\Z)").search(here.string, here.end())
    return found.end() if found else None


def _unquoted(word: str) -> str:
    return _QUOTING.sub(lambda found: found[1] or found[2] or found[3] or "", word)
