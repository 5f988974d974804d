"""The one place where findings become a verdict, and a verdict an exit code."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from longrein._core.values import Reason
from longrein.verify._model.results import FAILURE_CODES, Finding, Grade, Verdict, Verification

BY_FLAG = "pass --{flag}"
UNMEASURED = "unmeasured"

_ACCEPTED_BY = {"tests-weakened": "allow_test_changes"}
_EXIT_CODES: dict[Verdict, int] = {"passed": 0, "skipped": 0, "failed": 1, "unverified": 3}
_NOTES_AMONG_REASONS = ("inert", "no-change", "no-base")  # They were released there.


def verdict_of(findings: Iterable[Finding], *, tested: bool) -> Verdict:
    """`tested` is whether some module passed on the evidence of its tests."""
    severities = {finding.severity for finding in findings}
    if "failure" in severities:
        return "failed"
    if "doubt" in severities:
        return "unverified"
    return "passed" if tested else "skipped"


def grade_of(findings: Iterable[Finding]) -> Grade:
    found = list(findings)
    if any(finding.severity == "gap" for finding in found):
        return "gaps"
    return "unknown" if any(finding.code == UNMEASURED for finding in found) else "checked"


def with_findings(verification: Verification, more: Iterable[Finding]) -> Verification:
    """Further findings can make a verdict worse, and never better."""
    findings = (*verification.findings, *more)
    return replace(
        verification,
        verdict=verdict_of(findings, tested=verification.verdict == "passed"),
        findings=findings,
        reasons=tuple(Reason(code=found.code, message=found.message) for found in explanations(findings)),
    )


def without_a_run(finding: Finding, changed_files: Sequence[str] = ()) -> Verification:
    return with_findings(Verification(verdict="skipped", changed_files=tuple(changed_files)), [finding])


def exit_code_of(verification: Verification, *, allow_preexisting: bool) -> int:
    failures = verification.failures
    if not (allow_preexisting and failures and all(failure.preexisting for failure in failures)):
        return _EXIT_CODES[verification.verdict]
    # As if those failures were not there: whatever else stands in the way of a pass still does.
    blocked = any(module.verdict == "unverified" and module.tests is None for module in verification.modules)
    unproven = blocked or any(failure.test is None for failure in failures)
    return _EXIT_CODES["unverified" if unproven or verification.reasons else "passed"]


def breaks_something(verification: Verification) -> bool:
    """Whether it failed for more than what failed before the change too."""
    failures = verification.failures
    return verification.verdict == "failed" and not (failures and all(f.preexisting for f in failures))


def is_remark(finding: Finding) -> bool:
    """It is only shown, and is in neither `reasons` nor `failures`."""
    return finding.severity in ("gap", "note") and finding.code not in _NOTES_AMONG_REASONS


def explanations(findings: Iterable[Finding], remedy: str = BY_FLAG) -> list[Finding]:
    """Those that `reasons` has, each once. `remedy` is how the reader sets an option that accepts one."""
    told = {(f.code, f.message): f for f in findings if not (is_remark(f) or f.code in FAILURE_CODES)}
    return [_with_remedy(finding, remedy) for finding in told.values()]


def _with_remedy(finding: Finding, remedy: str) -> Finding:
    if not (remedy and (option := _ACCEPTED_BY.get(finding.code))):
        return finding
    how = remedy.format(option=option, flag=option.replace("_", "-"))
    return replace(finding, message=f"{finding.message} If that is intended, {how}.")
