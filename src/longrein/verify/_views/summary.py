"""A verification in words. Every face lays out this one summary, so what is added here shows on all."""

from collections.abc import Sequence
from dataclasses import dataclass

from longrein._core.text import counted, listing, one_line
from longrein.verify._model.results import (
    GATE,
    Coverage,
    Failure,
    Finding,
    Gate,
    Grade,
    ModuleResult,
    Proof,
    TestCounts,
    Verification,
)
from longrein.verify._model.verdict import BY_FLAG, explanations, is_remark

_GRADES: dict[Grade, str] = {"checked": "checked", "gaps": "with gaps", "unknown": "proof unknown"}
_NOTES_SHOWN = 8
_WIDEST_PLACE = 40


@dataclass(frozen=True, kw_only=True)
class ModuleRow(ModuleResult):
    outcome: str


@dataclass(frozen=True, kw_only=True)
class FailureRow(Failure):
    name: str
    title: str
    """The name, and whether it failed before."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    verdict: str
    headline: str
    """With the grade."""
    measures: tuple[str, ...]
    """What stands beside the headline on every face."""
    facts: tuple[str, ...]
    """For a face that has one line in the place of `modules`."""
    total: str
    modules: tuple[ModuleRow, ...]
    failures: tuple[FailureRow, ...]
    reasons: tuple[Finding, ...]
    gaps: tuple[str, ...]
    notes: tuple[str, ...]
    """The weightiest few."""
    gates: tuple[str, ...]
    """Those that passed, on one line, and then each other."""
    proof: str
    """What its experiments showed."""
    flaky: tuple[FailureRow, ...]
    edited_tests: tuple[str, ...]
    coverage: tuple[str, ...]
    """The whole, and then each file that falls short."""
    confinement: str

    @property
    def line(self) -> str:
        return " · ".join((self.headline, *self.measures))

    @property
    def remarks(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """What leaves the verdict as it is: headings, each with its lines."""
        return tuple(each for each in (("Gaps", self.gaps), ("Notes", self.notes)) if each[1])


def summarize(verification: Verification, *, remedy: str = BY_FLAG) -> Summary:
    """No secret is masked here: a face that shares it does so, before it cuts or escapes a text."""
    verdict, modules, findings = verification.verdict, verification.modules, verification.findings
    counts = [module.tests for module in modules if module.tests]
    total = sum(counts, TestCounts())
    proof, measures = verification.proof, _measures(verification, total)
    facts = [f"tests: {describe_counts(total)}"] * (total != TestCounts() and not proof)
    facts += ["on an exit code"] * any(module.evidence == "exit-code" for module in modules)
    unrun = sorted({gate.name for gate in verification.gates if gate.verdict == "not-run"})
    facts += [f"not run: {listing(unrun)}"] * bool(unrun)
    gaps = [finding for finding in findings if finding.severity == "gap"]
    notes = [finding for finding in findings if finding.severity == "note" and is_remark(finding)]
    notes.sort(key=lambda note: note.code == "survived")  # They are many, and say least.
    return Summary(
        verdict=verdict,
        headline=graded(verdict, "gaps" if gaps else proof.grade if proof else None),
        measures=measures,
        facts=(*measures, *facts),
        total=describe_counts(total) if counts else "",
        modules=tuple(ModuleRow(**vars(module), outcome=_describe_module(module)) for module in modules),
        failures=tuple(map(_row, verification.failures)),
        reasons=tuple(explanations(findings, remedy)),
        gaps=tuple(_aligned(gaps)),
        notes=tuple(first_lines(_aligned(notes), _NOTES_SHOWN)),
        gates=_describe_gates(verification.gates),
        proof=_describe_experiments(proof) if proof else "",
        flaky=tuple(map(_row, verification.flaky)),
        edited_tests=verification.edited_tests,
        coverage=_describe_coverage(verification.coverage) if verification.coverage else (),
        confinement={True: "confined", False: "not confined", None: ""}[verification.confined],
    )


def graded(outcome: str, grade: Grade | None) -> str:
    return f"{outcome}, {_GRADES[grade]}" if grade and outcome == "passed" else outcome


def first_lines(lines: Sequence[str], limit: int) -> list[str]:
    return [*lines[:limit], f"and {len(lines) - limit} more"] if len(lines) > limit else list(lines)


def describe_counts(counts: TestCounts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def name_of(failure: Failure) -> str:
    toolchain, _, place = failure.module.partition(":")
    if toolchain == GATE:
        return (
            ":".join(map(str, filter(None, (f"{place} in {failure.file}", failure.line))))
            if failure.file
            else place
        )
    if toolchain == "custom":
        return failure.test or place
    return failure.test or f"the {toolchain} build or test command{f' of {place}' * (place != '.')}"


def _row(failure: Failure) -> FailureRow:
    name = name_of(failure)
    title = f"{name} (already failing before)" if failure.preexisting else name
    return FailureRow(**vars(failure), name=name, title=title)


def _measures(verification: Verification, total: TestCounts) -> tuple[str, ...]:
    said = []
    if proof := verification.proof:
        said += [counted(total.passed, "test")] * bool(total.passed)
        said += [f"{total.skipped:,} skipped"] * bool(total.skipped)
        # A line that was not measured is not one that did not run.
        known = sum(len(file.covered) + len(file.missed) for file in proof.files)
        least = "at least " * (proof.lines.changed > known > 0)
        if proof.lines.ran or known:
            said.append(f"{least}{proof.lines.ran:,} of {counted(proof.lines.changed, 'changed line')} ran")
    if changed := sum(finding.code == "expectation-changed" for finding in verification.findings):
        said.append(f"{counted(changed, 'expectation')} changed")
    return tuple(said)


def _describe_gates(gates: Sequence[Gate]) -> tuple[str, ...]:
    plain = [gate for gate in gates if gate.verdict == "passed" and not gate.because]
    passed = [f"{', '.join(dict.fromkeys(gate.name for gate in plain))}: passed"] * bool(plain)
    others = (f"{g.name}: {g.verdict.replace('-', ' ')}. {g.because}" for g in gates if g not in plain)
    return (*passed, *dict.fromkeys(others))


def _describe_experiments(proof: Proof) -> str:
    mutants, failing = proof.mutants, len(proof.fail_without)
    said = [f"{mutants.caught:,} of {counted(mutants.tried, 'mutant')} caught"] * bool(mutants.tried)
    said += [f"{counted(failing, 'test')} failed on the old code"] * bool(failing)
    return " · ".join(said)


def _aligned(findings: Sequence[Finding]) -> list[str]:
    places = [*map(_place_of, findings)]
    width = max((len(place) for place in places if len(place) <= _WIDEST_PLACE), default=0)
    said = (": ".join(filter(None, (finding.test, finding.message))) for finding in findings)
    return [f"{place:<{width}}  {text}" if place else text for place, text in zip(places, said, strict=True)]


def _place_of(finding: Finding) -> str:
    if not (finding.path and finding.line):
        return finding.path or ""
    return f"{finding.path}:{finding.line}" + (f"-{finding.last_line}" if finding.last_line else "")


def _describe_module(module: ModuleResult) -> str:
    if module.evidence == "exit-code":
        return f"{module.verdict} on its exit code alone"
    if module.verdict == "failed" and not (module.tests and module.tests.failed):
        return "the build or the test command failed"
    if module.tests:
        return describe_counts(module.tests)
    return "passed, but counts as no test" if module.verdict == "passed" else "no test ran"


def _describe_coverage(coverage: Coverage) -> tuple[str, ...]:
    percent = coverage.percent
    lines = ["no changed line has data" if percent is None else f"{int(percent)}% of the changed lines ran"]
    for file in coverage.files:
        if file.no_data or file.missed:
            missed = "no data" if file.no_data else f"missed line {listing([*map(str, file.missed)], 12)}"
            lines.append(f"{one_line(file.path)}: {missed}")
    return tuple(lines)
