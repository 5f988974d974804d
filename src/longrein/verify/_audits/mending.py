"""Running tests on a version of the code that they were not written for.

One test that does not compile or load, or that crashes its runner, would hide all the others. So it is taken
out, and the rest run again.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from longrein.verify._audits.edited_tests import Side, written_as
from longrein.verify._lab.lab import Experiment, Lab, Variant
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Failure
from longrein.verify._proof.scope import grammar_for
from longrein.verify._run.runner import ModuleRun
from longrein.verify._syntax import pruning
from longrein.verify._syntax.names import Names
from longrein.verify._syntax.suites import Suite
from longrein.verify._syntax.wording import words

_MOST_RUNS = 5
_ASIDES = re.compile(r"(?ms)^(?:warning|note|help)\b.*?(?=^error|\Z)")
_PLACE = re.compile(r"""([\w@./-]+\.\w+)(?:: ?[\[(]?|\(|", line )(\d{1,7})""")


@dataclass(kw_only=True)
class Mended:
    runs: Mapping[str, ModuleRun] = field(default_factory=dict)
    """The last of each module."""
    failures: dict[TestId, Failure] = field(default_factory=dict)
    """Of single tests, also those that were taken out for crashing."""
    cut: dict[tuple[str, ...], str] = field(default_factory=dict)
    """By their keys, the written tests that could not run whole, each with the complaint."""
    stand_ins: dict[str, str] = field(default_factory=dict)
    """Imports and helpers that went, each with the absent name that it stood on."""
    unloaded: Sequence[Failure] = ()
    """Of whole files and modules, in the end."""

    @property
    def passed(self) -> set[TestId]:
        return {test for run in self.runs.values() for test in run.passed}


def complaint(message: str, paths: Iterable[str]) -> str:
    """The lines which say that a name or an argument does not exist, in the languages of these files."""
    patterns = {grammar.missing_name for grammar in map(grammar_for, paths) if grammar}
    # A traceback quotes the test, which may well name such an error.
    lines = (line for line in message.splitlines() if not re.search(r"\b(?:except|raises|toThrow)\b", line))
    return "\n".join(line for line in lines if any(re.search(pattern, line) for pattern in patterns))


class Mender:
    def __init__(self, lab: Lab, variant: Variant, *, tests: Side, other: Side, names: Names) -> None:
        """`variant` holds `tests`. Its code goes with the `other` ones, and lacks the names that are gone."""
        self._lab, self._variant, self._tests, self._other, self._names = lab, variant, tests, other, names
        self._files = dict(tests.suites)
        self._found = Mended()

    async def run(self, first: Experiment | None = None) -> Mended:
        """`first` is a run of the variant as it is."""
        found = self._found
        for file in self._files.values():
            self._put(file, pruning.renamed(file, self._names.renamed, is_inline=self._is_inline(file)))
        if first:
            said = "\n".join(f.message for run in first.modules.values() for f in run.judgement.failures)
            # A word may have left one file and still mean something in another.
            missed = words(complaint(said, self._files)) & self._names.gone.keys()
            for file in self._files.values():
                self._take(file, pruning.trimmed(file, missed, self._names.touched), None)
        is_usable = first and self._files == self._tests.suites
        for left in reversed(range(_MOST_RUNS)):
            experiment = first if first and is_usable else await self._lab.run(await self._as_it_is())
            found.runs, is_usable = experiment.modules, False
            failures = [failure for run in found.runs.values() for failure in run.judgement.failures]
            found.failures |= {TestId.of(f): f for f in failures if TestId.of(f).is_single}
            found.unloaded = [f for f in failures if not (TestId.of(f).is_single or self._was_emptied(f))]
            before = dict(self._files)
            if left:
                self._prune(found.unloaded)
                self._take_out_crashes()
            if before == self._files:
                break
        return found

    def _prune(self, unloaded: Sequence[Failure]) -> None:
        for file in [file for file in self._files.values() if file.tests]:
            told = [(_ASIDES.sub("", f.message), f.file == file.path) for f in unloaded]
            own = "\n".join(text for text, is_its in told if is_its or _lines(text, file.path))
            if said := complaint(own, [file.path]):
                absent = words(said) & {*self._names.gone, *self._found.stand_ins}
                other, is_inline = self._other.suites.get(file.path), self._is_inline(file)
                lines = _lines(own, file.path)
                self._take(
                    file,
                    pruning.pruned(file, lines=lines, absent=absent, other=other, is_inline=is_inline),
                    said,
                )

    def _take_out_crashes(self) -> None:
        for run in self._found.runs.values():
            cases = run.results.cases if run.results else ()
            for case in (case for case in cases if case.fatal and case.outcome == "failed"):
                test = TestId(module=run.module.id, file=case.file, name=case.name)
                if test.is_single and (written := written_as(test, Side(suites=self._files))):
                    file = self._files[written.path]
                    rest = pruning.pruned(file, lines=[written.line], absent=(), other=None, is_inline=False)
                    self._put(file, rest.source)

    def _take(self, file: Suite, rest: pruning.Pruned, said: str | None) -> None:
        found = self._found
        found.stand_ins |= {name: found.stand_ins.get(cause, cause) for name, cause in rest.names.items()}
        found.cut |= {test.key: said or test.body for test in rest.tests}
        self._put(file, rest.source)

    def _put(self, file: Suite, source: bytes) -> None:
        if source != file.source:
            self._files[file.path] = Suite(file.path, source, file.grammar)

    def _is_inline(self, file: Suite) -> bool:
        return file.path in self._tests.inline

    def _was_emptied(self, failure: Failure) -> bool:
        """Some runners refuse a file without tests."""
        file = self._files.get(failure.file or "")
        is_empty = file and not file.tests and self._tests.suites[file.path].tests
        return bool(is_empty) and not complaint(failure.message, [failure.file or ""])

    async def _as_it_is(self) -> Variant:
        altered = {
            path: await self._lab.subject.trees.write(file.source)
            for path, file in self._files.items()
            if file is not self._tests.suites[path]
        }
        return replace(self._variant, overlay={**self._variant.overlay, **altered})


def _lines(message: str, path: str) -> set[int]:
    """Tools give a path from any folder."""
    places = ((re.sub(r"^[./]*", "/", named), int(line)) for named, line in _PLACE.findall(message))
    return {line for named, line in places if named.endswith(f"/{path}") or f"/{path}".endswith(named)}
