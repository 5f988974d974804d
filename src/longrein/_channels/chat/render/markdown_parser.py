"""CommonMark with tables, less the rules that take characters out of a programmer's text."""

from collections.abc import Callable
from string import punctuation

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_InlineRule = Callable[[StateInline, bool], bool]


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 - the library's name
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url


def _escape(state: StateInline, silent: bool) -> bool:
    """It still disarms a mark, but the backslash stays: it may be a path's or a pattern's."""
    pair = state.src[state.pos : min(state.pos + 2, state.posMax)]
    if len(pair) < 2 or pair[0] != "\\" or pair[1] not in punctuation:
        return False
    state.pending += "" if silent else pair
    state.pos += 2
    return True


def _quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`>>> 1 + 1` and `>= 3` are none."""
    start = state.bMarks[line] + state.tShift[line]
    return state.src[start : start + 2].rstrip() == ">" and rules_block.blockquote(state, line, end, silent)


def _keeping_source(rule: _InlineRule) -> _InlineRule:
    def keeping(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.tokens)
        if (found := rule(state, silent)) and not silent:
            opening = next(token for token in state.tokens[known:] if token.type != "text")
            opening.meta["source"] = state.src[start : state.pos]
        return found

    return keeping


PARSER = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Without these, `&lt;`, `[x]: y`, a line of `===` and a line's indentation stay as they were written.
PARSER.disable(["entity", "reference", "lheading", "newline", "autolink"])
PARSER.inline.ruler.at("escape", _escape)
PARSER.inline.ruler.at("link", _keeping_source(rules_inline.link))
PARSER.inline.ruler.at("image", _keeping_source(rules_inline.image))
PARSER.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
