"""What a verification reports. Paths are relative to the project."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from longrein._core.serialization import to_json
from longrein._core.values import Event, Reason

Verdict = Literal["passed", "failed", "unverified", "skipped"]
"""`unverified` means no evidence either way, and `skipped` that there was nothing to test."""
Evidence = Literal["tests", "exit-code", "none"]
"""What a module's verdict rests on."""
CheckKind = Literal["install", "build", "lint", "test", "retry", "base-test"]
"""What a command was for. `base-test` ran in a copy: on the old code, or with the old tests."""
Severity = Literal["failure", "doubt", "gap", "note"]
"""A failure makes the verdict `failed`, and a doubt `unverified`. The others are only shown."""
Grade = Literal["checked", "gaps", "unknown"]
"""How well the tests check a change. `unknown` means that no gap was found, and not all was measured."""
GateVerdict = Literal["passed", "failed", "not-run"]
"""A gate that did not run does not block."""
GATE = "gate"  # In the place of a toolchain, in the `module` of a gate's failure.
FAILURE_CODES = ("test-failed", "check-failed", "gate-failed")
_STORED_REMEDY = " If that is intended, pass --allow-test-changes."  # Format 1 kept it in the message.


@dataclass(frozen=True, kw_only=True)
class TestCounts:
    """How many tests ended each way. An expected failure counts as skipped."""

    __test__ = False  # For test runners, which would take the name for a test class.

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
    """A module that was chosen for testing: why, and what came of it."""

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
    """One command that ran, with up to 32 KB of its output."""

    kind: CheckKind
    argv: tuple[str, ...]
    toolchain: str
    root: str
    modules: tuple[str, ...]
    exit_code: int | None
    """None if it ran out of time, or could not start."""
    seconds: float
    infrastructure: bool
    """It went wrong in a way that says nothing about the change."""
    output: str


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A test that failed, a module that did not build, or a new finding of a gate."""

    module: str
    test: str | None
    """None for a failure of the build, or of the test command as a whole."""
    file: str | None
    message: str
    preexisting: bool | None = None
    """Whether it failed before the change too. None where that cannot be told."""
    line: int | None = None
    """In `file`, where that is known."""


@dataclass(frozen=True, kw_only=True)
class Gate:
    """A linter, a formatter or a type checker that the project's CI or pre-commit config runs."""

    name: str
    source: str
    """The files that lead to it."""
    verdict: GateVerdict
    because: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a verification found. The verdict follows from them."""

    code: str
    severity: Severity
    message: str
    module: str | None = None
    path: str | None = None
    line: int | None = None
    test: str | None = None
    last_line: int | None = None
    """If it is about several lines."""


def doubt(reason: Reason, *, module: str | None = None) -> Finding:
    return Finding(code=reason.code, severity="doubt", message=reason.message, module=module)


def finding_of(failure: Failure) -> Finding:
    """Without the output, which a report would otherwise hold twice."""
    finding = Finding(
        code="test-failed" if failure.test else "check-failed",
        severity="failure",
        message=f"{failure.test or failure.module} failed.",
        module=failure.module,
        path=failure.file,
        line=failure.line,
        test=failure.test,
    )
    toolchain, _, name = failure.module.partition(":")
    said = failure.message.partition("\n")[0].removeprefix(f"{failure.file}:{failure.line}: ")
    return replace(finding, code="gate-failed", message=f"{name}: {said}") if toolchain == GATE else finding


@dataclass(frozen=True, kw_only=True)
class BranchCounts:
    """How many of the branches on the changed lines were taken, and how many were not."""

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
    """No coverage report names the file."""


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """Which changed lines the tests ran."""

    files: tuple[CoveredFile, ...]

    @property
    def percent(self) -> float | None:
        """Of the changed lines that have data; None if there are none."""
        covered, missed = sum(len(f.covered) for f in self.files), sum(len(f.missed) for f in self.files)
        return 100 * covered / (covered + missed) if covered + missed else None


@dataclass(frozen=True, kw_only=True)
class LineCounts:
    """How many executable lines changed, and how many of them a test ran."""

    changed: int = 0
    ran: int = 0


@dataclass(frozen=True, kw_only=True)
class MutantCounts:
    """How many wrong versions of the change were tested, and how many of them a test noticed."""

    tried: int = 0
    caught: int = 0


@dataclass(frozen=True, kw_only=True)
class Proof:
    """The evidence that the tests check a change. Its gaps are among the findings."""

    grade: Grade
    lines: LineCounts = LineCounts()
    fail_without: tuple[str, ...] = ()
    """New and edited tests that fail on the old code."""
    mutants: MutantCounts = MutantCounts()
    files: tuple[CoveredFile, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The verdict on a change, with its evidence."""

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
    findings: tuple[Finding, ...] = ()
    """One for each of `failures`, in their order, and then all else that was found."""
    proof: Proof | None = None
    """None if the tests did not pass, if none was asked for, or if there is nothing to prove."""
    gates: tuple[Gate, ...] = ()
    """Those that the change calls for."""

    def __post_init__(self) -> None:
        if not self.findings:  # As in a report that format 1 stored.
            findings = (*map(finding_of, self.failures), *map(self._finding_behind, self.reasons))
            object.__setattr__(self, "findings", findings)

    def _finding_behind(self, reason: Reason) -> Finding:
        level: Severity = "note" if self.verdict in ("passed", "skipped") else "doubt"
        if self.verdict == "failed" and not self.failures and reason.code == "coverage":
            level = "failure"
        return Finding(code=reason.code, severity=level, message=reason.message.removesuffix(_STORED_REMEDY))

    def to_dict(self) -> dict[str, Any]:
        """What `longrein verify --json` prints."""
        return dict(to_json(self))


@dataclass(frozen=True, kw_only=True)
class CheckStarted(Event):
    """A command is about to run."""

    type = "check.started"
    kind: CheckKind
    label: str
    modules: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CheckCompleted(Event):
    """A command has ended."""

    type = "check.completed"
    kind: CheckKind
    label: str
    modules: tuple[str, ...]
    verdict: Verdict
    seconds: float
    tests: TestCounts | None


@dataclass(frozen=True, kw_only=True)
class FailureSeen(Event):
    """A test has just failed, in a command that still runs. It may yet turn out to be old or flaky."""

    type = "failure.seen"
    module: str
    test: str | None
    file: str | None


@dataclass(frozen=True, kw_only=True)
class ProofStarted(Event):
    """The tests have passed. What follows can change the verdict only under `strict`."""

    type = "proof.started"
    tests: TestCounts | None
    seconds: float
    """The most that it may take."""


@dataclass(frozen=True, kw_only=True)
class ProofProgressed(Event):
    """An experiment of the proof is about to run."""

    type = "proof.progressed"
    label: str
