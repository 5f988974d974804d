"""Modules whose tests may read a changed file that no build tool links them to.

A path is often put together at run time, so any string that could be a part of one counts: a name, a
pattern, a folder or an extension. A wrong guess only runs more tests.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from longrein.verify._model.contract import Module, Workspace
from longrein.verify._project import layout
from longrein.verify._project.selection import Choice, Graph
from longrein.verify._project.survey import is_test
from longrein.verify._toolchains.registry import known

_LARGEST_SOURCE = 2 * 1024 * 1024
_STRING = re.compile(r"""["'`]([^"'`\n]{1,300})(?=["'`])""")
_WORD = re.compile(r"[^\s=:;,()<>|&\"'`]+")
_VARIABLE = re.compile(r"[$#]?\{[^{}]*\}|\$\w+|%[sdv]")
_WILDCARD = re.compile(r"[*?\[]")
_ENDING_IN_A_REGEX = re.compile(r"\\(\.\w+)\$")
_UNKNOWN_FOLDERS = re.compile(r"^(?:(?:\.*|\*)/)+")


def with_readers(graph: Graph, choices: Sequence[Choice], workspace: Workspace) -> list[Choice]:
    """The choices, and then each other module that may read what changed. It vouches for nothing."""
    chosen = {choice.module.id for choice in choices}
    others = [module for module in graph.modules if module.id not in chosen and not module.implied]
    if not others:
        return list(choices)
    sources, links = _sources_and_links(graph, workspace)
    targets = _Targets(workspace.changed, [path for key in chosen for path in sources[key]])
    readers = [
        Choice(module=module, because=f"it may read {path}", changed=False)
        for module in others
        if (path := next(_read_by(module, sources[module.id], links[module.id], targets, workspace), None))
    ]
    chosen.update(reader.module.id for reader in readers)
    users = [
        Choice(module=user, because=f"it depends on {used.name}", changed=False)
        for user, used in graph.dependents(*(reader.module for reader in readers))
        if user.id not in chosen
    ]
    return [*choices, *readers, *users]


class _Targets:
    """The changed files, and the chosen modules' sources: a test that runs one runs what it imports."""

    def __init__(self, changed: Sequence[str], affected: Iterable[str]) -> None:
        self.below: dict[str, list[str]] = {}
        for path in changed:
            for place in layout.upwards(path):
                self.below.setdefault(place, []).append(path)
        self._affected = set(affected)
        self._names = {posixpath.basename(place) for place in (*self.below, *self._affected)}
        self._documents = {posixpath.basename(path): path for path in changed if layout.is_inert(path)}

    def named_by(self, words: Collection[str], folder: str, own: tuple[str, ...]) -> Iterator[str]:
        """By a source in `folder`. Imports link the files that end in `own`, so those must be spelt out."""
        patterns = {pattern for word in words for pattern in _as_patterns(word)}
        for pattern in sorted(
            p for p in patterns if _WILDCARD.search(p) or p.rpartition("/")[2] in self._names
        ):
            if pattern in self._documents:
                yield self._documents[pattern]
            has_folder = "/" in pattern and not pattern.startswith("*")
            for place in (layout.join(top, pattern) for top in layout.upwards(folder)):
                if has_folder and place in self._affected and not place.endswith(own):
                    yield place
                for path in self._at(place):
                    in_parts = "*" not in pattern and posixpath.basename(path) in patterns
                    if has_folder or in_parts or not path.endswith(own):
                        yield path

    def _at(self, place: str) -> Iterable[str]:
        if place in self.below or not _WILDCARD.search(place):
            return self.below.get(place, ())
        start = layout.folder_of(_WILDCARD.split(place)[0])
        return (path for path in self.below.get(start, ()) if layout.matches(path, (place, f"{place}/*")))


def _as_patterns(word: str) -> list[str]:
    """Without the unknown folder that it starts from. None if no name or ending is left to go by."""
    if word.isidentifier():
        return [word]
    if re.fullmatch(r"\.\w+", word):
        return [f"*{word}"]
    if several := re.fullmatch(r"(.*\.)\{(\w+,[\w,]+)\}", word):
        return [pattern for ending in several[2].split(",") for pattern in _as_patterns(several[1] + ending)]
    pattern = _UNKNOWN_FOLDERS.sub("", _VARIABLE.sub("*", word)).replace("**/", "*").rstrip("/")
    return [pattern] if re.search(r"^[.@]?\w|\.[\w\[\]]+$|/\w", pattern) else []


def _read_by(
    module: Module, sources: Sequence[str], links: Sequence[str], targets: _Targets, workspace: Workspace
) -> Iterator[str]:
    for link in links:
        yield from targets.below.get(workspace.from_top(os.path.realpath(workspace.root / link)), ())
    yield from targets.named_by(module.command_words, module.path, module.suffixes)
    scripts = [layout.join(module.path, w) for w in module.command_words if w.endswith(known().readers)]
    for source in (*sources, *scripts):
        if not module.problem or is_test(source):
            words = _words_in(source, workspace)
            yield from targets.named_by(words, layout.folder_of(source), module.suffixes)


def _words_in(source: str, workspace: Workspace) -> set[str]:
    try:
        with (workspace.root / source).open(encoding="utf-8", errors="replace") as stream:
            text = stream.read(_LARGEST_SOURCE)
    except (OSError, ValueError):
        return set()
    for ending, pattern in known().path_patterns.items():
        if source.endswith(ending):
            return set(re.findall(pattern, text))
    strings = {*_STRING.findall(text), *_ENDING_IN_A_REGEX.findall(text)}
    if source.endswith((".sh", ".bats")):
        strings.update(re.findall(r"(?m)^[^#\n]+", text))
    # In a sentence or a command line, only what has a slash or a dot may be a path.
    inner = (word for string in strings if " " in string for word in _WORD.findall(string))
    return strings | {word for word in inner if "/" in word or "." in word[1:]}


def _sources_and_links(
    graph: Graph, workspace: Workspace
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Of each module, by its id."""
    sources, links = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    facts, idle = known(), known().run_by_no_test
    for path in workspace.files:
        if path.endswith(facts.readers) and not (layout.is_vendored(path) or layout.named(path, idle)):
            for owner in graph.owners(path):
                builds_documents = layout.is_site(layout.relative(path, owner.path).partition("/")[0])
                if not builds_documents or path.endswith(facts.built_in_docs) or is_test(path):
                    sources[owner.id].append(path)
        elif os.path.islink(f"{workspace.root}/{path}"):  # noqa: PTH114 - for speed
            for owner in graph.owners(path):
                links[owner.id].append(path)
    return sources, links
