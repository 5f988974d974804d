"""Python 3.11.2, which Debian 12 ships, matches possessive quantifiers and atomic groups wrongly."""

import ast
import re
from pathlib import Path

import pytest

import longrein

pytestmark = pytest.mark.quick

SOURCE = Path(longrein.__file__).parent
# An escape, a set of characters, or the name of a C++ compiler: what is in these quantifies nothing.
LITERAL = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\b(?:c|g|clang)\+\+"
# A quantifier follows something that it can repeat, unlike the "+++" of a diff.
UNSAFE = r"\(\?>|(?<=[^(|*+?\n])(?:[*+?]|\{[\d,x]+\})\+(?!\+)"


def strings(node):
    """Every string, since a pattern may be put together from any. An x stands for each f-string's field."""
    match node:
        case ast.Expr(value=ast.Constant()):
            pass  # A docstring.
        case ast.Constant(value=str(text)):
            yield node.lineno, text
        case ast.Constant(value=bytes(data)):
            yield node.lineno, data.decode("latin-1")
        case ast.JoinedStr(values=parts):
            yield node.lineno, "".join(p.value if isinstance(p, ast.Constant) else "x" for p in parts)
            for part in parts:
                yield from strings(part.value) if isinstance(part, ast.FormattedValue) else ()
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strings(child)


def unsafe_lines(code):
    return [line for line, text in strings(ast.parse(code)) if re.search(UNSAFE, re.sub(LITERAL, "x", text))]


def test_no_pattern_has_a_possessive_quantifier_or_an_atomic_group():
    found = {str(file.relative_to(SOURCE)): unsafe_lines(file.read_bytes()) for file in SOURCE.rglob("*.py")}
    assert "agents/_access/shell.py" in found
    assert {file: lines for file, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    ("code", "unsafe"),
    [
        *((code, True) for code in ('"(?:a|b)++"', '"[^]]*+"', r'r"\w?+"', 'b"a{2,}+"', '"(?>a)"')),
        *((code, True) for code in ('f"{word}++"', 'f"a{{{n}}}+"', r'r"\\++"', r'r"\++b*+"')),
        *((code, False) for code in ('"[*+?]+"', r'r"a\++"', r'r"\(?>"', '"a+?"', '"g++"', '"+++ b/"')),
    ],
)
def test_the_search_tells_them_from_what_only_looks_alike(code, unsafe):
    assert bool(unsafe_lines(f"pattern = {code}")) == unsafe
