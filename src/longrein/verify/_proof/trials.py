"""Running the tests with probes and with mutants, and telling what a failure shows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from longrein._core.text import one_line
from longrein.verify._lab.bench import Bench, Reading
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Failure
from longrein.verify._proof.witnesses import Selection, Witnesses
from longrein.verify._syntax.comparison import ChangedFunction
from longrein.verify._syntax.mutants import Mutant
from longrein.verify._syntax.outline import Outline, Statement
from longrein.verify._syntax.rewriting import Rewrite, placing, probe, rewritten

Fate = Literal["caught", "survived", "unviable", "unsure"]
"""An `unviable` mutant does not compile, and is not counted."""
_MUTANTS_PROBE = "0"
_GRACE = 3.0  # Seconds, on top of a multiple of what the same tests take without the mutant.
_MOST_CONFIRMED = 20


class Examiner:
    """A mutant carries a probe as its control: unless that ran, neither a pass nor a failure counts."""

    def __init__(
        self, bench: Bench, witnesses: Witnesses, sites: Mapping[Statement, Outline], tests_took: float
    ) -> None:
        self.ran: set[Statement] = set()
        self.fates: dict[Mutant, Fate] = {}
        self.trouble: str | None = None
        """The last thing to go wrong in the copy with no mutant there."""
        self.unreliable: set[TestId] = set()
        self._bench = bench
        self._witnesses = witnesses
        self.tests_took = tests_took
        self._sites = {str(number): site for number, site in enumerate(sites, 1) if site.placing}
        self._probed = self._with_probes(sites)
        self._sound: set[TestId] = set()
        self._first_took = 0.0
        self._quickest = float("inf")
        self._rounds_survived: dict[Mutant, int] = defaultdict(int)
        self._mutants_run: set[Mutant] = set()
        self._catchers: dict[ChangedFunction, TestId] = {}

    async def unmutated(self, label: str, tests: Selection) -> Reading:
        """With every probe, so that a test which a probe upsets is never taken to notice a mutant."""
        reading = await self._bench.run(label, self._probed, tests)
        if self._bench.takes_up_builds(reading):
            reading = await self._bench.run(label, self._probed, tests)
            self._first_took = max(self._first_took, reading.seconds)
        self.ran.update(self._sites[name] for name in reading.fired if name in self._sites)
        self._sound.update(reading.passed, tests if reading.is_clean else ())
        self.unreliable.update(map(TestId.of, reading.failures))
        self._first_took = self._first_took or reading.seconds
        if not reading.is_clean:
            self.trouble = _describe(reading)
        return reading

    async def fate(self, mutant: Mutant, *, likely_only: bool = False) -> Fate | None:
        """None if only the likeliest tests ran, and none of them noticed. A later call goes on from there."""
        rounds = self._witnesses.rounds(mutant.change, mutant.site)
        while mutant not in self.fates:
            if (done := self._rounds_survived[mutant]) == len(rounds):
                self.fates[mutant] = await self._survival(mutant, rounds)
            elif done and likely_only:
                return None
            elif fate := await self._round(mutant, rounds[done], is_first=not done):
                self.fates[mutant] = fate
            else:
                self._rounds_survived[mutant] += 1
        return self.fates[mutant]

    @property
    def half_tried(self) -> list[Mutant]:
        """Those that the likeliest tests ran and did not notice, and that the other tests never got."""
        begun = (
            mutant for mutant, done in self._rounds_survived.items() if done and mutant in self._mutants_run
        )
        return [mutant for mutant in begun if mutant not in self.fates]

    def is_blind(self, change: ChangedFunction, site: Statement | None) -> bool:
        """Whether a test that may well check this code fails in the copy anyway."""
        reaching = self._witnesses.reaching(change, site)
        likely = reaching or self._witnesses.rounds(change, site)[0]
        return any(bad.covers(test) or not test.name for bad in self.unreliable for test in likely)

    async def _round(self, mutant: Mutant, tests: Selection, *, is_first: bool) -> Fate | None:
        catcher = self._catchers.get(mutant.change)
        is_slow = self._first_took > 2 * self._quickest + 1
        if is_first and catcher and is_slow and (fate := await self._try(mutant, (catcher,), is_first=True)):
            return fate
        return await self._try(mutant, tests, is_first=is_first)

    async def _try(self, mutant: Mutant, tests: Selection, *, is_first: bool) -> Fate | None:
        file = mutant.change.file
        source = mutant.source(self._bench.probes / _MUTANTS_PROBE)
        if file.grammar.parse(source).root_node.has_error and not file.root.has_error:
            return "unviable"
        files = {file.path: source, **file.grammar.support(file.path, source)}
        patience = 2 * self._first_took + _GRACE + (0 if is_first else 2 * self.tests_took)
        stops_early = not self.unreliable
        reading = await self._bench.run(
            f"{file.path}:{mutant.line}, if {mutant.claim}",
            files,
            tests,
            patience=patience,
            stops_early=stops_early,
        )
        has_run = _MUTANTS_PROBE in reading.fired
        if has_run:
            self._mutants_run.add(mutant)
            self._quickest = min(self._quickest, reading.seconds)
        if reading.hung:
            return "caught" if has_run or not mutant.is_probed else "unsure"
        failures = [failure for failure in reading.failures if TestId.of(failure) not in self.unreliable]
        if failures and not has_run and not any(TestId.of(failure).is_single for failure in failures):
            return "unviable"
        if failures and (catcher := await self._witness_among(failures, tests)):
            # Old code may call what the change took away.
            is_void = not mutant.rewrite and all(
                re.search(file.grammar.missing_name, f.message) for f in failures
            )
            if is_void or (mutant.is_probed and not has_run and not mutant.is_of_a_value):
                return "unviable"
            if catcher.is_single:
                self._catchers[mutant.change] = catcher
            return "caught"
        if failures:  # They fail anyway, and may have kept others from running.
            is_explained = self.unreliable.issuperset(map(TestId.of, failures))
            return await self._try(mutant, tests, is_first=is_first) if is_explained else "unsure"
        if reading.trouble:
            is_the_cause = has_run and await self._is_sound(tests)  # As by ending the process.
            return "caught" if is_the_cause else "unsure"
        return None

    async def _witness_among(self, failures: Sequence[Failure], tests: Selection) -> TestId | None:
        """One that passes in the copy without the mutant."""
        failed = [TestId.of(failure) for failure in failures]
        if not (single := tuple(test for test in failed if test.is_single)):
            return failed[0] if await self._is_sound(tests) else None
        if self._sound.isdisjoint(single):
            await self.unmutated("the tests that failed, without the mutant", single[:_MOST_CONFIRMED])
        return next((test for test in single if test in self._sound and test not in self.unreliable), None)

    async def _is_sound(self, tests: Selection) -> bool:
        return (
            self._sound.issuperset(tests)
            or (await self.unmutated("the same tests, unmutated", tests)).is_clean
        )

    async def _survival(self, mutant: Mutant, rounds: Sequence[Selection]) -> Fate:
        if self.is_blind(mutant.change, mutant.site):
            return "unsure"
        if mutant.is_probed:
            return "survived" if mutant in self._mutants_run else "unsure"
        # Where no probe fits, the control is a file that cannot compile.
        path = mutant.change.file.path
        control = await self._bench.run(f"a control in {path}", {path: b"(\n"}, rounds[-1], stops_early=True)
        return "survived" if control.failures else "unsure"

    def _with_probes(self, sites: Mapping[Statement, Outline]) -> dict[str, bytes]:
        rewrites = defaultdict[Outline, list[Rewrite]](list)
        for name, site in self._sites.items():
            rewrites[sites[site]].append(
                placing(probe(self._bench.probes / name, sites[site]), site, sites[site])
            )
        files: dict[str, bytes] = {}
        for file, own in rewrites.items():
            source = rewritten(file.source, own)
            files |= {file.path: source, **file.grammar.support(file.path, source)}
        return files


def joined(selections: Iterable[Collection[TestId]]) -> Selection:
    """Without the single tests of a module that runs whole."""
    tests = list(dict.fromkeys(test for selection in selections for test in selection))
    whole = {test.module for test in tests if not test.name}
    return tuple(test for test in tests if not (test.name and test.module in whole))


def _describe(reading: Reading) -> str:
    if not reading.failures:
        return reading.trouble or "The tests hang in a copy of the project."
    first = reading.failures[0]
    said = one_line(first.message if first.test else first.message[-200:], 200)
    return f"{first.test or 'The build or the test command'} fails in a copy of the project: {said}"
