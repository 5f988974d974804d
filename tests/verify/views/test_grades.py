"""Every face shows the grade wherever it shows `passed`."""

import io
from dataclasses import replace

import pytest

from longrein._cli.terminal.console import Console
from longrein._cli.views.evidence import CheckProgress
from longrein._core.secrets.mask import Mask
from longrein._mcp.answers import brief
from longrein._tasks.views.page import _document, diffs
from longrein._tasks.views.page.marks import marks_of
from longrein.verify import (
    CoveredFile,
    Finding,
    LineCounts,
    ModuleResult,
    Proof,
    ProofProgressed,
    ProofStarted,
    TestCounts,
    Verification,
)
from longrein.verify._internal import summarize
from rig.summaries import FACES

pytest_plugins = ["rig.browser"]

MODULE = ModuleResult(
    id="python:.",
    toolchain="python",
    path=".",
    name="lists",
    because="lists.py changed",
    verdict="passed",
    evidence="tests",
    tests=TestCounts(passed=716),
)
FILE = CoveredFile(path="lists.py", covered=(2, 7), missed=(3, 4), branches=None, no_data=False)
PROOF = Proof(grade="gaps", lines=LineCounts(changed=4, ran=2), files=(FILE,))
NOT_RUN = Finding(
    code="not-run", severity="gap", message="no test runs this branch", path="lists.py", line=3, last_line=4
)
NOT_NOTICED = Finding(
    code="not-noticed", severity="gap", message="no test notices if <b> is None", path="lists.py", line=7
)
CHANGED = Finding(code="expectation-changed", severity="note", message="was 96, now 120", test="test_dozen")
SURVIVED = replace(NOT_NOTICED, code="survived", severity="note")
PATCH = b"""\
diff --git a/lists.py b/lists.py
--- a/lists.py
+++ b/lists.py
@@ -1,4 +1,7 @@
 def natural_list(items):
+    if not items:
+        items = ["none"]
+        return items[0]
     return items
 def shorten(text):
-    return text
+    return text[:10]
"""
WITH_MCP = FACES | {"mcp": lambda verification: brief(verification)["summary"]}


def passed(*findings, **proof):
    return Verification(verdict="passed", modules=(MODULE,), findings=findings, proof=replace(PROOF, **proof))


@pytest.mark.quick
@pytest.mark.parametrize("face", WITH_MCP)
@pytest.mark.parametrize(
    ("grade", "words"), [("checked", "checked"), ("gaps", "with gaps"), ("unknown", "proof unknown")]
)
def test_the_grade_and_its_measures_stand_beside_the_verdict(face, grade, words):
    shown = WITH_MCP[face](passed(CHANGED, grade=grade))
    assert f"passed, {words}" in shown
    assert "716 tests · 2 of 4 changed lines ran · 1 expectation changed" in shown


@pytest.mark.quick
@pytest.mark.parametrize("face", ["terminal", "task"])
def test_gaps_follow_the_verdict_in_columns(face):
    assert (
        "Verdict   ✓ passed, with gaps · 716 tests · 2 of 4 changed lines ran\n"
        "Gaps      lists.py:3-4  no test runs this branch\n"
        "          lists.py:7    no test notices if <b> is None\n"
    ) in FACES[face](passed(NOT_RUN, NOT_NOTICED))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("proof", "said"),
    [
        ({"lines": LineCounts(changed=9, ran=2)}, ("at least 2 of 9 changed lines ran",)),
        ({"lines": LineCounts(changed=9), "files": ()}, ()),
    ],
)
def test_a_line_that_was_not_measured_is_not_said_to_be_unrun(proof, said):
    assert summarize(passed(grade="unknown", **proof)).measures[1:] == said


@pytest.mark.quick
def test_many_survivors_crowd_out_no_other_note():
    notes = summarize(passed(*[SURVIVED] * 40, CHANGED)).notes
    assert (notes[0], notes[-1]) == ("test_dozen: was 96, now 120", "and 33 more")


@pytest.mark.quick
def test_a_pipe_is_told_of_the_pass_and_of_no_experiment():
    progress = CheckProgress(Console(stream := io.StringIO()))
    progress(ProofStarted(tests=TestCounts(passed=716), seconds=30))
    progress(ProofProgressed(label="a mutant"))
    assert stream.getvalue() == "  ✓ 716 tests passed. Do they check the change?\n"


async def test_the_diff_marks_each_line_and_has_the_mutant_beside_it(page):
    marks = marks_of(passed(NOT_RUN, NOT_NOTICED), None)
    await page.set_content(_document("", diffs.render(PATCH, marks, "t1", Mask(), diffs.TO_SEND)))
    assert await page.locator(".line .mark").all_inner_texts() == ["✓", "✗", "✗", "!"]
    assert await page.locator(".unnoticed + .remark").inner_text() == f"Gap: {NOT_NOTICED.message}"
