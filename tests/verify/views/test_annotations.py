"""What GitHub is given, within its limits."""

import pytest

from longrein.verify import Failure, Finding, Verification
from longrein.verify._internal import as_annotations, as_markdown

pytestmark = pytest.mark.quick


def failed(*failures, changed=()):
    return Verification(verdict="failed", failures=failures, changed_files=changed)


def failure(message="no", *, test="t", file=None, **more):
    return Failure(module="python:.", test=test, file=file, message=message, **more)


@pytest.mark.parametrize(
    ("file", "output", "place"),
    [
        ("tests/test_a.py", "lib.py:3: in f\ntests/test_a.py:12: AssertionError", "tests/test_a.py,line=12"),
        ("test_a.py", 'File "/ci/my_test_a.py", line 2\nFile "/ci/test_a.py", line 7', "test_a.py,line=7"),
        ("web/a.test.js", "at f (file:///ci/web/a.test.js:4:9)", "web/a.test.js,line=4"),
        ("test_a.py", "assert 1 == 2", "test_a.py"),
        (None, "./id.go:31:2: undefined: x", "pkg/id.go,line=31"),
        (None, "src/a.ts(5,1): error TS2322", "src/a.ts,line=5"),
        (None, "[ERROR] /ci/src/A.java:[8,3] cannot find symbol", "src/A.java,line=8"),
        (None, "util.go:1: in which folder?", None),
    ],
)
def test_a_failure_is_put_where_its_output_says(file, output, place):
    changed = ("pkg/id.go", "src/a.ts", "src/A.java", "a/util.go", "b/util.go")
    (command,) = as_annotations(failed(failure(output, file=file), changed=changed))
    assert command.startswith(f"::error file={place},title=t::" if place else "::error title=t::")


def test_a_name_cannot_end_its_property_or_its_line():
    odd = failure("a\n::add-mask::b%0A", test="t::x,line=1", file="a,b::\n::c%.py", line=2)
    assert as_annotations(failed(odd)) == [
        "::error file=a%2Cb%3A%3A%0A%3A%3Ac%25.py,line=2,title=t%3A%3Ax%2Cline=1::a%0A::add-mask::b%250A"
    ]


def test_the_tenth_of_a_kind_lists_the_rest_and_new_failures_come_first():
    old = [failure(test=f"old{n}", preexisting=True) for n in range(11)]
    commands = as_annotations(failed(*old, failure(test="new")))
    assert (len(commands), commands[0]) == (10, "::error title=new::no")
    assert commands[-1].startswith("::error title=And 3 more::old8 (already failing before)%0Aold9")

    gaps = [
        Finding(code="not-run", severity="gap", message="m", path="a.py", line=n, last_line=20)
        for n in range(1, 11)
    ]
    commands = as_annotations(Verification(verdict="passed", findings=tuple(gaps)))
    assert (len(commands), commands[-1]) == (10, "::warning file=a.py,line=10,endLine=20,title=not-run::m")


def test_a_summary_loses_whole_sections_to_its_limit():
    verification = failed(failure("é" * 600, test="long"), failure("short"))
    text = as_markdown(verification, most_bytes=1000)
    assert (len(text.encode()) <= 1000, "é" in text, "```\nshort\n```" in text) == (True, False, True)
    assert text.endswith("left out for its size.\n")
    assert "left out" not in as_markdown(verification)
