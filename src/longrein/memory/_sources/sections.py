"""Splitting Markdown, reStructuredText and AsciiDoc at their headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_SECTION_LIMIT = 4000
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n(.*?)\n\1 *(?:\n|\Z)", re.DOTALL)
_MARKED = re.compile(r" {0,3}(#{1,6}|={1,6})[ \t]+(\S.*)")
_RULE = re.compile(r"""([=\-~^"*+#])\1{2,}""")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")


@dataclass(frozen=True)
class Section:
    headings: tuple[str, ...]
    """Its own comes last."""
    text: str


def split_front_matter(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[2], text[found.end() :]) if found else ("", text)


def sections(text: str, *, markdown: bool) -> Iterator[Section]:
    """A long section comes in pieces. A heading with nothing under it comes only if it has no subsection."""
    path: dict[int, str] = {}
    body: list[str] = []
    for level, line in (*_classified(text, markdown), (-1, "")):
        if not level:
            body.append(line)
            continue
        content = re.sub(r"\n{3,}", "\n\n", "\n".join(body)).strip("\n")
        if not content and path and level <= max(path):
            content = path[max(path)]
        yield from (Section(tuple(path.values()), piece) for piece in _pieces(content))
        path, body = {depth: title for depth, title in path.items() if depth < level} | {level: line}, []


def _classified(text: str, markdown: bool) -> list[tuple[int, str]]:
    """Each line with its level as a heading, or 0."""
    found: list[tuple[int, str]] = []
    fence, underlines = "", ["=", "-"] if markdown else []
    for line in map(str.rstrip, text.split("\n")):
        above = found[-1][1] if found and not found[-1][0] else ""
        rule = _RULE.fullmatch(line)
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip(f" {fence[0]}") else fence
        elif markdown and (opened := _FENCE.match(line)):
            fence = opened[1]
        elif rule and (above[:1].isalnum() or above[:1] == "`") and (rule[1] in underlines or not markdown):
            underlines += [] if rule[1] in underlines else [rule[1]]
            found.pop()
            if found and found[-1] == (0, line):  # It has the same line over it.
                found.pop()
            found.append((underlines.index(rule[1]) + 1, above))
            continue
        elif (marked := _MARKED.fullmatch(line)) and marked[1].startswith("#") == markdown and line[0] != " ":
            found.append((len(marked[1]), re.sub(r" #+$", "", marked[2]).rstrip()))
            continue
        found.append((0, line))
    return found


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _SECTION_LIMIT:
        ends = (
            text.rfind(gap, start + _SECTION_LIMIT // 2, start + _SECTION_LIMIT)
            for gap in ("\n\n", "\n", " ")
        )
        end = next((end for end in ends if end > 0), start + _SECTION_LIMIT)
        yield from filter(None, [text[start:end].strip()])
        start = end
    yield from filter(None, [text[start:].strip()])
