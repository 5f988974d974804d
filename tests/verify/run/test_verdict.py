"""From findings to a verdict, and from that to an exit code."""

from dataclasses import replace

import pytest

from longrein import Reason
from longrein._core.serialization import from_json
from longrein.verify import Failure, Finding, ModuleResult, TestCounts, Verification
from longrein.verify._model.results import finding_of
from longrein.verify._model.verdict import exit_code_of, verdict_of, with_findings
from rig.verification import codes

pytestmark = pytest.mark.quick

NEW = Failure(module="fake:.", test="test_it", file="test_it.fake", message="Wrong.", preexisting=False)
OLD = replace(NEW, preexisting=True)
BLOCKED = ModuleResult(
    id="fake:b",
    toolchain="fake",
    path="b",
    name="b",
    because="",
    verdict="unverified",
    evidence="none",
    tests=None,
)


def found(severity, code="some"):
    return Finding(code=code, severity=severity, message="Something.")


@pytest.mark.parametrize(
    ("severities", "tested", "verdict", "exit_code"),
    [
        ("", True, "passed", 0),
        ("", False, "skipped", 0),
        ("note gap", True, "passed", 0),
        ("note gap", False, "skipped", 0),
        ("gap doubt", True, "unverified", 3),
        ("doubt", False, "unverified", 3),
        ("doubt failure note", True, "failed", 1),
        ("failure doubt", False, "failed", 1),
    ],
)
def test_the_worst_finding_decides(severities, tested, verdict, exit_code):
    assert verdict_of(map(found, severities.split()), tested=tested) == verdict
    assert exit_code_of(Verification(verdict=verdict), allow_preexisting=False) == exit_code


@pytest.mark.parametrize(
    ("first", "then", "verdict"),
    [("failure", "doubt", "failed"), ("doubt", "note", "unverified"), ("gap", "doubt", "unverified")],
)
def test_a_later_finding_never_makes_a_verdict_better(first, then, verdict):
    earlier = with_findings(Verification(verdict="passed"), [found(first)])
    assert with_findings(earlier, [found(then)]).verdict == verdict


@pytest.mark.parametrize(
    ("findings", "reasons"),
    [
        ([found("gap"), found("note")], []),
        ([finding_of(NEW), finding_of(replace(NEW, test=None))], []),
        ([found("failure", "coverage"), found("doubt", "timeout")], ["coverage", "timeout"]),
        ([found("doubt"), replace(found("doubt"), module="fake:b")], ["some"]),
        *(([found("note", code)], [code]) for code in ("inert", "no-change", "no-base")),
    ],
)
def test_reasons_hold_what_they_always_did(findings, reasons):
    verification = with_findings(Verification(verdict="passed"), findings)
    assert (codes(verification), verification.failures) == (reasons, ())
    assert verification.findings == tuple(findings)


@pytest.mark.parametrize(
    ("failures", "findings", "modules", "exit_code"),
    [
        ([OLD], [], [], 0),
        ([OLD], [found("gap"), found("note")], [], 0),
        ([OLD], [], [replace(BLOCKED, tests=TestCounts())], 0),
        ([OLD, NEW], [], [], 1),
        ([replace(OLD, preexisting=None)], [], [], 1),
        ([], [found("failure")], [], 1),
        ([OLD], [found("doubt")], [], 3),
        ([OLD], [found("failure", "coverage")], [], 3),
        ([OLD], [], [BLOCKED], 3),
        ([replace(OLD, test=None)], [], [], 3),
    ],
)
def test_old_failures_are_excused_only_if_nothing_else_is_in_the_way(failures, findings, modules, exit_code):
    failed = Verification(verdict="failed", failures=tuple(failures), modules=tuple(modules))
    verification = with_findings(failed, findings)
    assert exit_code_of(verification, allow_preexisting=True) == exit_code
    assert (verification.verdict, exit_code_of(verification, allow_preexisting=False)) == ("failed", 1)


@pytest.mark.parametrize(
    ("verdict", "failures", "code", "severities", "exit_codes"),
    [
        ("passed", [], "no-base", ["note"], (0, 0)),
        ("skipped", [], "inert", ["note"], (0, 0)),
        ("unverified", [], "no-base", ["doubt"], (3, 3)),
        ("unverified", [], "coverage", ["doubt"], (3, 3)),
        ("failed", [], "coverage", ["failure"], (1, 1)),
        ("failed", [OLD], "killed", ["failure", "doubt"], (1, 3)),
        ("failed", [OLD], None, ["failure"], (1, 0)),
    ],
)
def test_a_report_stored_without_findings_gets_them(verdict, failures, code, severities, exit_codes):
    reasons = (Reason(code=code, message="Why."),) if code else ()
    stored = Verification(verdict=verdict, failures=tuple(failures), reasons=reasons).to_dict()
    del stored["findings"]

    verification = from_json(Verification, stored)

    assert [finding.severity for finding in verification.findings] == severities
    assert tuple(exit_code_of(verification, allow_preexisting=it) for it in (False, True)) == exit_codes
    assert with_findings(verification, []) == verification
