"""Every face shows the one summary."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from longrein._core.serialization import from_json
from longrein._mcp.answers import brief
from longrein._tasks.loop.feedback import fix_prompt
from longrein.verify import Failure, Finding, ModuleResult, TestCounts, Verification
from longrein.verify._internal import as_junit, with_findings
from rig.summaries import FACES

pytestmark = pytest.mark.quick

WITH_THE_AGENT = FACES | {"agent": lambda verification: fix_prompt(verification, mention_old=True)}
MODULE = ModuleResult(
    id="fake:.",
    toolchain="fake",
    path=".",
    name="calc",
    because="calc.fake changed",
    verdict="passed",
    evidence="tests",
    tests=TestCounts(passed=2),
)
FAILURE = Failure(module="fake:.", test="test_add", file="test_calc.fake", message="5 is not 6")
PASSED = Verification(verdict="passed", modules=(MODULE,))
FAILED = Verification(verdict="failed", modules=(replace(MODULE, verdict="failed"),), failures=(FAILURE,))
GAP = Finding(code="not-run", severity="gap", message="no test runs this", path="calc.fake", line=41)
NOTE = Finding(code="changed", severity="note", message="was 96, now 120", path="t.fake", test="test_dozen")
WEAKENED = Finding(code="tests-weakened", severity="doubt", message="The change drops test_add.")
STORED = {
    "code": WEAKENED.code,
    "message": f"{WEAKENED.message} If that is intended, pass --allow-test-changes.",
}


@pytest.mark.parametrize("face", FACES)
def test_a_pass_shows_its_gaps_and_then_its_notes(face):
    shown = FACES[face](with_findings(PASSED, [NOTE, GAP]))
    parts = ["Gaps", "calc.fake:41  no test runs this", "Notes", "t.fake  test_dozen: was 96, now 120"]
    assert sorted(parts, key=shown.index) == parts
    assert "passed, with gaps" in shown


@pytest.mark.parametrize("face", FACES)
def test_a_note_is_no_gap(face):
    shown = FACES[face](with_findings(PASSED, [NOTE]))
    assert (NOTE.message in shown, "gap" in shown.lower()) == (True, False)


@pytest.mark.parametrize("face", WITH_THE_AGENT)
@pytest.mark.parametrize("blocked", [FAILED, with_findings(PASSED, [WEAKENED])], ids=["failed", "weakened"])
def test_gaps_and_notes_show_beside_what_blocks_a_pass(face, blocked):
    shown = WITH_THE_AGENT[face](with_findings(blocked, [GAP, NOTE]))
    assert [part for part in ("test_add", GAP.message, NOTE.message) if part not in shown] == []
    assert "with gaps" not in shown


def test_gaps_and_notes_cost_no_round_and_count_as_no_test():
    verification = with_findings(PASSED, [GAP, NOTE])
    assert fix_prompt(verification, mention_old=True) is None
    totals = ElementTree.fromstring(as_junit(verification)).attrib
    assert [totals[name] for name in ("tests", "skipped", "failures", "errors")] == ["4", "2", "0", "0"]


@pytest.mark.parametrize("face", [face for face in WITH_THE_AGENT if face != "junit"])
def test_many_gaps_are_cut_short_and_counted(face):
    shown = WITH_THE_AGENT[face](with_findings(FAILED, [replace(GAP, line=n) for n in range(1, 501)]))
    assert f"{500 - shown.count(GAP.message)} more" in shown


@pytest.mark.parametrize("face", ["chat", "page", "markdown", "junit", "pull request"])
@pytest.mark.parametrize("severity", ["doubt", "gap", "note"])
def test_a_face_that_is_shared_masks_a_secret_in_a_finding(face, severity):
    secret = "ghp_" + "Xy3kQ9" * 6
    finding = replace(GAP, severity=severity, message=f"{'x' * 240} {secret} {'y' * 200}", test=secret)
    shown = FACES[face](with_findings(PASSED, [finding]))
    assert ("x" * 100 in shown, secret[:8] in shown, "Xy3kQ9" in shown) == (True, False, False)


@pytest.mark.parametrize("face", WITH_THE_AGENT)
def test_each_face_words_the_remedy_also_for_a_report_stored_without_findings(face):
    how = (
        "set allow_test_changes for the project in the config"
        if face == "chat"
        else "pass --allow-test-changes"
    )
    fresh = with_findings(PASSED, [WEAKENED])
    stored = fresh.to_dict() | {"reasons": [STORED]}
    del stored["findings"]

    shown = WITH_THE_AGENT[face](from_json(Verification, stored))

    assert (shown, fresh.to_dict()["reasons"]) == (WITH_THE_AGENT[face](fresh), [STORED])
    ending = "\n" if face == "agent" else f" If that is intended, {how}."
    assert WEAKENED.message + ending in shown


@pytest.mark.parametrize("face", WITH_THE_AGENT)
def test_a_failure_is_shown_once(face):
    shown = WITH_THE_AGENT[face](FAILED)
    assert (shown.count("test_add"), FAILED.findings[0].message in shown) == (1, False)


def test_an_agent_that_asks_gets_only_some_failures_and_every_other_finding():
    failures = tuple(replace(FAILURE, test=f"test_{n}") for n in range(500))
    short = brief(with_findings(Verification(verdict="failed", failures=failures), [GAP]))
    assert [f["test"] for f in short["findings"]] == [*(f["test"] for f in short["failures"]), None]
    assert short["failures_left_out"] > 400
