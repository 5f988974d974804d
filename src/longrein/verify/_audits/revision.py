"""What a change does to the text of the tests, to their data, and to the names in the code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from longrein._core.text import decode, one_line
from longrein._git.trees import Change, Entry, Trees
from longrein.verify._audits.edited_tests import Side, own_name, parts_of, title_pattern
from longrein.verify._lab.lab import Lab
from longrein.verify._model.identity import TestId
from longrein.verify._project.survey import is_test, is_test_data
from longrein.verify._proof.scope import LARGEST_FILE, MOST_FILES, grammar_for
from longrein.verify._syntax.names import Names, names_in
from longrein.verify._syntax.outline import Outline
from longrein.verify._syntax.suites import Suite, WrittenTest
from longrein.verify._syntax.wording import Difference, differences, is_about, is_check, literals, words
from longrein.verify._toolchains.registry import facts_of, known

_LONGEST_VALUE = 60


@dataclass(frozen=True, kw_only=True)
class Revision:
    old: Side
    """As they lie over the new code."""
    new: Side
    laid: Side
    """The new ones, as they lie over the old code."""
    on_old_code: Mapping[str, Entry | None]
    names: Names

    def follows_the_code(self, error: str) -> bool:
        """Whether an error is about a word that the code and the tests both gained, or both lost."""
        before, after = (words(" ".join(_texts(side).values())) for side in (self.old, self.new))
        return bool(words(error) & self.names.shifted & (before ^ after))

    def entry_removed_with(self, test: WrittenTest) -> str | None:
        """The flag or route that a deleted test was about, if no edited test still uses it."""
        remaining = "\n".join(other.body for other in self.new.tests.values())
        gone = (entry for entry in sorted(self.names.entries) if entry not in remaining)
        return next((e for e in gone if test.key not in self.new.tests and is_about(test.body, e)), None)

    @staticmethod
    def has_new_values(old: str, new: str) -> bool:
        return any(literals(found.was) and literals(found.now) for found in differences(old, new))

    def what_changed(
        self, test: TestId, form: TestId, was: WrittenTest | None, now: WrittenTest | None, failure: str
    ) -> tuple[str | None, int | None, str]:
        """The path, the line and the words. The old value is likely to be in the old test's failure."""
        places = list(self._differences(form, was, now))
        if not places:
            return now.path if now else form.file, now.line if now else None, "it expects something else"
        said, row = words(f"{own_name(test)} {failure}"), words(own_name(test)) ^ words(own_name(form))

        def weight(place: tuple[str, Difference]) -> tuple[bool, ...]:
            old, new = (words(" ".join(literals(text)) or text) for text in place[1][:2])
            is_value = all(map(literals, place[1][:2])) or place[0] in self.new.texts
            return (
                bool(old and new) and old | new <= row,
                is_value and old <= said,
                is_value,
                bool(old and new),
            )

        path, (old, new, line) = max(places, key=weight)
        old, new = (one_line(text, _LONGEST_VALUE) for text in _from_where_they_differ(old, new))
        return (
            path,
            line,
            f"was {old}, now {new}" if old and new else f"now also {new}" if new else f"no longer {old}",
        )

    def _differences(
        self, form: TestId, was: WrittenTest | None, now: WrittenTest | None
    ) -> Iterator[tuple[str, Difference]]:
        """In the test itself. Or else in its snapshot, its data or its helpers, the nearest first."""
        if was and now and (own := list(differences(was.body, now.body))):
            lines = now.body.split("\n")
            own.sort(key=lambda found: not is_check(lines[found.line]))
            yield from ((now.path, found._replace(line=now.line + found.line)) for found in own)
            return
        old, new = _texts(self.old, shared=True), _texts(self.new, shared=True)
        title = title_pattern(now.title if now else re.split("::| > |/", own_name(form))[-1])
        near = parts_of(f"{form.file} {form.name} {now.body if now else ''}")
        changed = [path for path in {**new, **old} if old.get(path, "").split() != new.get(path, "").split()]
        changed.sort(key=lambda path: (not title.search(new.get(path, "")), -len(parts_of(path) & near)))
        for path in changed:
            texts = [side.get(path, "") for side in (old, new)]
            marks = [title.search(text) for text in texts]
            starts = [mark.end() if mark and all(marks) else 0 for mark in marks]
            first = texts[1].count("\n", 0, starts[1]) + 1
            if found := list(differences(texts[0][starts[0] :], texts[1][starts[1] :])):
                yield from ((path, each._replace(line=first + each.line)) for each in found)
                return


