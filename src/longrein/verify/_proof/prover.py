"""The experiments of one proof, in the order of their worth. What time cuts short is named."""

import time
from collections.abc import Iterator, Sequence

from longrein._core.text import listing
from longrein.verify._lab.bench import Bench, OutOfTimeError
from longrein.verify._lab.lab import Lab
from longrein.verify._model.results import Finding, MutantCounts, Proof
from longrein.verify._proof.lines import covered_files, not_run
from longrein.verify._proof.noticing import Inquiry, first_viable, lines_to_strike
from longrein.verify._proof.old_code import OnOldCode, on_old_code
from longrein.verify._proof.scope import ProofScope, unmeasured
from longrein.verify._proof.trials import Examiner, joined
from longrein.verify._proof.witnesses import Witnesses
from longrein.verify._syntax.comparison import ChangedFunction
from longrein.verify._syntax.mutants import Mutant
from longrein.verify._syntax.outline import Statement

_MOST_LINES_STRUCK = 40
_SECONDS_FOR_NOTES = 7.0  # A mutant that cannot change the grade gets all the tests only within these.


class Prover:
    def __init__(self, lab: Lab, scope: ProofScope, *, seconds: float, tests_took: float) -> None:
        self._lab, self._scope, self._seconds = lab, scope, seconds
        self._notes_end = time.monotonic() + (lab.options.proof_timeout or _SECONDS_FOR_NOTES)
        self._bench = Bench(lab, seconds)
        self._witnesses = Witnesses(lab)
        self._inquiries = [Inquiry(change) for change in scope.functions]
        self._sites = {site: change for change in scope.functions for site in change.sites}
        files = {site: change.file for site, change in self._sites.items()}
        self._examiner = Examiner(self._bench, self._witnesses, files, tests_took)
        traced = {site: self._witnesses.ran(file.path, site) for site, file in files.items()}
        self._traced = {site for site, ran in traced.items() if ran}
        self._missed = {site for site, ran in traced.items() if ran is False}
        self._unsettled = list(self._inquiries)
        self._old_code: OnOldCode | None = None
        self._unstruck: list[Sequence[Mutant]] = []
        self._is_cut_short = False

    async def prove(self) -> tuple[Proof, list[Finding]]:
        """The grade is for the caller to set."""
        try:
            await self._experiment()
        except OutOfTimeError:
            self._is_cut_short = True
        fates = list(self._examiner.fates.values())
        files, lines = covered_files(self._scope.functions, self._ran, self._missed)
        proof = Proof(
            grade="unknown",
            lines=lines,
            fail_without=tuple(self._old_code.failing) if self._old_code else (),
            mutants=MutantCounts(
                tried=fates.count("caught") + fates.count("survived"), caught=fates.count("caught")
            ),
            files=files,
        )
        return proof, list(self._findings())

    @property
    def _ran(self) -> set[Statement]:
        caught = (mutant.site for mutant, fate in self._examiner.fates.items() if fate == "caught")
        unprobed = {site for site in caught if site and not site.placing}
        return self._examiner.ran | self._traced | unprobed

    @property
    def _unsure(self) -> list[Statement]:
        ran = self._ran
        return [site for site in self._sites if site not in ran and site not in self._missed]

    async def _experiment(self) -> None:
        examiner = self._examiner
        if not await self._find_what_runs():
            return
        while self._unsettled:
            await self._unsettled[0].settle(examiner, self._missed)
            del self._unsettled[0]
        self._old_code = await on_old_code(self._lab, self._scope, self._bench, examiner.unreliable)
        self._unstruck = lines_to_strike(self._inquiries, self._missed)
        for candidates in self._unstruck[:_MOST_LINES_STRUCK]:
            await first_viable(candidates, examiner, likely_only=True)
            del self._unstruck[0]
        for mutant in examiner.half_tried:
            has_time = time.monotonic() + examiner.tests_took < self._notes_end
            if mutant.rewrite and (has_time or self._awaits_a_survivor):
                await examiner.fate(mutant)

    async def _find_what_runs(self) -> bool:
        """False if the copy is of no use. The first run also shows which tests pass there, and how fast."""
        examiner, witnesses = self._examiner, self._witnesses
        wanted: list[tuple[ChangedFunction, Statement | None]]
        wanted = [(change, site) for site, change in self._sites.items() if site not in self._missed]
        wanted += [
            (change, None) for change in self._scope.functions if change.values and not change.statements
        ]
        if not (likely := joined(witnesses.rounds(change, site)[0] for change, site in wanted)):
            return True
        reading = await examiner.unmutated("which changed lines run", likely)
        if not (reading.is_clean or reading.passed):
            return False
        self._traced.difference_update(self._after_an_interruption())
        unsure = [site for site in self._unsure if site.placing]
        rest = joined(witnesses.rounds(self._sites[site], site)[-1] for site in unsure)
        if not set(rest) <= set(likely):
            reading = await examiner.unmutated("which changed lines run in the other tests", rest)
        if not (reading.hung or reading.trouble):
            unsure = [site for site in self._unsure if site.placing]
            self._missed.update(site for site in unsure if not examiner.is_blind(self._sites[site], site))
        return True

    def _after_an_interruption(self) -> Iterator[Statement]:
        """Coverage by blocks counts the rest of one as run, also where an exception has cut it short."""
        fired = self._examiner.ran
        for site in (site for site in fired if not site.inner):
            sites = self._sites[site].sites
            if any(s.node == site.node.next_named_sibling and s not in fired for s in sites):
                yield from (later for later in sites if later.start > site.start)

    @property
    def _has_a_survivor(self) -> bool:
        return any(fate == "survived" and mutant.rewrite for mutant, fate in self._examiner.fates.items())

    @property
    def _awaits_a_survivor(self) -> bool:
        """It would show that the new tests miss the point, where none shows a refactoring."""
        return bool(self._old_code and self._old_code.needless) and not self._has_a_survivor

    def _findings(self) -> Iterator[Finding]:
        for inquiry in self._inquiries:
            yield from not_run(inquiry.change, self._missed)
            yield from inquiry.findings(self._examiner)
        if self._old_code and (test := self._old_code.needless):
            is_gap = self._has_a_survivor
            yield Finding(
                code="passes-without-change",
                severity="gap" if is_gap else "note",
                message="every new and edited test passes on the old code too"
                + ("" if is_gap else ", as after a refactoring"),
                module=test.module,
                path=test.file,
                test=test.name,
            )
        yield from self._unknowns()
        if left := [each[0] for each in self._unstruck if each[0] not in self._examiner.fates]:
            places = listing([f"{mutant.change.file.path}:{mutant.line}" for mutant in left])
            why = "The proof's time ran out" if self._is_cut_short else f"{_MOST_LINES_STRUCK} lines get one"
            yield Finding(code="untried", severity="note", message=f"No mutant was tried on {places}. {why}.")

    def _unknowns(self) -> Iterator[Finding]:
        left = [inquiry.change for inquiry in self._unsettled]
        names = listing(
            [change.function.label if change.function.name else change.file.path for change in left]
        )
        if self._is_cut_short and (left or not self._old_code or self._awaits_a_survivor):
            what = names or "the new tests"
            yield unmeasured(
                f"The proof ran out of its {self._seconds:.0f} s before {what}. Raise --proof-timeout."
            )
        elif left:
            yield unmeasured(f"The proof could not test {names}. {self._examiner.trouble}")
        else:
            changed = {each.statement for change in self._scope.functions for each in change.statements}
            first = {self._sites[site]: site for site in reversed(self._unsure) if site in changed}
            for change, site in first.items():
                why = self._examiner.trouble if site.placing else "No probe compiles there."
                message = f"whether a test runs this line is not known. {why or ''}".strip()
                yield unmeasured(message, change.file.path, site.line)
