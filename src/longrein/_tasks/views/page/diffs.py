"""A patch on the page, with the lines that the tests ran, missed and would not notice a fault in."""

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from longrein._core.secrets.mask import Mask
from longrein._core.secrets.redaction import REDACTED
from longrein._core.text import counted, one_line, spelled_out
from longrein._tasks.views.page.colours import coloured, lexer_for
from longrein._tasks.views.page.marks import FileMarks, legend, mark
from longrein._tasks.views.page.markup import Html, tag
from longrein._tasks.views.page.patches import FilePatch, Line, files_in
from longrein.verify import Finding


class DiffSize(NamedTuple):
    files: int
    lines: int
    lines_of_a_file: int


TO_SEND, WHOLE = DiffSize(200, 5000, 1000), DiffSize(1000, 30_000, 30_000)
_LONGEST_LINE = 500
_OPEN_UP_TO = 300
_READ_OF_A_LINE = 4000  # More than is shown, so that a secret which the cut falls in is recognised.

_SIGNS = {"added": "+", "removed": "-"}


def render(patch: bytes, marks: Mapping[str, FileMarks], arguments: str, mask: Mask, size: DiffSize) -> Html:
    if not (files := files_in(patch)):
        return tag("p.note", "No change is recorded.")
    parts = [legend({word for file in marks.values() for word in file.by_line().values()})]
    room, cut, hidden = size.lines, len(files) > size.files, False
    for file in files[: size.files]:
        lines = [line.up_to(_READ_OF_A_LINE) for line in file.lines(min(room, size.lines_of_a_file))]
        room -= len(lines)
        cut |= len(lines) < file.count(b"") or any(len(line.text) > _LONGEST_LINE for line in lines)
        shown = _masked(lines, mask)
        hidden |= shown != lines
        parts.append(_file(file, shown, marks[file.path], mask))
    if len(files) > size.files:
        parts.append(tag("p.note", f"{counted(len(files) - size.files, 'more file')} left out."))
    if hidden:
        parts.append(tag("p.note", f"What may be a secret is shown as {REDACTED}."))
    if cut:
        limits = (
            f"A diff shows at most {size.files} files and {size.lines:,} lines, "
            f"{size.lines_of_a_file:,} lines of a file and {_LONGEST_LINE} bytes of a line. "
        )
        parts.append(
            tag("p.note", limits, tag("code", f"longrein tasks diff {arguments}"), " prints it all.")
        )
    return tag("div", parts)


def _masked(lines: list[Line], mask: Mask) -> list[Line]:
    """All at once and without their signs, since a secret or its name may be on the line before."""
    whole = b"\n".join(line.text for line in lines).decode(errors="surrogateescape")
    texts = mask.verbatim(whole).encode(errors="surrogateescape").split(b"\n")
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=False)]


def _file(file: FilePatch, lines: list[Line], marks: FileMarks, mask: Mask) -> Html:
    facts = [*file.facts]
    if file.binary:
        facts.append("binary, not shown")
    elif file.hunks:
        facts.append(f"+{file.count(b'+'):,} -{file.count(b'-'):,}")
    if not _is_utf8(file.hunks):
        facts.append("not UTF-8: other bytes are shown as \\xNN")
    measured, words = marks.measured, marks.by_line()
    if measured and measured.no_data:
        facts.append("no coverage data")
    elif measured and (measured.covered or measured.missed):
        known = len(measured.covered) + len(measured.missed)
        facts.append(f"{len(measured.covered):,} of {counted(known, 'line')} ran")
    path, about = (spelled_out(mask.verbatim(text)) for text in (file.path, " · ".join(facts)))
    heading = [tag("code", path), " ", tag("span.note", about)]
    if not file.hunks:
        return tag("div.file", tag("div.name", heading))
    # A carriage return is worth showing only where some lines lack it.
    ending = (
        b"\r" if all(line.text.endswith(b"\r") for line in lines if line.number and not line.unread) else b""
    )
    rows = []
    for line, code in zip(lines, _code_of(lines, file.path, ending), strict=True):
        number = line.number if line.number and line.kind != "removed" else 0
        word = words.get(number)
        # A deleted guard is missed on a line that stayed.
        rows.append(_row(line, word if line.kind == "added" or word == "unnoticed" else None, code, ending))
        rows += (_remark(finding, mask) for finding in marks.findings.get(number, ()))
    if left := file.count(b"") - len(lines):
        rows.append(tag("div.hunk", f"{counted(left, 'more line')} left out."))
    opened = {"open": ""} if len(lines) <= _OPEN_UP_TO else {}
    return tag("details.file", tag("summary.name", heading), tag("div.lines", rows), **opened)


def _remark(finding: Finding, mask: Mask) -> Html:
    said = one_line(mask.over(finding.message), _LONGEST_LINE)
    return tag(f"div.remark.{finding.severity}", tag("b", f"{finding.severity.capitalize()}: "), said)


def _code_of(lines: list[Line], path: str, ending: bytes) -> list[str]:
    """The two sides of each hunk are read apart, since neither is code together with the other."""
    lexer, code = lexer_for(path.rpartition("/")[2]), [""] * len(lines)
    texts = [
        line.text.removesuffix(ending)[:_LONGEST_LINE].decode(errors="backslashreplace") for line in lines
    ]
    for is_a_heading, group in groupby(range(len(lines)), lambda at: lines[at].kind == "hunk"):
        places = [*group]
        for is_old in (True, False):
            if side := [at for at in places if (lines[at].kind == "removed") == is_old]:
                drawn = coloured([texts[at] for at in side], None if is_a_heading else lexer)
                for at, markup in zip(side, drawn, strict=True):
                    code[at] = markup
    return code


def _row(line: Line, word: str | None, code: str, ending: bytes) -> Html:
    """Without `tag`, which would take longer than the colours do."""
    over = max(len(line.text.removesuffix(ending)) - _LONGEST_LINE, 0) + line.unread
    rest = tag("i.note", f" … {counted(over, 'more byte')}") if over > 0 else ""
    if line.kind == "hunk":
        return Html(f'<div class="hunk">{code}{rest}</div>')
    return Html(
        f'<div class="line {line.kind} {word or ""}"><span class="number">{line.number}</span>'
        f"{mark(word) if word else '<span></span>'}<span>{_SIGNS.get(line.kind, '')}</span>"
        f"<code>{code}{rest}</code></div>"
    )


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
