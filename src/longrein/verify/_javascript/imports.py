"""Which members import which. A hoisted install lets one load another that it never declared."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from longrein.verify import _layout
from longrein.verify._javascript.packages import Project

_SPECIFIER = re.compile(rb"""(?:from|import|require(?:\.resolve)?)\s*\(?\s*["'`]([^"'`\s]+)["'`]""")
_BARE_NAME = re.compile(r"(?:@[^/]+/)?[^/]+")


def siblings_imported(project: Project, root: str, sources: Iterable[str]) -> dict[str, set[str]]:
    """For each member's path, the names of the other members that its sources import."""
    names = {member.path: member.name for member in project.members}
    known = set(names.values())
    imported = defaultdict(set)

    def member_around(path: str) -> str | None:
        return next((folder for folder in _layout.upwards(path) if folder in names), None)

    for path in sources:
        if (owner := member_around(path)) is None:
            continue
        for specifier in _specifiers(f"{root}/{path}"):
            if specifier.startswith("../"):
                name = names.get(member_around(_layout.join(posixpath.dirname(path), specifier)) or "")
            else:
                name = found[0] if (found := _BARE_NAME.match(specifier)) else None
            if name in known and name != names[owner]:
                imported[owner].add(name)
    return imported


def _specifiers(file: str) -> set[str]:
    with contextlib.suppress(OSError), open(file, "rb", buffering=0) as stream:  # noqa: PTH123 - for speed
        return {found.decode(errors="replace") for found in _SPECIFIER.findall(stream.read())}
    return set()
