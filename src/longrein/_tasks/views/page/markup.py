"""Building HTML so that every string is text, unless `tag` made it."""

import html
from collections.abc import Iterable
from typing import TypeAlias

from longrein._core.text import printable


class Html(str):
    """Markup. Joining or formatting it gives a plain string, which is text again."""

    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(selector: str, *content: Content, **attributes: str) -> Html:
    """The selector is `name#id.class.class`."""
    start, *classes = selector.split(".")
    name, _, anchor = start.partition("#")
    attributes |= {key: value for key, value in (("id", anchor), ("class", " ".join(classes))) if value}
    written = "".join(f' {key}="{html.escape(printable(value))}"' for key, value in attributes.items())
    return Html(f"<{html.escape(name)}{written}>{_joined(content)}</{html.escape(name)}>")


def _joined(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else html.escape(printable(content))
    return "".join(map(_joined, content or ()))
