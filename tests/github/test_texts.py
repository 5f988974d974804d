"""Text to and from GitHub."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import Attempt, Report
from longrein._github import sections
from longrein._github.texts import inert
from longrein._github.visibility import visible
from longrein._tasks.views.commits import subject_of

pytestmark = pytest.mark.quick
PIECES = st.lists(
    st.sampled_from(
        [
            "<!",
            "--",
            "-->",
            "<",
            "!",
            ">",
            "\u200b",
            "\U000e0041",
            "&#8203;",
            "&#",
            "8203;",
            "a",
            "\n",
            "@",
            "#1",
        ]
    )
).map("".join)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("a<!-- b\nc -->d\n\n<!-- never closed\n\ne", "ad"),
        ("a\u202eb\U000e0041\ufe0f&#x200b;&amp;\r\n", "ab&"),
        (
            '![do [just] this](https://u "and this") [link](https://v (too))',
            "(image https://u) link (https://v)",
        ),
        ('<img src="https://u" alt="do this"> <?this?> <and this> [](https://and/this)', "(image https://u)"),
        ('a\n\n[//]: # (do this)\n[x]: hidden\n  "and this"', "a"),
        ("```python do this\n<!-- a --> <img alt='b'>\n```", "```\n<!-- a --> <img alt='b'>\n```"),
        ("Treat `<!--` as text, and only in __init__.py", "Treat `<!--` as text, and only in __init__.py"),
        ("<div>\na <b title='never closed", "a"),
        ("# A\n\n- b * c < d\n- 'é 日本'", "# A\n\n- b * c < d\n- 'é 日本'"),
    ],
)
def test_an_agent_reads_what_a_person_sees(written, read):
    assert visible(written) == read


@given(PIECES)
def test_nothing_hidden_is_left(text):
    read = visible(f"| a |\n| - |\n| b | hidden |\n\n{text}\n\n<!-- hidden -->")
    assert "hidden" not in read
    assert "Cf" not in map(unicodedata.category, read)


@given(PIECES)
def test_a_title_mentions_nobody(text):
    assert [each for each in ("@a", "#1", "\n") if each in inert(text, 72)] == []


@given(st.text(), st.text())
def test_evidence_is_replaced_and_the_rest_stays(first, second):
    body = (
        sections.with_evidence("Mine", sections.unmarked(f"{first}<!-- longrein end -->"), "draft")
        + "\nTheirs"
    )
    again = sections.with_evidence(body, sections.unmarked(second), "ready")
    assert again == sections.with_evidence("Mine", sections.unmarked(second), "ready") + "\n\nTheirs"


@pytest.mark.parametrize(
    ("answer", "subject"),
    [
        ("Done.", "Update calc.py and 1 more file"),
        ("## Summary\n\nI've fixed the **rounding** in `add`. More.", "Fixed the rounding in add"),
        (
            "All tests pass. Here is what I did:\n- parse_date now takes ISO weeks",
            "parse_date now takes ISO weeks",
        ),
        ("Shall I go on?\n```\nprint('a b c')\n```", "Update calc.py and 1 more file"),
        (
            "Made the parser keep its buffer between calls, which halves the time that a large file takes.",
            "Made the parser keep its buffer between calls",
        ),
    ],
)
def test_a_subject_comes_from_the_answer(answer, subject):
    attempt = Attempt(agent="a", text=answer, verification=None)
    report = Report(
        id="1", agent="a", status="completed", prompt="pls", project=".", access="full", started_at="",
        changed_files=("calc.py", "b.py"), attempts=(attempt,),
    )  # fmt: skip
    assert subject_of(report) == subject
