"""An agent's Markdown as styled text. Where Markdown and a programmer's text disagree, the text wins."""

import re
from collections.abc import Sequence

from markdown_it.tree import SyntaxTreeNode

from longrein._channels.chat.render.markdown_parser import PARSER
from longrein._channels.chat.render.rich import Piece, Rich, Style, bold, code, join, line, pre, styled
from longrein._core.text import printable

_DEEPEST = 18
_LONGEST = 64_000  # Parsing holds up every conversation.
_WEB_ADDRESS = re.compile(
    r"https?://(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d{1,5})?(?:[/?#][!-~]*)?", re.I | re.ASCII
)
_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_CELL = re.compile(r"((?:\\.|`[^`]*`|[^|])*)\|?")  # It cannot fail, so it never backtracks.


def render(markdown: str) -> Rich:
    source = printable(markdown.replace("\r\n", "\n"))
    tokens = PARSER.parse(source) if len(source) <= _LONGEST else []
    levels = (inner.level for token in tokens for inner in (token, *(token.children or ())))
    if not tokens or max(levels) > _DEEPEST:  # The parser drops what is nested deeper.
        return Rich(source.strip())
    return _Renderer(source.split("\n")).blocks(SyntaxTreeNode(tokens).children, "\n\n", "")


def link(label: Piece, address: str) -> Rich:
    """One that a chat would refuse, such as a local file, is shown as code."""
    text = line(label).text
    if _WEB_ADDRESS.fullmatch(address):
        return styled("link", text if text.strip() else address, address)  # Code in it would undo it.
    return code(address) if text in ("", address) else line(label, " (", code(address), ")")


class _Renderer:
    def __init__(self, source: Sequence[str]) -> None:
        self._source = source
        self._may_be_a_diff = any(row.startswith("+") for row in source)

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
                return pre(_aligned(self._source[node.map[0] : node.map[1]], quoted=node.level > 0))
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
        marker = f"{node.info}{node.markup}" if node.info or self._may_be_a_diff else "•"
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
            if _is_emphasis(node.markup, inner.text, before, after):
                return styled(_STYLES[node.type], inner)
            return line(node.markup, inner, node.markup)
        case "code_inline":
            return code(node.content)
        case "link" | "image":
            source, address = node.meta["source"], str(node.attrs.get("href", node.attrs.get("src", "")))
            # `handlers[0](a.b)` and `[&](x)` are no links.
            is_path = re.search("[./]", address) and not re.fullmatch(r"[\w\])\"']", before)
            if source.endswith(f"]({address})") and (is_path or _WEB_ADDRESS.fullmatch(address)):
                return link(_inline(node.children), address)
            return line(source)
    return line(node.content)


def _is_emphasis(mark: str, text: str, before: str, after: str) -> bool:
    """Not in `__init__.py`, `2*3*4`, `(*p)*(q)`, `/*note*/` or `*.py, *.md`."""
    if mark == "__" or text.startswith("_") or re.search("[A-Za-z0-9]", before + after):
        return False
    if before in (")", "]") or (len(mark) == 1 and text.count("(") != text.count(")")):
        return False
    return not (mark == "*" and (text.startswith((".", "/")) or text.endswith("/") or before == after == "/"))


def _aligned(rows: Sequence[str], *, quoted: bool) -> str:
    """From the source, since the parser drops the cells that the heading has no column for."""
    table = [_cells(re.sub(r"^\s*(?:>\s+)*" if quoted else r"^\s*", "", row)) for row in (rows[0], *rows[2:])]
    columns = range(max(map(len, table)))
    widths = [min(max(len(row[n]) for row in table if n < len(row)), 30) for n in columns]
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def _cells(row: str) -> list[str]:
    cells = [cell.strip() for cell in _CELL.findall(row.removeprefix("|") + " |")[:-1]]
    return [*map(_without_marks, cells[:-1] if cells[-1:] == [""] else cells)]


def _without_marks(cell: str) -> str:
    """A code block cannot show styles, or hold a link's address."""
    marked = re.fullmatch(r"`([^`]+)`|\*\*(\w[^*]*)\*\*", cell)
    return marked[1] or marked[2] if marked else cell
