"""The changed files that there is something to prove about. The parser loads only if there are any."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from longrein._core.text import one_line
from longrein._git.trees import Change, Trees
from longrein.verify._lab.lab import Lab
from longrein.verify._model.facts import resolved
from longrein.verify._model.results import Finding
from longrein.verify._model.verdict import UNMEASURED
from longrein.verify._project import layout
from longrein.verify._project.survey import is_test
from longrein.verify._toolchains.registry import known

if TYPE_CHECKING:
    from longrein.verify._syntax.comparison import ChangedFunction
    from longrein.verify._syntax.grammar import Grammar
    from longrein.verify._syntax.outline import Outline
    from longrein.verify._syntax.suites import Suite

MOST_FILES = 200
MOST_STATEMENTS = 2000
LARGEST_FILE = 512 * 1024
_NOT_SHIPPED = frozenset(
    {"doc", "docs", "example", "examples", "_examples", "bench", "benches", "benchmark", "benchmarks", "fuzz"}
)
_CHORES = ("scripts/*", ".*", "*.config.*", "*.conf.*", "*/.*")
_GENERATED = re.compile(rb"(?im)^\W+(?:.*generated.*do not (?:edit|modify)|.*@generated|auto-?generated)")
_TOO_LARGE = "The change is too large to prove: it has over {}. Verify it in parts, with --base."


@dataclass(kw_only=True)
class ProofScope:
    old: "list[Outline]" = field(default_factory=list)
    new: "list[Outline]" = field(default_factory=list)
    functions: "Sequence[ChangedFunction]" = ()
    unread: list[Finding] = field(default_factory=list)

    @property
    def traced(self) -> dict[str, set[int]]:
        lines = defaultdict[str, set[int]](set)
        for change in self.functions:
            lines[change.file.path].update(site.line for site in change.sites)
        return dict(lines)


def unmeasured(message: str, path: str | None = None, line: int | None = None) -> Finding:
    return Finding(code=UNMEASURED, severity="note", message=message, path=path, line=line)


def grammar_for(path: str) -> "Grammar | None":
    name = known().grammars.get(f".{path.rpartition('.')[2]}")
    return resolved(name) if name else None


def is_product(path: str) -> bool:
    """Code that tests are expected to check, unlike a test, a sample or a script for a chore."""
    is_aside = is_test(path) or layout.is_fixture(path) or layout.is_vendored(path)
    is_chore = layout.matches(path, _CHORES) or layout.named(path, known().never_proven)
    # Further down, such a name is a package's, as in com/example.
    folders = path.partition("src/")[0].split("/")[:-1]
    return not (is_aside or is_chore) and _NOT_SHIPPED.isdisjoint(folders)


async def read_suites(change: Change, trees: Trees) -> "list[Suite]":
    """The tests that a file had, and those that it has. Empty if it cannot be read."""
    if not (grammar := grammar_for(change.path)):
        return []
    from longrein.verify._syntax.suites import Suite

    sources = [await trees.read(entry) if entry else b"" for entry in (change.old, change.new)]
    is_small = max(map(len, sources)) <= LARGEST_FILE
    return [Suite(change.path, source, grammar) for source in sources if is_small]


async def read_scope(lab: Lab) -> ProofScope:
    try:
        return await _read(lab)
    except Exception as error:  # The verdict does not depend on it.
        return ProofScope(unread=[unmeasured(f"Reading the change broke: {one_line(repr(error))}")])


async def _read(lab: Lab) -> ProofScope:
    subject = lab.subject
    changes = [change for change in subject.changes if _is_source(change.path, lab)]
    if len(changes) > MOST_FILES:
        return ProofScope(unread=[unmeasured(_TOO_LARGE.format(f"{MOST_FILES} source files"))])
    scope = ProofScope(unread=list(_outside_git(lab)))
    for change in changes:
        if problem := await _add(change, scope, lab):
            scope.unread.append(unmeasured(problem, change.path))
    if scope.new:
        from longrein.verify._syntax.comparison import compare_code

        scope.functions = compare_code(scope.old, scope.new).functions
    if sum(len(change.statements) for change in scope.functions) > MOST_STATEMENTS:
        return ProofScope(unread=[unmeasured(_TOO_LARGE.format(f"{MOST_STATEMENTS:,} statements"))])
    return scope


def _is_source(path: str, lab: Lab) -> bool:
    is_code = path.endswith(known().sources) or any(path.endswith(m.suffixes) for m in lab.graph.owners(path))
    return is_code and is_product(path)


def _outside_git(lab: Lab) -> Iterator[Finding]:
    held = {change.path for change in lab.subject.changes}
    for path in set(lab.subject.changed).difference(held, lab.workspace.files):
        if _is_source(path, lab) and (lab.workspace.root / path).is_file():
            yield unmeasured("git ignores this file, so what changed in it is not known", path)


async def _add(change: Change, scope: ProofScope, lab: Lab) -> str | None:
    """Or say why not."""
    old, new = (
        entry if entry and entry.mode.startswith("100") else None for entry in (change.old, change.new)
    )
    if not (grammar := grammar_for(change.path)):
        return "longrein cannot read this language, so check its tests yourself" if new else None
    before, after = [await lab.subject.trees.read(entry) if entry else b"" for entry in (old, new)]
    if max(len(before), len(after)) > LARGEST_FILE:
        return f"it is over {LARGEST_FILE // 1024} KB, so check its tests yourself" if new else None
    if _GENERATED.search(after[:1000]):
        return "it is generated, so test what generates it"
    from longrein.verify._syntax.grammar import text_of
    from longrein.verify._syntax.outline import Outline, lines_of

    was, now = Outline(change.path, before, grammar), Outline(change.path, after, grammar)
    # A parser lags behind its language. That does no harm in a part that has not changed.
    misread = {text_of(node) for node in was.errors()}
    if error := next((node for node in now.errors() if text_of(node) not in misread), None):
        return f"longrein's parser cannot read line {lines_of(error)[0]}, so check its tests yourself"
    scope.old += [was] if old else []
    scope.new += [now] if new else []
    return None
