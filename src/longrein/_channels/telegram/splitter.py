"""Fitting styled text into messages, which Telegram measures in UTF-16 units."""

import bisect
from collections.abc import Iterator
from typing import Any

from longrein._channels.chat.render.rich import Rich

_MOST_ENTITIES = 90  # Telegram ignores those after the 100th, and adds some of its own.


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split(rich: Rich, limit: int) -> Iterator[Rich]:
    """Nothing is dropped but a line break at each cut. A code block is cut only if no message can hold it."""
    text, start = rich.text, 0
    starts = sorted(span.start for span in rich.spans)
    blocks = [span for span in rich.spans if span.style == "pre"]
    while start < len(text):
        end = start + len(
            text[start : start + limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore")
        )
        carried = sum(span.start <= start < span.end for span in rich.spans)
        first_too_many = bisect.bisect_right(starts, start) + max(_MOST_ENTITIES - carried, 0)
        end = min([end, *starts[first_too_many : first_too_many + 1]])
        if end < len(text):
            gap = _gap(text, start, end)
            cut = next((span for span in blocks if span.start < gap < span.end), None)
            if cut and cut.end <= end:
                end = cut.end
            elif cut and cut.start > start and units(text[cut.start : cut.end]) <= limit:
                end = cut.start
            else:
                end = gap
            # Telegram trims the end of a message, so white space there goes to the next.
            end = start + len(text[start:end].rstrip()) if text[start:end].strip() else end
        if part := rich.slice(start, end):
            yield part
        start = end + (text[end : end + 1] == "\n")


def entities(rich: Rich) -> list[dict[str, Any]]:
    def entity(start: int, end: int, style: str, detail: str) -> dict[str, Any]:
        place = {"offset": units(rich.text[:start]), "length": units(rich.text[start:end])}
        if style == "link":
            return {"type": "text_link", **place, "url": detail}
        return {"type": style, **place, **({"language": detail} if detail else {})}

    return [entity(span.start, span.end, span.style, span.detail) for span in rich.spans]


def _gap(text: str, start: int, end: int) -> int:
    middle = (start + end) // 2
    places = (
        text.rfind(gap, least, end + 1) for gap, least in (("\n\n", middle), ("\n", start + 1), (" ", middle))
    )
    return next((place for place in places if place > start), end)
