"""The tests inside a Rust source file, and putting the old ones back beside the new code."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*|\b[bc]?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\[^\n][^'\n]{0,8}|[^'\\])'""", re.DOTALL
)
_TEST_ATTRIBUTE = re.compile(r"#\[\s*(?:\w+::)*(?:\w*test|test_case|quickcheck)\b")
_FOR_TESTS = re.compile(r"#\[\s*cfg\((?:all\((?:[^()]*,)?)?\s*test\b|\bmod\s+tests?\b")
_SWITCH = re.compile(r"#!?\[\s*(?:cfg|ignore|should_panic|path|(?:\w+::)*(?:\w*test|case))[^\]]*\]")
_NAME = re.compile(r"\b(mod|fn)\s+((?:r#)?\w+)")
_DEEPEST = 32


@dataclass(frozen=True)
class _RustItem:
    text: str
    code: str
    """The text, with comments and literals blanked out."""

    @property
    def head(self) -> str:
        return self.code.partition("{")[0]

    @property
    def name(self) -> tuple[str, ...]:
        found = _NAME.search(self.head)
        return found.groups() if found else ()

    @property
    def is_inline_module(self) -> bool:
        return self.name[:1] == ("mod",) and self.code.endswith("}")

    @property
    def is_for_tests(self) -> bool:
        in_macro = re.search(r"\w!\s*$", self.head) and _TEST_ATTRIBUTE.search(self.code)
        return bool(_TEST_ATTRIBUTE.search(self.head) or _FOR_TESTS.search(self.head) or in_macro)

    @property
    def body(self) -> str:
        return self.text[len(self.head) + 1 : -1]


def loses_tests(old: str, new: str) -> bool:
    """Whether a test is gone, or has other conditions than it had, such as `#[ignore]`."""
    return bool(Counter(_tests(old, ())) - Counter(_tests(new, ())))


def edits_tests(old: bytes, new: bytes) -> bool:
    """Also by a change to a test's body, or to a helper. New tests alone are no edit."""
    before, after = (source.decode(errors="surrogateescape") for source in (old, new))
    return loses_tests(before, after) or not set(_test_code(before)) <= set(_test_code(after))


def with_tests_of(code: bytes, tests: bytes) -> bytes:
    old, new = (source.decode(errors="surrogateescape") for source in (tests, code))
    return with_old_tests(old, new).encode(errors="surrogateescape")


def with_old_tests(old: str, new: str, depth: int = 0) -> str:
    before, kept = list(_items(old)), []
    modules = {item.name: item for item in before if item.is_inline_module}
    for item in _items(new):
        if item.is_for_tests:
            continue
        if item.is_inline_module and item.name in modules and depth < _DEEPEST:
            body = with_old_tests(modules[item.name].body, item.body, depth + 1)
            kept.append(f"{item.text[: len(item.head)]}{{{body}}}")
        else:
            kept.append(item.text)
    return "".join([*kept, "\n", *(item.text for item in before if item.is_for_tests), "\n"])


def _tests(source: str, around: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for item in _items(source):
        switches = ("".join(item.text[slice(*s.span())].split()) for s in _SWITCH.finditer(item.head))
        key = (*around, *switches, *item.name)
        if item.code.lstrip().startswith("#!"):
            around = key
        elif item.is_inline_module and len(around) < _DEEPEST:
            yield from _tests(item.body, key)
        elif item.is_for_tests and item.name[:1] == ("mod",):
            yield key
        elif item.is_for_tests:
            yield from (key for _ in _TEST_ATTRIBUTE.finditer(item.code))


def _test_code(source: str, depth: int = 0, *, is_for_tests: bool = False) -> Iterator[str]:
    for item in _items(source):
        if item.is_inline_module and depth < _DEEPEST:
            yield from _test_code(item.body, depth + 1, is_for_tests=is_for_tests or item.is_for_tests)
        elif (is_for_tests or item.is_for_tests) and not re.match(r"\s*(?:use\b|$)", item.code):
            yield "".join(item.text[len(item.code) - len(item.code.lstrip()) :].split())


def _items(source: str) -> Iterator[_RustItem]:
    """Together they are the whole source."""
    code, start, depth = _blanked(source), 0, 0
    for mark in re.finditer(r"\}\s*;|[][(){};]", code):
        sign = mark[0][0]
        depth += (sign in "([{") - (sign in ")]}")
        if depth == 0 and (sign in "};" or (sign == "]" and code[start : mark.end()].lstrip()[:2] == "#!")):
            yield _RustItem(source[start : mark.end()], code[start : mark.end()])
            start = mark.end()
    yield _RustItem(source[start:], code[start:])


def _blanked(source: str) -> str:
    parts, position = [], 0
    while found := _NOT_CODE.search(source, position):
        end = _comment_end(source, found.start()) if found[0] == "/*" else found.end()
        parts += [source[position : found.start()], " " * (end - found.start())]
        position = end
    return "".join([*parts, source[position:]])


def _comment_end(source: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(source)
