"""Syntax colours for the lines of a hunk."""

import functools
import html
from collections.abc import Sequence

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType

from longrein._core.text import spelled_out

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    *((kind, "k") for kind in (Keyword, Operator.Word, Name.Tag)),
    *((kind, "f") for kind in (Name.Function, Name.Class, Name.Decorator, Name.Builtin)),
)


@functools.lru_cache(256)
def lexer_for(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    return kind() if kind else None


def coloured(lines: Sequence[str], lexer: Lexer | None) -> list[str]:
    """Each as markup. What is invisible in code must not stay so."""
    shown = [line if line.isprintable() else "\t".join(map(spelled_out, line.split("\t"))) for line in lines]
    text, parts, read = "".join(f"{line}\n" for line in shown), [], []
    for _, kind, piece in lexer.get_tokens_unprocessed(text) if lexer else ():
        read.append(piece)
        if name := _class_of(kind):
            start = f'<span class="{name}">'
            parts.append(
                start + html.escape(piece, quote=False).replace("\n", f"</span>\n{start}") + "</span>"
            )
        else:
            parts.append(html.escape(piece, quote=False))
    is_faithful = "".join(read) == text  # A lexer must not decide what a reviewer gets to see.
    return ("".join(parts) if is_faithful else html.escape(text, quote=False)).split("\n")[:-1]


@functools.cache
def _class_of(kind: _TokenType) -> str:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), "")
