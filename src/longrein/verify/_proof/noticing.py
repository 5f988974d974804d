"""Whether a test would notice a fault in each changed function. It decides which mutants are worth a run."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from longrein.verify._model.results import Finding
from longrein.verify._proof.scope import unmeasured
from longrein.verify._proof.trials import Examiner
from longrein.verify._syntax import mutants
from longrein.verify._syntax.comparison import ChangedFunction
from longrein.verify._syntax.mutants import Mutant
from longrein.verify._syntax.outline import Statement

_SHARP_FIRST = 2
_BLUNT = 2
_ALTERNATIVES = 3  # For one line, where the first does not compile.


class Inquiry:
    """Into one changed function."""

    def __init__(self, change: ChangedFunction) -> None:
        self.change = change
        self.gaps: list[Mutant] = []
        self._emptied = list(mutants.emptied(change))
        self._sharp = {each.statement: mutants.sharp(change, each) for each in change.statements}
        self._values = [mutant for value in change.values for mutant in mutants.old_value(change, value)]
        self._guards = [mutant for guard in change.guards for mutant in mutants.old_guard(change, guard)]
        self._undone = list(mutants.undone(change))
        self._is_hollow = False
        self._doubts: list[int] = []

    async def settle(self, examiner: Examiner, missed: Collection[Statement]) -> None:
        """With as few runs as it takes."""
        change = self.change
        running = [site for site in self._sharp if site not in missed and not site.is_arid]
        if change.function.node and (running or self._guards):
            await self._settle_body(examiner, running, missed)
        for mutant in self._values if not self._is_hollow else ():
            if not (mutant.site in missed and mutant.site in self._sharp):
                await self._demand(mutant, examiner, missed)

    def further(self, missed: Collection[Statement]) -> Iterator[Sequence[Mutant]]:
        """For each line, the mutants of which the first that compiles is to be tried."""
        if self._is_hollow:
            return
        yield from ([guard] for guard in self._guards if guard.site not in missed)
        for site, own in self._sharp.items():
            for line in dict.fromkeys(mutant.line for mutant in own) if site not in missed else ():
                yield [mutant for mutant in own if mutant.line == line][:_ALTERNATIVES]

    def findings(self, examiner: Examiner) -> Iterator[Finding]:
        path = self.change.file.path
        for mutant in self.gaps:
            yield _finding("not-noticed", mutant)
        for line in self._doubts:
            why = examiner.trouble or "No wrong version of it compiles, so check its tests yourself."
            yield unmeasured(f"whether a test would notice a fault here is not known. {why}", path, line)
        told = {mutant.line for mutant in self.gaps}
        survivors = {mutant: "no test" for mutant, fate in examiner.fates.items() if fate == "survived"}
        survivors |= dict.fromkeys(examiner.half_tried, "none of the likeliest tests")
        for mutant, nobody in survivors.items():
            if mutant.change is self.change and mutant not in self._undone and mutant.line not in told:
                told.add(mutant.line)
                yield _finding("survived", mutant, nobody)

    async def _settle_body(
        self, examiner: Examiner, running: Sequence[Statement], missed: Collection[Statement]
    ) -> None:
        emptied = await first_viable([m for m in self._emptied if m.site not in missed], examiner)
        if emptied and examiner.fates[emptied] == "survived":
            self._is_hollow = True
            self.gaps.append(emptied)
        elif not running:
            for guard in self._guards:
                await self._demand(guard, examiner, missed)
        elif not (emptied and examiner.fates[emptied] == "caught" and self._is_all_new):
            await self._strike_the_lines(examiner, running)

    @property
    def _is_all_new(self) -> bool:
        """Then emptying it is a mutant of the change."""
        return self.change.old is None

    async def _strike_the_lines(self, examiner: Examiner, running: Sequence[Statement]) -> None:
        """A test may miss a subtle fault and still check the line, so blunter ones follow before a gap."""
        own = [self._sharp[site] for site in running if self._sharp[site]]
        subtle = [each[0] for each in own[:_SHARP_FIRST]]
        blunt = (
            m for row in zip_longest(*(each[::-1] for each in own)) for m in row if m and m not in subtle
        )
        tried: list[Mutant] = []
        for group, most in ((subtle, _SHARP_FIRST), (self._undone, 1), (blunt, _BLUNT)):
            viable = 0
            for mutant in islice(group, most * _ALTERNATIVES):
                if (fate := await examiner.fate(mutant, likely_only=True)) == "caught":
                    return
                tried += [mutant] * (fate != "unviable")
                if (viable := viable + (fate != "unviable")) == most:
                    break
        # Undoing a refactoring changes nothing, so that it survives is no gap.
        bluntest = next((mutant for mutant in reversed(tried) if mutant not in self._undone), None)
        bluntest = bluntest or await first_viable(mutants.cut_short(self.change, running[0]), examiner)
        for mutant in filter(None, (bluntest, *(mutant for mutant in tried if mutant in self._undone))):
            if await examiner.fate(mutant) == "caught":
                return
        if bluntest and examiner.fates[bluntest] == "survived":
            self.gaps.append(bluntest)
        elif bluntest or examiner.trouble or not mutants.only_hands_on(self.change):
            self._doubts.append(running[0].line)

    async def _demand(self, mutant: Mutant, examiner: Examiner, missed: Collection[Statement]) -> None:
        fate = "survived" if mutant.site in missed else await examiner.fate(mutant)
        if fate == "survived":
            self.gaps.append(mutant)
        elif fate == "unsure":
            self._doubts.append(mutant.line)


async def first_viable(
    candidates: Iterable[Mutant], examiner: Examiner, *, likely_only: bool = False
) -> Mutant | None:
    for mutant in candidates:
        if await examiner.fate(mutant, likely_only=likely_only) != "unviable":
            return mutant
    return None


def lines_to_strike(inquiries: Sequence[Inquiry], missed: Collection[Statement]) -> list[Sequence[Mutant]]:
    """For each line, the mutants to choose from. It takes the functions in turn."""
    rows = zip_longest(*(inquiry.further(missed) for inquiry in inquiries))
    lines: dict[tuple[str, int], Sequence[Mutant]] = {}
    for candidates in (each for row in rows for each in row if each):
        lines.setdefault((candidates[0].change.file.path, candidates[0].line), candidates)
    return list(lines.values())


def _finding(code: str, mutant: Mutant, nobody: str = "no test") -> Finding:
    return Finding(
        code=code,
        severity="gap" if code == "not-noticed" else "note",
        message=f"{nobody} notices if {mutant.claim}",
        path=mutant.change.file.path,
        line=mutant.line,
    )
