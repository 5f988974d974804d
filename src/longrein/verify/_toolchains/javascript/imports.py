"""What sources refer to undeclared: siblings that a hoisted install lets them load, and relative paths."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from longrein.verify._model.contract import Module
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript.packages import NodeProject

_SPECIFIER = re.compile(rb"""(?:from|import|require(?:\.resolve)?)\s*\(?\s*["'`]([^"'`\s]+)["'`]""")
_RELATIVE_PATH = re.compile(rb"""["'`}]/?(\.\.?/[^"'`\s$*?]*)""")
_BARE_NAME = re.compile(r"(?:@[^/]+/)?[^/]+")


def with_references(
    modules: Sequence[Module], projects: Sequence[NodeProject], root: str, sources: Iterable[str]
) -> list[Module]:
    names = {module.path: module.name for module in modules}
    siblings: dict[str, frozenset[str]] = {}
    for project in projects:
        members = {member.path: member.name for member in project.members}
        siblings |= dict.fromkeys(members, frozenset(members.values()))
    imported, mentioned = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)

    def module_around(path: str) -> str | None:
        return next((folder for folder in layout.upwards(path) if folder in names), None)

    for path in sources:
        if (owner := module_around(path)) is None:
            continue
        folder, (specifiers, paths) = posixpath.dirname(path), _literals(f"{root}/{path}")
        for specifier in specifiers:
            if specifier.startswith("../"):
                other = module_around(layout.join(folder, specifier))
                if other and not layout.contains(other, owner):
                    imported[owner].add(names[other])
            elif (bare := _BARE_NAME.match(specifier)) and bare[0] in siblings.get(owner, ()):
                imported[owner].add(bare[0])
        mentioned[owner].update(layout.join(folder, literal) for literal in paths)
        # Unlike an import, a file may be opened from the folder that the script runs in.
        mentioned[owner].update(layout.join(owner, literal) for literal in paths - specifiers)
    return [
        replace(
            module,
            imports=frozenset(imported[module.path] - module.needs - {module.name}),
            mentions=frozenset(p for p in mentioned[module.path] if not layout.contains(p, module.path)),
        )
        for module in modules
    ]


def _literals(file: str) -> tuple[set[str], set[str]]:
    """What it imports, and all its relative paths."""
    text = b""
    with contextlib.suppress(OSError), open(file, "rb", buffering=0) as stream:  # noqa: PTH123 - for speed
        text = stream.read()
    specifiers, paths = (
        {found.decode(errors="replace") for found in pattern.findall(text)}
        for pattern in (_SPECIFIER, _RELATIVE_PATH)
    )
    return specifiers, paths
