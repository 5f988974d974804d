"""The old tests that fail on the new code, judged one by one.

If a test's new form fails on the old code, behaviour was changed on purpose. If it passes there too, the test
was only loosened. Where it cannot run there, as after a change to a signature, its text decides.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from longrein.verify._audits.edited_tests import without_parents
from longrein.verify._audits.mending import Mended, Mender, complaint
from longrein.verify._audits.new_forms import Forms, Lineage
from longrein.verify._audits.revision import Revision
from longrein.verify._lab.lab import Experiment, Lab, Variant
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Finding, doubt
from longrein.verify._project import layout
from longrein.verify._run.runner import ModuleRun
from longrein.verify._syntax.wording import evades, loosens, only_awaits, squeezed, words
from longrein.verify._toolchains.registry import known

_CRASH = re.compile(r"\b(?!Assert|Comparison)\w*(?:Error|Exception): .*|panic: .*")


@dataclass(kw_only=True)
class Judged:
    runs: Mapping[str, ModuleRun]
    """How the tests as they were did with the new code, once they loaded."""
    lost: list[TestId] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _Broken:
    """An old test that does not pass on the new code."""

    test: TestId
    message: str
    complaint: str = ""
    """If it fails for want of a name, or of compiling."""


class Tribunal:
    def __init__(self, lab: Lab, revision: Revision, variant: Variant, *, old_tree: str) -> None:
        """`variant` is the new code with the old tests."""
        self._lab, self._revision, self._variant, self._old_tree = lab, revision, variant, old_tree
        self._paths = [*revision.old.suites, *revision.new.suites]
        self._mended, self._on_old_code = Mended(), Mended()
        self._passed_before, self._failed_before = set[TestId](), set[TestId]()
        self._lineage = Lineage(revision.old, revision.new, before=(), passing=())
        self._used: set[TestId] = set()
        """The rows that already stand for an old one."""

    async def judge(
        self,
        first: Experiment,
        *,
        is_excused: Callable[[TestId], bool],
        may_have_forms: Callable[[str], bool],
    ) -> Judged:
        """Under other settings, a module's passing tests say nothing of its old ones."""
        revision = self._revision
        failures = [TestId.of(f) for run in first.modules.values() for f in run.judgement.failures]
        wholes = [test for test in failures if not (test.is_single or is_excused(test))]
        # Where a runner names no tests, nothing would show what went with the part that does not load.
        if unnamed := [test for test in wholes if self._names_no_tests(test.module)]:
            return Judged(runs=first.modules, lost=unnamed)
        mender = Mender(
            self._lab, self._variant, tests=revision.old, other=revision.new, names=revision.names
        )
        self._mended = mended = await mender.run(first)
        judged = Judged(runs=mended.runs)
        broken = [
            _Broken(
                test=test, message=(said := mended.failures[test].message), complaint=self._complaint(said)
            )
            for test in without_parents(mended.failures)
            if not is_excused(test)
        ]
        unloaded = [failure for failure in mended.unloaded if not is_excused(TestId.of(failure))]
        judged.lost += (TestId.of(f) for f in unloaded if not (f.test or self._complaint(f.message)))
        if judged.lost or not (broken or unloaded or mended.cut):
            judged.lost += (each.test for each in broken)
            return judged
        await self._run_on_base([each.test for each in broken], first, is_whole=bool(unloaded or mended.cut))
        before = [test for run in mended.runs.values() for test in run.tests("passed", "failed", "skipped")]
        current = [run for name, run in self._lab.current.modules.items() if may_have_forms(name)]
        lineage = self._lineage = Lineage(
            revision.old,
            revision.new,
            before=[*before, *mended.failures, *self._passed_before, *self._failed_before],
            passing=[test for run in current for test in run.tests("passed") if test in run.passed],
        )
        broken += self._cut_out()
        listed = {was.path for was in map(lineage.was, self._on_base()) if was}
        if any(path not in listed and not self._keeps_its_tests(path) for path, *_ in mended.cut):
            judged.lost += wholes
        for failure in unloaded:
            whole = TestId.of(failure)
            hidden = list(self._hidden_by(whole, failure.message))
            broken += hidden
            if not (hidden or (whole in self._failed_before and self._keeps_its_tests(whole.file or ""))):
                judged.lost.append(whole)
            elif not hidden:
                judged.findings.append(self._changed(_Broken(test=whole, message=failure.message), whole))
        pairs = [
            (each, lineage.forms(each.test)) for each in {each.test: each for each in broken[::-1]}.values()
        ]
        await self._decide(pairs[::-1], judged)
        return judged

    async def _decide(self, pairs: Sequence[tuple[_Broken, Forms]], judged: Judged) -> None:
        revision, names = self._revision, self._revision.names
        if forms := list(dict.fromkeys(test for _, forms in pairs for test in forms.tests)):
            old_code = Variant(tree=self._old_tree, is_base=True, overlay=revision.on_old_code, only=forms)
            mender = Mender(
                self._lab, old_code, tests=revision.laid, other=revision.old, names=names.reversed()
            )
            self._on_old_code = await mender.run()
            judged.findings += _cut_short(self._on_old_code.runs)
        # It may be the copy that they fail in, by having no .git for one.
        doubtful = {t for each, forms in pairs if self._was_failing(each.test) for t in forms.tests}
        if doubtful := doubtful - self._on_old_code.passed:
            doubtful -= (await self._lab.run(Variant(tree=self._lab.subject.tree, only=doubtful))).passed
        lost = []
        for each, own in pairs:
            if not (self._was_failing(each.test) and each.test in doubtful):
                found = self._fate(each, own)
                lost += [each.test] if found is None else []
                judged.findings += found or ()
        judged.lost += await self._without_flaky(lost)

    def _fate(self, broken: _Broken, forms: Forms) -> list[Finding] | None:
        """What to tell of it. None if it was weakened."""
        there, names = self._on_old_code, self._revision.names
        free = [test for test in forms.tests if test not in self._used]
        failing = [t for t in free if t in there.failures and not self._complaint(there.failures[t].message)]
        was_failing = self._was_failing(broken.test)
        if form := next(iter(failing or free * (was_failing and forms.is_certain)), None):
            self._used |= {form} if forms.is_row else set()
            return [self._changed(broken, form)]
        if was_failing:
            return None
        feature, was = self._feature(broken), self._lineage.was(broken.test)
        removal = [self._removed(broken, feature)] if feature else None
        # What cannot run on the old code shows nothing, so it has to be plain that it is the same test.
        unrun = [t for t in free if t not in self._passed_on_old_code]
        if not free or not (forms.is_certain or (broken.complaint and not feature)):
            entry = was and self._revision.entry_removed_with(was)
            return removal or ([self._removed(broken, entry)] if entry else None)
        heirs = dict.fromkeys(filter(None, map(self._lineage.now, free)))
        old, new = was.body if was else "", "\n".join(heir.body for heir in heirs)
        old = re.sub(r"[\w$]+", lambda word: names.renamed.get(word[0], word[0]), old)
        # With no sign that its checks would fail, only those of the functions that changed have to stay.
        at_stake = names.touched if broken.complaint and (unrun or feature) else None
        gone = {*names.definitions, *(words(broken.complaint) & names.gone.keys())}
        if loosens(old, new, gone=gone, at_stake=at_stake):
            return removal if all(was and heir.title != was.title for heir in heirs) else None
        if unrun:
            self._used |= {unrun[0]} if forms.is_row else set()
            is_told = not broken.complaint or self._revision.has_new_values(old, new)
            return [self._changed(broken, unrun[0])] if is_told else removal or []
        is_adapted = broken.complaint or self._revision.follows_the_code(
            " ".join(_CRASH.findall(broken.message))
        )
        return removal or [] if (is_adapted and not evades(old, new)) or only_awaits(old, new) else None

    @property
    def _passed_on_old_code(self) -> set[TestId]:
        return _trusted(self._on_old_code.runs, lambda run: run.passed)

    def _names_no_tests(self, module: str) -> bool:
        now = self._lab.current.modules.get(module)
        return bool(now and now.judgement.evidence == "exit-code")

    def _complaint(self, message: str) -> str:
        return complaint(message, self._paths)

    def _feature(self, broken: _Broken) -> str | None:
        """What it fails for want of, if the tests themselves asked for it. Code that still does is broken."""
        stand_ins, was = self._mended.stand_ins, self._lineage.was(broken.test)
        if not (was and broken.complaint):
            return None
        around = [
            file for file in self._revision.old.suites.values() if file.path == was.path or not file.tests
        ]
        asked = words(
            " ".join([was.body, *(f.shared for f in around if f.path not in self._revision.old.inline)])
        )
        named = {stand_ins.get(name, name) for name in words(broken.complaint) & asked}
        return next((label for name, label in self._revision.names.gone.items() if name in named), None)

    async def _run_on_base(self, tests: Sequence[TestId], first: Experiment, *, is_whole: bool) -> None:
        """Where tests did not load, this also tells which there are."""
        base = Variant(tree=self._old_tree, is_base=True, only=tests)
        if is_whole:
            failing = {
                name for e in (first.modules, self._mended.runs) for name in e if e[name].judgement.failures
            }
            base = replace(base, only=(), modules=failing, only_tests=self._variant.only_tests)
        runs = (await self._lab.run(base)).modules
        self._passed_before = {test for run in runs.values() for test in run.passed}
        self._failed_before = _trusted(runs, lambda run: set(map(TestId.of, run.judgement.failures)))

    def _was_failing(self, test: TestId) -> bool:
        return any(
            f.module == test.module and f.covers(test) for f in self._failed_before - self._passed_before
        )

    def _on_base(self) -> list[TestId]:
        tests = (test for test in self._passed_before | self._failed_before if test.is_single)
        return without_parents(sorted(tests, key=repr))

    def _cut_out(self) -> Iterator[_Broken]:
        cut = self._mended.cut
        for test in self._on_base():
            if (was := self._lineage.was(test)) and was.key in cut:
                yield _Broken(test=test, message=cut[was.key], complaint=cut[was.key])

    def _hidden_by(self, whole: TestId, message: str) -> Iterator[_Broken]:
        """The tests that this failure kept from running, in the files that were edited."""
        said, revision = self._complaint(message), self._revision
        ran = {t for run in self._mended.runs.values() for t in run.tests("passed", "failed")}
        for test in self._on_base():
            was = self._lineage.was(test)
            is_edited = was or test.file == whole.file
            if test.module == whole.module and test not in ran and is_edited and (said or whole.covers(test)):
                # A compiler tells only its first errors.
                own = words(was.body) & revision.names.definitions if was and said else set()
                yield _Broken(test=test, message=message, complaint=" ".join([said, *own]).strip())

    def _keeps_its_tests(self, path: str) -> bool:
        """Of a file that did not load on the base either, and so has no tests to go by."""
        runs = self._lab.current.modules.values()
        passing, skipped = ({t.file for run in runs for t in run.tests(o)} for o in ("passed", "skipped"))
        old, new = (side.suites.get(path) for side in (self._revision.old, self._revision.new))
        return bool(old and new and len(new.tests) >= len(old.tests)) and path in passing - skipped

    async def _without_flaky(self, lost: list[TestId]) -> list[TestId]:
        """One that nobody edited gets a second run."""
        lineage = self._lineage
        unedited = [
            test
            for test in lost
            if test in self._passed_on_old_code and test in self._mended.failures
            if len({squeezed(t.body) if t else "" for t in (lineage.was(test), lineage.now(test))}) == 1
        ]
        again = await self._lab.run(replace(self._variant, only=unedited)) if unedited else None
        return [test for test in lost if not (again and test in unedited and test in again.passed)]

    def _changed(self, broken: _Broken, form: TestId) -> Finding:
        was, now = self._lineage.was(broken.test), self._lineage.now(form)
        path, line, message = self._revision.what_changed(broken.test, form, was, now, broken.message)
        # The base runs with the change's dependencies, and could fail for their sake alone.
        is_sure = not any(
            layout.named(path, known().lockfiles + known().manifests) for path in self._lab.subject.changed
        )
        was_failing = is_sure and self._was_failing(broken.test)
        return Finding(
            code="expectation-changed",
            severity="gap" if was_failing else "note",
            message=message + ", and it was failing before the change" * was_failing,
            module=form.module,
            path=path,
            line=line,
            test=form.name,
        )

    def _removed(self, broken: _Broken, feature: str) -> Finding:
        was, test = self._lineage.was(broken.test), broken.test
        verb = "no longer uses" if was and was.key in self._revision.new.tests else "was removed with"
        return Finding(
            code="tests-removed",
            severity="note",
            message=f"{verb} {feature}",
            module=test.module,
            path=was.path if was else test.file,
            test=test.name,
        )


def _is_misled(run: ModuleRun) -> bool:
    """Its tests may have loaded the project's own code, and not the copy's."""
    return bool(run.results and run.results.doubt and run.results.doubt.code == "install")


def _trusted(runs: Mapping[str, ModuleRun], tests: Callable[[ModuleRun], set[TestId]]) -> set[TestId]:
    return {test for run in runs.values() if not _is_misled(run) for test in tests(run)}


def _cut_short(runs: Mapping[str, ModuleRun]) -> Iterator[Finding]:
    for name, run in runs.items():
        reason = run.judgement.reason or run.judgement.incomplete
        if reason and reason.code in ("timeout", "killed", "disk"):
            yield doubt(reason, module=name)
