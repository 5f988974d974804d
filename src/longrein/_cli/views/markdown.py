"""The agent's words, drawn a block at a time as they come."""

import io
import re

from longrein._cli.terminal.console import Console
from longrein._core.text import printable

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HAS_MARKUP = re.compile(r"[*_`#|>\[]|^\s*(?:[-+]|\d+[.)]) ", re.M)
_LONGEST_BLOCK = 20_000


class MarkdownStream:
    """A pipe or a plain terminal gets the text as it is."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._block = ""
        self._line = ""
        self._fence = ""

    def add(self, text: str) -> None:
        if self._console.is_plain:
            return self._console.write(text)
        *lines, self._line = (self._line + text).split("\n")
        for line in lines:
            self._block += f"{line}\n"
            if (mark := _FENCE.match(line)) and (not self._fence or mark[1].startswith(self._fence)):
                self._fence = "" if self._fence else mark[1]
            if not (self._fence or line.strip()):
                self._draw()
                self._console.gap()
        if len(self._block) + len(self._line) > _LONGEST_BLOCK:
            self.end()
        return None

    def end(self) -> None:
        """Before anything else is shown."""
        self._block, self._line, self._fence = self._block + self._line, "", ""
        self._draw()

    def _draw(self) -> None:
        block, self._block = printable(self._block).strip("\n"), ""
        is_marked = _HAS_MARKUP.search(block) and len(block) <= _LONGEST_BLOCK  # The library is slow to load.
        if is_marked and _keeps_every_word(block, drawn := _rendered(block, self._console.width)):
            self._console.drawn(drawn)
        elif block.strip():
            self._console.paragraph("", block)


def _keeps_every_word(block: str, drawn: str) -> bool:
    """Rendering cuts wide tables short, drops a link's definition, and makes `init` of `__init__`."""
    shown = re.sub(r"\x1b\[[\d;]*m|\s", "", drawn)
    return all(word in shown for word in re.findall(r"\w+", re.sub(r"(?:```|~~~).*", "", block)))


def _rendered(block: str, width: int) -> str:
    from markdown_it import MarkdownIt
    from rich.console import Console as RichConsole
    from rich.markdown import Markdown

    markdown = Markdown(block, code_theme="ansi_dark", hyperlinks=False)
    # Without HTML, which would be dropped: `List<String>` is text. An entity could spell an escape.
    parser = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"]).disable("entity")
    markdown.parsed = parser.parse(block)
    output = RichConsole(
        file=(drawn := io.StringIO()), width=width - 1, force_terminal=True, color_system="standard"
    )
    output.print(markdown)
    return re.sub(r"(?m) +((?:\x1b\[0m)?)$", r"\1", drawn.getvalue()).strip("\n")
