"""Python's syntax."""

import os
import re
from pathlib import Path

import tree_sitter_python
from tree_sitter import Node

from longrein.verify._syntax.grammar import Grammar, by_type, last_result, text_of

# With None, a caller would crash, and so would a test that asserts nothing.
_CONSTANTS = {
    "bool": "False",
    "int|float": "0",
    "str": '""',
    "bytes": 'b""',
    r"(?i:(?:\w+\.)*(?:list|sequence|iterable|collection))(?:\[.*\])?": "[]",
    r"(?i:(?:\w+\.)*(?:dict|mapping))(?:\[.*\])?": "{}",
}
_BY_LOOKS = {
    r"\[.*\]|(?:list|sorted)\(.*\)|.*\.split\([^()]*\)": "[]",
    r"\{(?:.*:.*)?\}|dict\(.*\)": "{}",
    r"""f?["'].*(?:["']|\.(?:join|format)\(.*\))|str\(.*\)""": '""',
    r"(?:len|sum|int|round)\(.*\)|\d+|[\w.]+(?: [-*] [\w.]+)+": "0",
}
_PROTOCOLS = {"__len__": "int", "__hash__": "int", "__bool__": "bool", "__str__": "str", "__repr__": "str"}
# Through `posix`, since tests patch `open` and `os`.
_CREATE = f"__import__('posix').close(__import__('posix').open($file, {os.O_CREAT}))"


def _results(function: Node) -> list[tuple[str, str]]:
    name, declared = (text_of(function.child_by_field_name(field)) for field in ("name", "return_type"))
    if re.search(r"(?m)^\s*@[\w.]*contextmanager", text_of(function.parent).partition("def ")[0]):
        return []  # Without its `yield` it would fail any test, also one that asserts nothing.
    if name == "__init__" or declared == "None" or re.search(r"(?m)(?:^\s*|= )yield\b", text_of(function)):
        return [("", "")]
    constant = by_type(_CONSTANTS, _PROTOCOLS.get(name, declared))
    return constant or by_type(_BY_LOOKS, last_result(function)) or [("None", "None")]


PYTHON = Grammar(
    language=tree_sitter_python.language,
    queries=[Path(__file__).with_name("python.scm")],
    probe=f"'$id' in __import__('sys').__dict__ or __import__('sys').__dict__.update($id={_CREATE})",
    placings={"statement": "$code\n$indent$it", "inline": "$code; $it", "expression": "($code, ($it))[1]"},
    results=_results,
    leave="return $code",
    drop="pass",
    nothing="pass",
    negate="(not ($it))",
    blanks=[("None", "None")],
    operators={"and": "or", "or": "and", "is": "is not", "is not": "is", "in": "not in", "not in": "in"},
    missing_name=r"\b(?:NameError|ImportError|ModuleNotFoundError|SyntaxError)\b"
    r"|AttributeError: (?!'NoneType').*(?:has no|does not have the) attribute"
    r"|TypeError: .*(?:unexpected keyword argument|positional arguments?)",
    suppression=r"\b(?:noqa\b(?:: ?[A-Z]+\d+)?|(?:type|pyright|ty): ?ignore(?:\[[^\]]*\])?"
    r"|pylint: ?disable\S*|mypy: ?ignore-errors|pragma: no cover|nosec\b)",
)
