"""The names that a change takes from the code, brings to it, or replaces with others."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from longrein.verify._syntax.comparison import Located, compare_code
from longrein.verify._syntax.outline import Outline
from longrein.verify._syntax.wording import words


@dataclass(frozen=True, kw_only=True)
class Names:
    gone: Mapping[str, str] = field(default_factory=dict)
    """Each with what to call it in a report. Modules come first, and then classes, functions and the rest."""
    fresh: Mapping[str, str] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    touched: frozenset[str] = frozenset()
    """The functions whose code changed."""
    shifted: frozenset[str] = frozenset()
    """The words that only one side has, also in its strings."""
    entries: frozenset[str] = frozenset()
    """The flags and routes that the old code had in strings, and of which the new has no trace."""

    @property
    def definitions(self) -> set[str]:
        """The modules, classes and functions that are gone."""
        return {name for name, label in self.gone.items() if label != name}

    def reversed(self) -> "Names":
        """As the old code would see the new."""
        return Names(
            gone=self.fresh, fresh=self.gone, renamed={new: old for old, new in self.renamed.items()}
        )


def names_in(
    old: Sequence[Outline],
    new: Sequence[Outline],
    *,
    paths: Iterable[str],
    replaced: Iterable[tuple[str, str]],
) -> Names:
    """`paths` are all that the new tree has. `replaced` are the words that edits to tests put for others."""
    change = compare_code(old, new)
    kept = {part.partition(".")[0] for path in paths for part in path.split("/")}
    gone, fresh = _only_in(old, new, kept), _only_in(new, old, set())
    in_tests = set(replaced)
    pairs = [pair for was, now in change.renamed for pair in _names_of(was, now)]
    # A file's name need not be one that code uses. And a function may be rewritten beyond recognition.
    pairs += ((was, now) for was, now in sorted(in_tests) if gone.get(was, was) != was and now in fresh)
    renamed = {was: now for was, now in reversed(pairs) if was in gone and was != now}
    return Names(
        gone={name: label for name, label in gone.items() if name not in renamed},
        fresh={name: label for name, label in fresh.items() if name not in renamed.values()},
        renamed=renamed,
        touched=frozenset(each.function.short_name for each in change.functions if each.old),
        shifted=frozenset(_words(old, literals=True) ^ _words(new, literals=True)),
        entries=frozenset(_lost_entries(old, new)),
    )


def _names_of(was: Located, now: Located) -> Iterator[tuple[str, str]]:
    """Of the function, and of the classes around it."""
    if was.function.name and now.function.name:
        yield from zip(*(at.function.name.split(".")[::-1] for at in (was, now)), strict=False)


def _only_in(side: Sequence[Outline], other: Sequence[Outline], kept: set[str]) -> dict[str, str]:
    ours, theirs = (dict(_defined(files)) for files in (side, other))
    names = {name: label for name, label in ours.items() if name not in theirs}
    # One class may lose a method that another keeps.
    lost = {f.name for file in side for f in file.functions} - {
        f.name for file in other for f in file.functions
    }
    stayed = {name.rpartition(".")[0] for name in lost} & theirs.keys()
    names |= {
        name.rpartition(".")[2]: f"{name}()" for name in sorted(lost) if name.rpartition(".")[0] in stayed
    }
    paths = {file.path for file in other}
    modules = {
        name: file.path if name == PurePosixPath(file.path).stem else f"{name}/"
        for file in side
        for name in PurePosixPath(file.path).with_suffix("").parts
        if file.path not in paths and name not in kept and not any(name in words(path) for path in paths)
    }
    rest = {name: name for name in sorted(_words(side, literals=False) - _words(other, literals=False))}
    return {name: modules.get(name) or names.get(name, name) for name in (*modules, *names, *rest)}


def _defined(files: Sequence[Outline]) -> Iterator[tuple[str, str]]:
    for file in files:
        yield from ((name, f"class {name}") for name in map(file.name_of, file.captured["scope"]))
    for file in files:
        yield from ((function.short_name, function.label) for function in file.functions if function.name)


def _lost_entries(old: Sequence[Outline], new: Sequence[Outline]) -> Iterator[str]:
    """A parser may be told of a flag by its bare name."""
    before, after = (
        " ".join(token.text for file in files for token in file.tokens if token.is_literal)
        for files in (old, new)
    )
    spoken, named = words(after), _words(new, literals=True)
    for entry in re.findall(r"(?<![\w/.-])(--?[a-zA-Z][\w-]*|/[a-zA-Z][\w/-]*)", before):
        if not words(entry) <= (named if entry[0] == "-" else spoken):
            yield entry


def _words(files: Sequence[Outline], *, literals: bool) -> set[str]:
    tokens = (token for file in files for token in file.tokens if token.node.is_named)  # No keywords.
    return words(" ".join(token.text for token in tokens if literals or not token.is_literal))
