"""An agent's Markdown as styled text. Where Markdown and a programmer's text disagree, the text wins."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from longrein._chat.rich import Piece, Rich, Style, bold, code, join, line, pre, styled
from longrein._core.text import printable

_DEEPEST = 18
_LONGEST = 300_000
_WEB_ADDRESS = re.compile(
    r"https?://(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d{1,5})?(?:[/?#][!-~]*)?", re.I | re.ASCII
)
_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strikethrough"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 - the library's name
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link


# Without these rules, `&lt;`, `[x]: y` and `C:\.git` stay as they were written.
_PARSER = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["entity", "reference", "text_join"])


def render(markdown: str) -> Rich:
    source = printable(markdown.replace("\r\n", "\n"))
    tokens = _PARSER.parse(source) if len(source) <= _LONGEST else []
    levels = (inner.level for token in tokens for inner in (token, *(token.children or ())))
    if not tokens or max(levels) > _DEEPEST:  # The parser drops what is nested deeper.
        return Rich(source.strip())
    return _Renderer(source.split("\n")).blocks(SyntaxTreeNode(tokens).children, "\n\n", "")


def link(label: Piece, address: str) -> Rich:
    """One that a chat would refuse, such as a local file, is shown as code."""
    text = line(label).text
    if _WEB_ADDRESS.fullmatch(address):
        return styled("link", label if text.strip() else address, address)
    return code(address) if text in ("", address) else line(label, " (", code(address), ")")


class _Renderer:
    def __init__(self, source: Sequence[str]) -> None:
        self._source = source

    def blocks(self, nodes: Sequence[SyntaxTreeNode], between: str, indent: str) -> Rich:
        return join((self._block(node, indent) for node in nodes), between)

    def _block(self, node: SyntaxTreeNode, indent: str) -> Rich:
        match node.type:
            case "fence" | "code_block":
                language = "".join(node.info.split()[:1])
                if re.fullmatch(r"[\w+#.-]{0,32}", node.info.strip()):
                    return pre(node.content.removesuffix("\n"), language)
                return join([node.info, pre(node.content.removesuffix("\n"))], "\n")
            case "table" if node.map:
                return pre(_aligned(self._source[node.map[0] : node.map[1]]))
            case "heading":
                return bold(self.blocks(node.children, "", indent))
            case "blockquote":
                inner = self.blocks(node.children, "\n\n", indent)
                return styled(
                    "blockquote", Rich(inner.text, tuple(s for s in inner.spans if s.style != "blockquote"))
                )
            case "bullet_list" | "ordered_list":
                return join((self._item(item, indent) for item in node.children), "\n")
            case "hr":
                return line("———")
            case "inline":
                return _inline(node.children)
        return self.blocks(node.children, "\n\n", indent)

    def _item(self, node: SyntaxTreeNode, indent: str) -> Rich:
        marker = f"{node.info}{node.markup}" if node.info else "+" if node.markup == "+" else "•"
        body = self.blocks(node.children, "\n", indent + "    ")
        opens_with_a_block = node.children and node.children[0].type not in ("paragraph", "heading")
        return line(indent, marker, "\n" if opens_with_a_block else " ", body)


def _inline(nodes: Sequence[SyntaxTreeNode]) -> Rich:
    pieces: list[Rich] = []
    for number, node in enumerate(nodes):
        before = pieces[-1].text[-1:] if pieces else ""
        following = nodes[number + 1] if number + 1 < len(nodes) else None
        after = following.content[:1] if following and following.type == "text" else ""
        if (piece := _span(node, before, after)).text:
            pieces.append(piece)
    return join(pieces)


def _span(node: SyntaxTreeNode, before: str, after: str) -> Rich:
    match node.type:
        case "strong" | "em" | "s":
            inner = _inline(node.children)
            # `__init__.py`, `2*3*4` and `*.py, *.md` are no emphasis.
            is_name = node.markup == "__" and " " not in inner.text
            is_glob = node.markup == "*" and (inner.text[0:1] in "./" or inner.text[-1:] == "/")
            if is_name or is_glob or re.search("[A-Za-z0-9]", before + after):
                return line(node.markup, inner, node.markup)
            return styled(_STYLES[node.type], inner)
        case "code_inline":
            return code(node.content)
        case "link" | "image":
            label, address = _inline(node.children), str(node.attrs.get("href", node.attrs.get("src", "")))
            if re.fullmatch(r"[\w\])]", before) and not _WEB_ADDRESS.fullmatch(address):
                return line("[", label, f"]({address})")  # As in `handlers[0](event)`.
            return (
                line("<", label, ">")
                if node.markup == "autolink" and "://" not in address
                else link(label, address)
            )
        case "softbreak" | "hardbreak":
            return line("\n")
        case "text_special":
            return line(node.content if node.content in "*_`[]|#~<>" else node.markup)
    return line(node.content)


def _aligned(rows: Sequence[str]) -> str:
    """From the source, since the parser drops the cells that the heading has no column for."""
    table = [
        [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))]
        for row in rows
    ]
    del table[1]
    widths = [min(max(len(row[n]) for row in table if n < len(row)), 30) for n in range(max(map(len, table)))]
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in table)
