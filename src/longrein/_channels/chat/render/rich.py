"""Text with styles. It has no syntax, so whatever is put into it stays text."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from longrein._core.text import printable

Style = Literal["bold", "italic", "strikethrough", "code", "pre", "link", "blockquote"]


@dataclass(frozen=True)
class Span:
    style: Style
    start: int
    end: int
    detail: str = ""
    """A link's address, or a code block's language."""


@dataclass(frozen=True)
class Rich:
    text: str = ""
    spans: tuple[Span, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip())

    def slice(self, start: int, end: int) -> "Rich":
        inside = (span for span in self.spans if span.start < end and span.end > start)
        moved = (replace(s, start=max(s.start, start) - start, end=min(s.end, end) - start) for s in inside)
        return Rich(self.text[start:end], tuple(moved))

    def plain(self) -> str:
        """For where there are no styles. A link's address follows its label."""
        parts, done = [], 0
        for span in sorted(self.spans, key=lambda span: span.end):
            if span.style == "link" and span.detail != self.text[span.start : span.end]:
                parts += [self.text[done : span.end], f" ({span.detail})"]
                done = span.end
        return "".join(parts) + self.text[done:]

    def replacing(self, old: str, new: str) -> "Rich":
        rich = self
        while (at := rich.text.rfind(old)) >= 0 and old not in new:

            def moved(place: int, at: int = at) -> int:
                return place if place <= at else max(place - len(old), at) + len(new)

            spans = tuple(replace(span, start=moved(span.start), end=moved(span.end)) for span in rich.spans)
            rich = Rich(rich.text[:at] + new + rich.text[at + len(old) :], spans)
        return replace(rich, spans=tuple(span for span in rich.spans if old not in span.detail))


Piece = str | Rich


def join(pieces: Iterable[Piece], between: str = "") -> Rich:
    """Empty pieces are left out."""
    texts: list[str] = []
    spans: list[Span] = []
    length = 0
    for piece in pieces:
        rich = Rich(printable(piece)) if isinstance(piece, str) else piece
        if rich.text:
            length += len(between) if texts else 0
            spans += (replace(span, start=span.start + length, end=span.end + length) for span in rich.spans)
            texts.append(rich.text)
            length += len(rich.text)
    return Rich(between.join(texts), tuple(spans))


def line(*pieces: Piece) -> Rich:
    return join(pieces)


def lines(*pieces: Piece) -> Rich:
    return join(pieces, "\n")


def paragraphs(*pieces: Piece) -> Rich:
    return join(pieces, "\n\n")


def styled(style: Style, piece: Piece, detail: str = "") -> Rich:
    rich = line(piece)
    return Rich(rich.text, (Span(style, 0, len(rich.text), detail), *rich.spans)) if rich.text else rich


def bold(piece: Piece) -> Rich:
    return styled("bold", piece)


def italic(piece: Piece) -> Rich:
    return styled("italic", piece)


def code(text: str) -> Rich:
    return styled("code", text)


def pre(text: str, language: str = "") -> Rich:
    return styled("pre", text, language)
