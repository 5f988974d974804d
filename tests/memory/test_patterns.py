"""The patterns that read shells, docs and keys: right on every Python, and done with long input."""

import pytest

from longrein._core.secrets.redaction import redact
from longrein.memory._sources.sections import sections
from longrein.memory._sources.shell.syntax import is_unfinished, simple_commands

pytestmark = pytest.mark.quick

LONG = 100_000
BEGIN = "-----BEGIN PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "words", "unfinished"),
    [
        ("echo it's", ["echo", "it", "s"], True),
        ('cd a"', ["cd", "a"], True),
        ("cd a\\", ["cd", "a"], True),
        ("""cd a'b c'"d \\" e"\\ f""", ["cd", 'ab cd \\" e f'], False),
        pytest.param('"' + "a" * LONG, ["a" * LONG], True, id="a long open quote"),
        pytest.param("a''" * LONG + "'", ["a" * LONG], True, id="many quotes"),
    ],
)
def test_a_quote_that_is_left_open_ends_its_word(text, words, unfinished):
    assert (list(simple_commands(text)), is_unfinished(text)) == ([(words, "")], unfinished)


@pytest.mark.parametrize(
    ("line", "is_fence"),
    [("```py", True), ("````", True), ("```` a`", False), pytest.param("`" * LONG + " `", False, id="long")],
)
def test_a_fence_has_no_later_backtick(line, is_fence):
    last = list(sections(f"{line}\n# Title\nText", markdown=True))[-1]
    assert last.headings == (() if is_fence else ("Title",))


@pytest.mark.parametrize("filler", ["+", " ", "\\n", "\n+"])
def test_a_key_that_was_cut_off_ends_with_its_last_line(filler):
    rest = filler * LONG + "!"
    assert redact(f"{BEGIN}\n{'Ab1' * 20}\n{rest}") == f"[redacted]\n{rest}"
