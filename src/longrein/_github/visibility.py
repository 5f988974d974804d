"""What a person sees of a text on GitHub. An agent gets no more than that."""

import re
import unicodedata
from html.parser import HTMLParser

from markdown_it import MarkdownIt

# Letters and marks that draw nothing, besides the categories below.
_BLANK = r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
_UNDRAWN = ("Cc", "Cf", "Cs", "Co")
# Stars and underscores stay as they were typed, since they are often code.
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable(["emphasis"])
_BEFORE = {"li": "- ", "td": "| ", "th": "| ", "br": "\n", **{f"h{n}": "#" * n + " " for n in range(1, 7)}}
_AFTER = {"p": "\n", "pre": "```\n"}


def drawn(text: str) -> str:
    """For plain text, such as a title."""
    return re.sub(
        _BLANK, "", "".join(c for c in text if c in "\n\t" or unicodedata.category(c) not in _UNDRAWN)
    )


def visible(markdown: str | None) -> str:
    """It is rendered, and read back."""
    page, reader = _MARKDOWN.render(markdown or ""), _PageText()
    reader.feed(
        re.sub(r"(?s)<!--.*?(?:-->|\Z)|<[?!][^>]*>?", "", page) + "<a '\">"
    )  # That closes an open tag.
    return drawn("".join(reader.parts)).strip()


class _PageText(HTMLParser):
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_in_a_block = False
        self._link: tuple[int, str] | None = None

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        address = dict(attrs).get("href" if tag == "a" else "src") or ""
        address = address if re.fullmatch(r"https?://\S{1,300}", address) else ""
        self._is_in_a_block |= tag == "pre"
        if tag == "a":
            self._link = len(self.parts), address
        marks = {"pre": "```\n", "code": "`" * (not self._is_in_a_block), "img": f"(image {address})"}
        self.parts.append(marks.get(tag, _BEFORE.get(tag, "")))

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self._link:
            (start, address), self._link = self._link, None
            if (label := drawn("".join(self.parts[start:])).strip()) and address not in ("", label):
                self.parts.append(f" ({address})")
        self.parts.append("`" if tag == "code" and not self._is_in_a_block else _AFTER.get(tag, ""))
        self._is_in_a_block &= tag != "pre"
