"""The one place where findings become a verdict, and a verdict an exit code."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from longrein._core.values import Reason
from longrein.verify._model.results import FAILURE_CODES, Finding, Verdict, Verification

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


def with_findings(verification: Verification, more: Iterable[Finding]) -> Verification:
    """Further findings can make a verdict worse, and never better."""
    findings = (*verification.findings, *more)
    return replace(
        verification,
        verdict=verdict_of(findings, tested=verification.verdict == "passed"),
        findings=findings,
        reasons=_reasons(findings),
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


def explanations(findings: Iterable[Finding]) -> list[Finding]:
    """Those that `reasons` has: why the verdict is as it is, failing tests and builds aside."""
    told = {
        (finding.code, finding.message): finding
        for finding in findings
        if finding.code in _NOTES_AMONG_REASONS
        or (finding.severity in ("failure", "doubt") and finding.code not in FAILURE_CODES)
    }
    return list(told.values())


def _reasons(findings: Iterable[Finding]) -> tuple[Reason, ...]:
    return tuple(Reason(code=found.code, message=_with_flag(found)) for found in explanations(findings))


def _with_flag(finding: Finding) -> str:
    if finding.accepted_by is None:
        return finding.message
    return f"{finding.message} If that is intended, pass --{finding.accepted_by.replace('_', '-')}."
