"""A second agent's review of a change that has passed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import longrein
from longrein._tasks.loop.review import remarks_in
from longrein.testing import FakeAgent
from rig.faces import cli
from rig.repos import RIGHT, WRONG

TIDY, TIDIER = f"# Adds.\n{RIGHT}", f"# Adds two numbers.\n{RIGHT}"
REMARKS = json.dumps({"remarks": [{"file": "calc.py", "line": 1, "text": "Adds what?"}]})


def reviewed(repo, edits, *replies, reviewer_edits=()):
    author, reviewer = FakeAgent(edits), FakeAgent(reviewer_edits, replies=replies, name="critic")
    return longrein.run("Tidy add", project=repo, agent=author, review=reviewer), author, reviewer


def test_remarks_go_back_for_one_round_which_is_verified_again(repo):
    edits = [{"calc.py": WRONG}, {"calc.py": TIDY}, {"calc.py": TIDIER}]
    report, author, reviewer = reviewed(repo, edits, REMARKS, reviewer_edits=[{"notes.md": "Mine"}])
    (asked,) = reviewer.prompts
    assert all(words in asked for words in ("Tidy add", "+# Adds.", "passed"))
    assert "calc.py:1  Adds what?" in author.prompts[2]
    assert [attempt.verification.verdict for attempt in report.attempts] == ["failed", "passed", "passed"]
    assert [(r.path, r.line, r.message) for r in report.review.remarks] == [("calc.py", 1, "Adds what?")]
    assert ((repo / "calc.py").read_text(), (repo / "notes.md").exists()) == (TIDIER, False)
    assert "calc.py:1  Adds what?" in cli("tasks", "show", report.id).stdout


def test_advice_that_breaks_the_change_does_not_cost_its_pass(repo):
    report, _, _ = reviewed(repo, [{"calc.py": TIDY}, {"calc.py": WRONG}], REMARKS)
    assert (report.verification.verdict, (repo / "calc.py").read_text()) == ("passed", TIDY)
    assert "review-left" in [notice.code for notice in report.notices]


@pytest.mark.parametrize(("edits", "verdict"), [([{"calc.py": WRONG}], "failed"), ([], "skipped")])
def test_only_a_change_that_passed_is_reviewed(repo, edits, verdict):
    report, _, reviewer = reviewed(repo, edits, REMARKS)
    assert (report.verification.verdict, report.review, reviewer.prompts) == (verdict, None, [])


@pytest.mark.parametrize(("reply", "notices"), [('{"remarks": []}', []), ("Looks fine to me.", ["review"])])
def test_no_remarks_and_free_text_cost_no_round(repo, reply, notices):
    report, author, _ = reviewed(repo, [{"calc.py": TIDY}], reply)
    assert (report.verification.verdict, len(author.prompts)) == ("passed", 1)
    assert [notice.code for notice in report.notices] == notices


def test_a_real_reviewer_reads_the_worktree_and_its_failure_costs_a_notice(repo, install_agent, model):
    install_agent("claude")
    model.script({"shell": "cat calc.py"}, {"shell": "touch made"}, {"status": 403})
    author = FakeAgent([{"calc.py": TIDY, "unseen.md": "Text"}])
    report = longrein.run("Tidy add", project=repo, agent=author, review="claude", worktree=True)
    assert (report.status, report.verification.verdict, report.review) == ("completed", "passed", None)
    assert "claude did not finish its review" in report.notices[-1].message
    assert "# Adds." in json.dumps(model.requests[1].body["messages"][-2:])
    assert report.changed_files == ("calc.py", "unseen.md")
    assert report.usage.input_tokens


@pytest.mark.quick
@pytest.mark.parametrize(
    ("answer", "remarks"),
    [
        (f"I looked.\n```json\n{REMARKS}\n```\nThat is all.", ["calc.py:1  Adds what?"]),
        (f'{REMARKS} On second thoughts: {{"remarks": []}}', []),
        ('{ "remarks": [{"path": "a.py", "line": "3-5", "message": "Odd"}, 7]}', ["a.py:3  Odd"]),
        ('{"remarks": [{"line": -1, "text": "In general"}]}', ["In general"]),
        ('{"remarks": "none"}', None),
        ('{"remarks": ["Odd"]}', None),
        ('{"remarks": ' + "[" * 100_000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_reading_an_answer(answer, remarks):
    found = remarks_in(answer)
    assert (found if found is None else [*map(str, found)]) == remarks


VALUES = st.none() | st.integers() | st.text() | st.lists(st.text(), max_size=2)


@pytest.mark.quick
@given(st.text(), st.lists(st.dictionaries(st.sampled_from(["file", "line", "text"]), VALUES)))
def test_any_remark_is_one_line_with_words(before, listed):
    for remark in remarks_in(before + json.dumps({"remarks": listed})) or ():
        assert remark.message
        assert "\n" not in str(remark)
