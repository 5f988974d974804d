"""Properties of the code that reads commands and streams, with real shells as the oracle."""

import json
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein._core.text import printable, spelled_out
from longrein._process import Excerpt, Lines
from longrein.agents._access import shell
from longrein.agents._access.policy import Action, decide
from longrein.agents._model.options import LaunchOptions
from longrein.agents._transport.wire import objects_in

pytestmark = pytest.mark.quick

PIECES = [*" \t\n;&|<>()$`\\'\"#~{}*=!", "&&", "||", "$(", "2>&1", "first", "second", "a", "-x"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_an_allowed_prefix_runs_that_command_once_and_nothing_else(tmp_path, rest):
    script = f"first {rest}"
    if shell.piped_from(script, ["first"]) != []:
        return
    folder = tmp_path / "empty"
    folder.mkdir(exist_ok=True)
    probes = (
        "first() { echo first; }; command_not_found_handle() { echo other >&3; }; exec 3>&1; PATH=/none\n"
    )
    done = subprocess.run(["/bin/bash", "-c", probes + script], cwd=folder, capture_output=True, text=True)
    assert (done.stdout, list(folder.iterdir())) == ("first\n", [])


@pytest.mark.parametrize(
    ("script", "allowed"),
    [
        ("npm test", True),
        ("npm  test -- -t 'adds; subtracts' 2>&1", True),
        ("npm testing", False),
        ("npm", False),
        ("X=1 npm test", False),
        ("npm test\nrm x", False),
        ("npm test > x", False),
        ("npm test &", False),
        ("npm test | sh", False),
        ('npm test "$(rm x)"', False),
        ("npm test\rrm x", False),
        ("npm test '-\0x'", False),
    ],
)
def test_a_prefix_is_whole_words_of_one_command(script, allowed):
    assert (shell.piped_from(script, ["npm test"]) == []) == allowed


@pytest.mark.parametrize(
    "script",
    [
        "git diff --output=x",
        "git -c core.pager=x log",
        "git log --format=%GG",
        "grep -R x .",
        "grep -f/etc/passwd x",
        "cat ~/x",
        "tail -f x",
        "ls; rm x",
        "'git log'",
        "./ls",
        "ls .[a]**",
        "ls /*/*/*/*/*/*/*/*/nothing*",
        pytest.param(f"ls {'a/' * 2000}*", id="a deep path"),
    ],
)
def test_a_command_that_might_do_more_than_read_is_not_a_read(script, tmp_path):
    action = Action(kind="command", tool="bash", command=script, cwd=tmp_path)
    assert decide(action, LaunchOptions(project=tmp_path), rules=()) == "refuse"


@given(st.text())
def test_only_a_system_shell_is_unwrapped(script):
    assert shell.unwrap(shlex.join(["/bin/bash", "-lc", script])) == script
    disguised = shlex.join(["./bash", "-lc", script])
    assert shell.unwrap(disguised) == disguised


@given(st.lists(st.lists(st.sampled_from([b"\n", b"a", b"\xc3", b"\r"])).map(b"".join)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(chunks):
    found = []
    lines = Lines(found.append)
    for chunk in chunks:
        lines.feed(chunk)
    lines.flush()
    assert found == [line for line in b"".join(chunks).split(b"\n") if line]


@given(st.lists(st.binary(max_size=30)))
def test_an_excerpt_keeps_the_start_and_the_end(chunks):
    excerpt, whole = Excerpt(40), b"".join(chunks)
    for chunk in chunks:
        excerpt.feed(chunk)
    cut = b"%s\n[... %d bytes left out ...]\n%s" % (whole[:10], len(whole) - 40, whole[-30:])
    assert bytes(excerpt) == (whole if len(whole) <= 40 else cut)


@given(st.text(st.sampled_from("\x1b[]0;2Jm\x07\x9b\r\b\u202e\udc80a\n\\")))
def test_nothing_that_drives_a_terminal_is_left(text):
    assert set(printable(text)) <= set("[]0;2Jma\n\\\ufffd")
    assert spelled_out(text).isprintable()
    assert spelled_out(text).count("J") == text.count("J")


@pytest.mark.parametrize("piece", ["a", "'a'", '"a"', "a~", '"\\a"', " ", "a ", "2>&1 "])
@pytest.mark.parametrize("end", ["$", "'", '"'])
def test_a_long_command_that_goes_wrong_at_its_end_is_refused_without_backtracking(piece, end):
    assert shell.split(f"ls {piece * 50_000}{end}") is None


@given(
    st.lists(st.text(st.sampled_from("a {}[]:,\r\x1b")), min_size=3, max_size=3),
    st.lists(st.dictionaries(st.text(), st.text() | st.just({"a": {}}), min_size=1), min_size=2, max_size=2),
)
def test_records_are_found_amid_other_text(notices, records):
    line = notices[0] + json.dumps(records[0]) + notices[1] + json.dumps(records[1]) + notices[2]
    assert list(objects_in(line)) == records


@pytest.mark.parametrize("line", ['{"input": {"type": "result"}', '{"a":' * 100_000, '{"' * 500_000], ids=len)
def test_nothing_is_taken_out_of_a_broken_record(line):
    assert list(objects_in(line)) == []
