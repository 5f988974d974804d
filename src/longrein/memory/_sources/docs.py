"""The project's docs and decision records, by section."""

import os
import re
import stat
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from functools import partial
from pathlib import Path

from longrein._core.text import decode
from longrein.memory._model.contract import Definition, Evidence, Item, Page, PageRequest, Skipped
from longrein.memory._model.dates import timestamp
from longrein.memory._model.privacy import SENSITIVE, is_sensitive, sanitize
from longrein.memory._model.project import worktrees
from longrein.memory._search.words import is_mark
from longrein.memory._sources.files import is_generated
from longrein.memory._sources.growth import Entry, follow, place, stamp, stamps_in
from longrein.memory._sources.sections import sections, split_front_matter

_SIZE_LIMIT = 1024 * 1024
_MARKDOWN = (".md", ".markdown", ".mdx")
_ENDINGS = (*_MARKDOWN, ".rst", ".adoc", ".txt", "readme")
_PLAIN_DOC = re.compile(
    r"(?:^|/)(?:(?:docs?|adrs?|decisions)/(?!.*requirements)|readme[^/]*$)", re.IGNORECASE
)
_DECISION = re.compile(r"(?:^|/)(?:(?:adrs?|[\w-]*decisions|decision-records)/|adr[-_]?\d)", re.IGNORECASE)
# A field as a line, a list item, a table row or a heading with the value under it.
_FIELD = (
    r"""(?im)^[ \t>*_#:|+-]{{0,8}}{}[ *_]{{0,4}}(?:[:=|][ \t*_]{{0,8}}|\n[=~-]*)\s{{0,8}}"""
    r"""["'*_]{{0,2}}(\w[^\n|"*]{{0,80}})"""
)


class Docs:
    definition = Definition(
        id="docs",
        label="Docs",
        description="Markdown, reStructuredText and AsciiDoc files, decision records among them.",
        privacy="project",
        modes=("snapshot", "incremental"),
        cursor="content-version",
        metadata={"status": "A decision's status, such as accepted or superseded."},
        transformations={
            "redaction": "Secrets are removed.",
            "normalization": "Encodings, line ends and dates.",
        },
    )

    async def read(self, request: PageRequest) -> AsyncIterator[Page]:
        root = request.project
        stamps = {path: stamp(f"{root}/{path}") for path in await request.files() if _is_doc(path)}
        known = stamps_in(request.cursor)
        if missing := known.keys() - stamps.keys():
            # One that only another worktree has is still the project's.
            others = worktrees(root)[1:]
            absent = (path for path in missing if not os.path.lexists(root / path))
            stamps |= {
                path: known[path] for path in absent if any((other / path).exists() for other in others)
            }

        def ids_from(path: str) -> list[str]:
            prefix = f"{sanitize(path)}#"
            return [found for found in request.stored.ids(prefix) if "#" not in found[len(prefix) :]]

        async for page in follow(request, stamps, partial(_entries, root), ids_from=ids_from):
            yield page


def _is_doc(path: str) -> bool:
    lower = path.lower()
    if not lower.endswith(_ENDINGS) or is_generated(path):
        return False
    return not lower.endswith((".txt", "readme")) or _PLAIN_DOC.search(path) is not None


def _entries(root: Path, path: str) -> Iterator[Entry]:
    if objection := _objection(root, path):
        yield Skipped(reference=path, reason=objection)
    elif _is_binary(text := decode((root / path).read_bytes())):
        yield Skipped(reference=path, reason="it is binary")
    else:
        yield from _items(path, sanitize(text))


def _is_binary(text: str) -> bool:
    start = text[:4096].rstrip("\0")
    return "\0" in start and len(re.findall(r"[\0-\10\16-\37]", start)) > len(start) / 20


def _objection(root: Path, path: str) -> str | None:
    if is_sensitive(path):
        return SENSITIVE
    if os.path.realpath(root / path) != str(root / path):
        return "it is a link, and links are not followed"
    status = (root / path).lstat()
    if not stat.S_ISREG(status.st_mode):
        return "it is not a plain file"
    return "it is over 1 MB" if status.st_size > _SIZE_LIMIT else None


def _items(path: str, text: str) -> Iterator[Item]:
    name = sanitize(path)
    is_decision = _DECISION.search(path) is not None and not path.lower().endswith(("readme.md", "index.md"))
    front, body = split_front_matter(text)
    facts = f"{front}\n{body[:3000]}" if is_decision else front
    status = _field("status", facts) if is_decision else None
    when = timestamp(_field("date", facts)) or timestamp("".join(re.findall(r"\d{4}-\d\d-\d\d", name)[:1]))
    used = Counter[str]()
    found = list(sections(body, markdown=not path.lower().endswith((".rst", ".adoc"))))
    has_one_title = len({section.headings[0] for section in found if section.headings}) == 1
    for number, section in enumerate(found):
        headings = [heading[:200] for heading in section.headings] or [_field("title", front) or name]
        anchors = [_anchor(heading[:200]) for heading in section.headings]
        anchor, trail = "".join(anchors[-1:]), "/".join(anchors[has_one_title:] or anchors)
        trail = re.sub(r"[^\w/-]", "", trail)  # The ids that are stored have no combining marks.
        used[trail] += 1
        yield Item(
            id=f"{name}#{trail}" + (f"~{used[trail]}" if used[trail] > 1 else ""),
            kind="decision" if is_decision else "doc",
            title=" > ".join(headings) + (f" ({status})" if status else ""),
            text=section.text,
            occurred_at=when,
            files=(name,),
            evidence=(Evidence(kind="file", reference=f"{name}#{anchor}".removesuffix("#")),),
            metadata={"status": status} if status else {},
            cursor=place(path, number),
        )


def _field(name: str, text: str) -> str | None:
    found = re.search(_FIELD.format(name), text)
    if found is None:
        return None
    value = found[1].strip(" '_.")
    return value.lower() if name == "status" else value


SOURCE = Docs()


def _anchor(heading: str) -> str:
    kept = (char for char in heading.lower() if char.isalnum() or char in "_ -" or is_mark(char))
    return "".join(kept).replace(" ", "-")
