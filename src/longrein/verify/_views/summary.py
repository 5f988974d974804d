"""A verification in words. Every face lays out this one summary, so what is added here shows on all."""

from collections.abc import Sequence
from dataclasses import dataclass

from longrein._core.text import listing, one_line
from longrein.verify._model.results import Coverage, Failure, Finding, ModuleResult, TestCounts, Verification
from longrein.verify._model.verdict import BY_FLAG, explanations, is_remark

_HEADINGS = {"gap": "Gaps", "note": "Notes"}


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
    facts: tuple[str, ...]
    """For a face that has one line in the place of `modules`."""
    total: str
    modules: tuple[ModuleRow, ...]
    failures: tuple[FailureRow, ...]
    reasons: tuple[Finding, ...]
    remarks: tuple[tuple[str, tuple[str, ...]], ...]
    """What leaves the verdict as it is: headings, each with its lines."""
    flaky: tuple[FailureRow, ...]
    edited_tests: tuple[str, ...]
    coverage: tuple[str, ...]
    """The whole, and then each file that falls short."""
    confinement: str


def summarize(verification: Verification, *, remedy: str = BY_FLAG) -> Summary:
    """No secret is masked here: a face that shares it does so, before it cuts or escapes a text."""
    verdict, modules, findings = verification.verdict, verification.modules, verification.findings
    counts = [module.tests for module in modules if module.tests]
    total = sum(counts, TestCounts())
    facts = [f"tests: {describe_counts(total)}"] * (total != TestCounts())
    facts += ["on an exit code"] * any(module.evidence == "exit-code" for module in modules)
    has_gaps = verdict == "passed" and any(finding.severity == "gap" for finding in findings)
    return Summary(
        verdict=verdict,
        headline=f"{verdict}, with gaps" if has_gaps else verdict,
        facts=tuple(facts),
        total=describe_counts(total) if counts else "",
        modules=tuple(ModuleRow(**vars(module), outcome=_describe_module(module)) for module in modules),
        failures=tuple(map(_row, verification.failures)),
        reasons=tuple(explanations(findings, remedy)),
        remarks=tuple(
            (heading, lines)
            for severity, heading in _HEADINGS.items()
            if (lines := tuple(_placed(f) for f in findings if f.severity == severity and is_remark(f)))
        ),
        flaky=tuple(map(_row, verification.flaky)),
        edited_tests=verification.edited_tests,
        coverage=_describe_coverage(verification.coverage) if verification.coverage else (),
        confinement={True: "confined", False: "not confined", None: ""}[verification.confined],
    )


def first_lines(lines: Sequence[str], limit: int) -> list[str]:
    return [*lines[:limit], f"and {len(lines) - limit} more"] if len(lines) > limit else list(lines)


def describe_counts(counts: TestCounts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def name_of(failure: Failure) -> str:
    toolchain, _, place = failure.module.partition(":")
    if toolchain == "custom":
        return failure.test or place
    return failure.test or f"the {toolchain} checks{f' of {place}' * (place != '.')}"


def _row(failure: Failure) -> FailureRow:
    name = name_of(failure)
    title = f"{name} (already failing before)" if failure.preexisting else name
    return FailureRow(**vars(failure), name=name, title=title)


def _placed(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path
    return ": ".join(filter(None, (place, finding.test, finding.message)))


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
