"""What is read from one command's reports: how each test ended, and which lines ran."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from longrein._core.values import Reason
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import TestCounts

Outcome = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True, kw_only=True)
class FileCoverage:
    path: str
    """From the project's top."""
    lines: Mapping[int, bool]
    """For each executable line, whether it ran."""
    branches: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """For each line that branches: how many ways were taken, and how many there are."""


@dataclass(frozen=True, kw_only=True)
class Footprint:
    """The lines of a traced file that one command ran."""

    path: str
    lines: Mapping[int, Collection[TestId]]
    """Each with the tests that ran it. With none, any test may depend on it."""
    is_whole: bool
    """Nothing can have run the file unseen."""

    @classmethod
    def of(cls, coverage: FileCoverage, *, is_whole: bool) -> "Footprint":
        lines = {line: () for line, ran in coverage.lines.items() if ran}
        return cls(path=coverage.path, lines=lines, is_whole=is_whole)


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str | None
    """None for the failure of a whole module, to compile for instance."""
    file: str | None
    outcome: Outcome
    message: str = ""
    module: str | None = None
    """The id of its module, where a check covers several."""
    fatal: bool = False
    """It is a failure that keeps other tests from running, as a crash or a failed set-up does."""


@dataclass(frozen=True, kw_only=True)
class Results:
    """What a test runner reported."""

    counts: TestCounts
    cases: Sequence[Case] = ()
    """Empty where it gave totals alone."""
    doubt: Reason | None = None
    """Why even a clean run proves nothing."""

    @property
    def tests(self) -> TestCounts | None:
        """The counts to report: a module that does not compile is a failure, but no test."""
        nameless = sum(case.name is None and case.outcome == "failed" for case in self.cases)
        counts = replace(self.counts, failed=self.counts.failed - nameless)
        return None if nameless and counts == TestCounts() else counts

    def __add__(self, other: "Results") -> "Results":
        counts, cases = self.counts + other.counts, (*self.cases, *other.cases)
        return Results(counts=counts, cases=cases, doubt=self.doubt or other.doubt)

    @classmethod
    def of(cls, cases: Sequence[Case], doubt: Reason | None = None) -> "Results":
        outcomes = [case.outcome for case in cases]
        counts = TestCounts(
            passed=outcomes.count("passed"),
            failed=outcomes.count("failed"),
            skipped=outcomes.count("skipped"),
        )
        return cls(counts=counts, cases=cases, doubt=doubt)
