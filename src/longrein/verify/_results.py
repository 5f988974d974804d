"""What a verification reports. Paths are relative to the project."""

from dataclasses import dataclass
from typing import Any, Literal

from longrein._core.serialize import to_json
from longrein._core.values import Event, Reason

Verdict = Literal["passed", "failed", "unverified", "skipped"]
Evidence = Literal["tests", "exit-code", "none"]
CheckKind = Literal["install", "build", "lint", "test", "retry", "base-test"]


@dataclass(frozen=True, kw_only=True)
class TestCounts:
    __test__ = False  # For pytest, which would take the name for a test class.

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "TestCounts") -> "TestCounts":
        return TestCounts(
            passed=self.passed + other.passed,
            failed=self.failed + other.failed,
            skipped=self.skipped + other.skipped,
        )


@dataclass(frozen=True, kw_only=True)
class ModuleResult:
    id: str
    toolchain: str
    path: str
    name: str
    because: str
    verdict: Verdict
    evidence: Evidence
    tests: TestCounts | None
    """None where no runner reported any."""


@dataclass(frozen=True, kw_only=True)
class Command:
    kind: CheckKind
    argv: tuple[str, ...]
    toolchain: str
    root: str
    modules: tuple[str, ...]
    exit_code: int | None
    seconds: float
    infrastructure: bool
    """It went wrong in a way that says nothing about the change."""
    output: str


@dataclass(frozen=True, kw_only=True)
class Failure:
    module: str
    test: str | None
    """None for a failure of the build, or of the test command as a whole."""
    file: str | None
    message: str
    preexisting: bool | None = None


@dataclass(frozen=True, kw_only=True)
class BranchCounts:
    covered: int
    missed: int


@dataclass(frozen=True, kw_only=True)
class CoveredFile:
    """Of a file's changed lines, those that can be executed."""

    path: str
    covered: tuple[int, ...]
    missed: tuple[int, ...]
    branches: BranchCounts | None
    no_data: bool


@dataclass(frozen=True, kw_only=True)
class Coverage:
    files: tuple[CoveredFile, ...]

    @property
    def percent(self) -> float | None:
        """Of the changed lines that have data; None if there are none."""
        covered, missed = sum(len(f.covered) for f in self.files), sum(len(f.missed) for f in self.files)
        return 100 * covered / (covered + missed) if covered + missed else None


@dataclass(frozen=True, kw_only=True)
class Verification:
    verdict: Verdict
    changed_files: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    modules: tuple[ModuleResult, ...] = ()
    commands: tuple[Command, ...] = ()
    failures: tuple[Failure, ...] = ()
    flaky: tuple[Failure, ...] = ()
    """Failed, and then passed on the same code."""
    edited_tests: tuple[str, ...] = ()
    """Test files that existed before, and that the change edits or deletes."""
    coverage: Coverage | None = None
    confined: bool | None = None
    """None if no command ran."""

    def to_dict(self) -> dict[str, Any]:
        return dict(to_json(self))


@dataclass(frozen=True, kw_only=True)
class CheckStarted(Event):
    type = "check.started"
    kind: CheckKind
    label: str
    modules: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CheckCompleted(Event):
    type = "check.completed"
    kind: CheckKind
    label: str
    modules: tuple[str, ...]
    verdict: Verdict
    seconds: float
    tests: TestCounts | None