async def read_revision(
    lab: Lab, changes: Sequence[Change], put_back: Mapping[str, Entry | None], fixtures: Sequence[str]
) -> Revision:
    """`put_back` are the tests as they were. `fixtures` are the settings that count among them."""
    trees, own = lab.subject.trees, [c for c in changes if c.path in put_back or c.path in fixtures]
    on_old_code = {change.path: await _on_old_code(change, put_back, lab) for change in own}
    inline = {c.path for c in own if on_old_code[c.path] != c.new and c.path in put_back}
    inline |= {c.path for c in own if c.path.endswith(tuple(known().with_tests_of)) and not is_test(c.path)}
    code = [c for c in changes if (c not in own or c.path in inline) and grammar_for(c.path)][:MOST_FILES]
    # Inline tests may move into a new file, along with their code.
    arrived = [c for c in code if not c.old and c.path.endswith(tuple(known().with_tests_of))]
    old = await _side({c.path: put_back.get(c.path, c.old) for c in own}, inline, trees)
    new = await _side({c.path: c.new for c in [*own, *arrived]}, inline, trees)
    before, after = [
        [
            Outline(change.path, source, grammar)
            for change in code
            if (source := await _read(change.new if is_new else change.old, trees)) is not None
            if (grammar := grammar_for(change.path))
        ]
        for is_new in (False, True)
    ]
    names = names_in(before, after, paths=lab.workspace.files, replaced=_replaced_words(old, new))
    laid = (
        await _side(on_old_code, inline, trees)
        if inline
        else replace(new, suites={path: file for path, file in new.suites.items() if path in on_old_code})
    )
    return Revision(old=old, new=new, laid=laid, on_old_code=on_old_code, names=names)


async def _on_old_code(change: Change, put_back: Mapping[str, Entry | None], lab: Lab) -> Entry | None:
    """A file that holds code too gets only its new tests."""
    path, trees = change.path, lab.subject.trees
    if is_test(path) or is_test_data(path) or put_back.get(path, change.old) == change.old:
        return change.new
    old, new = [await trees.read(entry) if entry else b"" for entry in (change.old, change.new)]
    if join := known().with_tests_of.get(f".{path.rpartition('.')[2]}"):
        return await trees.write(join(old, new))
    joined = (
        facts_of(module.toolchain).with_old_examples(path, new, old) for module in lab.graph.owners(path)
    )
    return await trees.write(next(filter(None, joined), old))


async def _read(entry: Entry | None, trees: Trees) -> bytes | None:
    source = await trees.read(entry) if entry and entry.mode.startswith("100") else None
    return source if source is not None and len(source) <= LARGEST_FILE else None


async def _side(entries: Mapping[str, Entry | None], inline: set[str], trees: Trees) -> Side:
    suites, texts = {}, {}
    for path, entry in entries.items():
        if (source := await _read(entry, trees)) is None:
            continue
        if not is_test_data(path) and (grammar := grammar_for(path)):
            suites[path] = Suite(path, source, grammar)
        elif b"\0" not in source:
            texts[path] = decode(source)
    return Side(suites=suites, texts=texts, inline=inline)


def _texts(side: Side, *, shared: bool = False) -> dict[str, str]:
    code = {path: file.shared if shared else decode(file.source) for path, file in side.suites.items()}
    return {**side.texts, **code}


def _replaced_words(old: Side, new: Side) -> Iterator[tuple[str, str]]:
    before, after = _texts(old), _texts(new)
    for path in old.suites.keys() & new.suites.keys():
        for found in differences(before[path], after[path]):
            was, now = (re.findall(r"[\w$]+", text) for text in (found.was, found.now))
            yield from zip(was, now, strict=True) if len(was) == len(now) else ()


def _from_where_they_differ(old: str, new: str) -> tuple[str, str]:
    """Long values would be cut off before that."""
    same = next(
        (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = same - _LONGEST_VALUE // 3
    return (f"…{old[start:]}", f"…{new[start:]}") if same > _LONGEST_VALUE * 2 // 3 else (old, new)
