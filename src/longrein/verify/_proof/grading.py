"""From a verification that passed to one with its proof."""

from dataclasses import replace

from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein.verify._lab.lab import Lab
from longrein.verify._model.options import LEAST_PROOF_TIME
from longrein.verify._model.results import Finding, Proof, ProofStarted, TestCounts, Verification
from longrein.verify._model.verdict import grade_of, with_findings
from longrein.verify._proof.scope import ProofScope, unmeasured

_UNPROVEN = {
    "gaps": "The tests pass, but do not check all of the change. Close the gaps.",
    "unknown": "The tests pass, but how well they check the change could not be measured.",
}
_KEPT_FOR_THE_REPORT = 5.0  # Seconds of the whole verification's.


async def with_proof(
    verification: Verification, lab: Lab, scope: ProofScope, *, tests_took: float
) -> Verification:
    proof, findings = Proof(grade="checked"), list(scope.unread)
    try:
        if scope.new:
            from longrein.verify._proof.suspicion import suspects

            findings += await suspects(lab, scope)
        if scope.functions:
            from longrein.verify._proof.prover import Prover

            wanted = lab.options.proof_timeout or max(tests_took, LEAST_PROOF_TIME)
            seconds = max(min(wanted, lab.workspace.executor.seconds_left - _KEPT_FOR_THE_REPORT), 0)
            counts = [module.tests for module in verification.modules if module.tests]
            tests = sum(counts, TestCounts()) if counts else None
            lab.options.on_event(ProofStarted(tests=tests, seconds=round(seconds, 1)))
            proof, found = await Prover(lab, scope, seconds=seconds, tests_took=tests_took).prove()
            findings += found
    except LongreinError as error:
        findings.append(unmeasured(str(error)))
    except Exception as error:  # It must not cost the verdict.
        findings.append(unmeasured(f"The proof broke: {one_line(repr(error))}"))
    findings.sort(key=lambda found: (found.path is None, found.path or "", found.line or 0))
    grade = grade_of((*verification.findings, *findings))
    if lab.options.strict and grade != "checked":
        findings.append(Finding(code="unproven", severity="doubt", message=_UNPROVEN[grade]))
    has_one = scope.functions or grade != "checked"
    return replace(
        with_findings(verification, findings), proof=replace(proof, grade=grade) if has_one else None
    )
