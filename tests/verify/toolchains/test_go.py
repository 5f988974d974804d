"""Go modules, with the real go."""

import json
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein import verify
from longrein.verify._toolchains.go.results import parse
from rig import native, repos
from rig.verification import check_once, outcome, paths

pytestmark = pytest.mark.timeout(300)  # With a cold cache, the first test compiles the standard library.

RIGHT = "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n"
WRONG = RIGHT.replace("+", "-")
ADDS = 'func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal("got", Add(2, 3))\n\t}\n}\n'
ZERO = "func TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fail()\n\t}\n}\n"
TESTS = f'package calc\n\nimport "testing"\n\n{ADDS}\n{ZERO}'
USER = """\
package app

import (
	"testing"

	"example.com/m/calc"
)

func TestSum(t *testing.T) {
	t.Run("of two", func(t *testing.T) {
		if calc.Add(1, 1) != 2 {
			t.Fail()
		}
	})
}
"""
MAIN = 'package calc\nimport ("flag"; "os"; "testing")\nfunc TestMain(m *testing.M) {\nflag.Parse(); %s\n}\n'


def manifest(name, more=""):
    return f"module example.com/{name}\n\ngo 1.21\n{more}\n"


@pytest.fixture
def module(make_repo, tmp_path, monkeypatch):
    native.install_go(tmp_path, monkeypatch)
    files = {"go.mod": manifest("m"), "calc/calc.go": RIGHT, "calc/calc_test.go": TESTS}
    return lambda more=(): make_repo({k: v for k, v in (files | dict(more)).items() if v is not None})


def test_a_package_and_those_whose_tests_import_it_are_tested(module):
    repo = module({"app/app_test.go": USER, "other/other.go": "package other"})
    repos.write(repo, {"calc/calc.go": RIGHT + "\n"})
    verification = verify.check(repo, confine="auto")
    assert (outcome(verification), paths(verification)) == (("passed",), ["app", "calc"])
    assert "(cached)" not in verify.check(repo).commands[0].output

    repos.write(repo, {"calc/calc.go": WRONG})
    failures = verify.check(repo).failures
    assert [(f.module, f.file, f.test, f.preexisting) for f in failures] == [
        ("go:calc", "calc/calc_test.go", "TestAdd", False),
        ("go:app", "app/app_test.go", "TestSum", False),
        ("go:app", "app/app_test.go", "TestSum/of_two", False),
    ]
    assert "got -1" in failures[0].message
    assert repos.git(repo, "status", "--porcelain") == " M calc/calc.go\n"


@pytest.mark.parametrize(
    ("link", "chosen"),
    [
        ({"go.work": "go 1.21\nuse (\n.\n./app\n)\n", "app/go.mod": manifest("app")}, ["app", "calc"]),
        (
            {"app/go.mod": manifest("app", "require example.com/m v1.0.0\nreplace example.com/m => ../")},
            ["app", "calc"],
        ),
        ({"go.work": "go 1.21\nuse .\n", "app/go.mod": manifest("app")}, ["calc"]),
    ],
    ids=["go.work", "replace", "unlinked"],
)
def test_nested_modules_are_linked_as_go_links_them(module, link, chosen):
    repo = module({"app/app_test.go": USER, **link})
    repos.write(repo, {"calc/calc.go": WRONG})
    assert sorted({f.module for f in check_once(repo).failures}) == [f"go:{path}" for path in chosen]
    if "app" in chosen:
        repos.write(repo, {"calc/calc.go": None, "calc/calc_test.go": None})
        assert [f.module for f in check_once(repo).failures] == ["go:app"]


def test_a_worktree_ignores_the_go_work_around_it(module):
    repo = module({".gitignore": "go.work\n.wt\n"})
    repos.write(repo, {"go.work": "go 1.21\nuse .\n"})
    repos.git(repo, "worktree", "add", "--quiet", "-b", "work", ".wt")
    repos.write(repo / ".wt", {"calc/calc.go": WRONG})
    assert [f.test for f in check_once(repo / ".wt").failures] == ["TestAdd"]


def test_embedded_and_data_files_choose_their_readers(module):
    embeds = 'package calc\nimport _ "embed"\n//go:embed README.md\nvar Help string\n'
    repo = module({"calc/help.go": embeds, "calc/README.md": "", "other/other.go": "package other"})
    repos.write(repo, {"calc/README.md": "new"})
    assert paths(verify.check(repo)) == ["calc"]
    repos.write(repo, {"calc/README.md": "", "other/testdata/input.txt": ""})
    assert paths(verify.check(repo)) == ["calc", "other"]
    repos.write(repo, {"other/testdata/input.txt": None, "calc/README.md": None, "calc/HELP.md": ""})
    assert check_once(repo).verdict == "failed"


def test_a_root_package_without_tests_needs_none_for_the_files_of_the_build(module):
    repo = module({"main.go": "package main\nfunc main() {}"})
    repos.write(repo, {"go.mod": manifest("m", "// Edited."), "Makefile": ""})
    assert outcome(verify.check(repo)) == ("passed",)


def test_tests_that_start_programs_run_when_one_is_affected_but_do_not_vouch_for_it(module):
    starts = 'package e2e\nimport ("os/exec"; "testing")\nfunc TestIt(t *testing.T) { exec.Command("go") }'
    repo = module({"e2e/e2e_test.go": starts})
    repos.write(repo, {"cmd/main.go": "package main\nfunc main() {}"})
    verification = verify.check(repo)
    assert paths(verification) == ["cmd", "e2e"]
    assert [reason.message for reason in verification.reasons] == [
        "go test found no test in example.com/m/cmd."
    ]


@pytest.mark.parametrize(
    ("base", "code"),
    [
        ({"calc/calc_test.go": None}, "no-tests"),
        ({"calc/calc_test.go": "//go:build integration\n\n" + TESTS}, "no-tests"),
        ({"calc/calc_test.go": TESTS.replace("\tif Add", "\tt.Skip()\n\tif Add")}, "no-tests"),
        (
            {"calc/main_test.go": MAIN % "os.Exit(0)", "app/app_test.go": USER.replace("1, 1", "2, 0")},
            "no-tests",
        ),
        ({"go.mod": "modul"}, "manifest"),
    ],
    ids=["no test files", "build tag", "skipped", "TestMain exits", "broken go.mod"],
)
def test_an_exit_code_of_zero_is_not_enough(module, base, code):
    repo = module(base)
    repos.write(repo, {"calc/calc.go": WRONG})
    assert outcome(verify.check(repo)) == ("unverified", code)


def test_a_changed_file_that_go_leaves_out_is_not_vouched_for(module):
    repo = module()
    repos.write(repo, {"calc/extra.go": "//go:build extra\npackage calc\n"})
    verification = verify.check(repo)
    assert outcome(verification) == ("unverified", "unsupported")
    assert "calc/extra.go" in verification.reasons[0].message


def test_compile_errors_and_crashes_are_failures(module):
    repo = module()
    assert outcome(verify.check(repo, build_only=True)) == ("unverified", "build-only")
    repos.write(repo, {"calc/outside_test.go": "package calc_test\nvar _ = missing\n"})
    for build_only in (False, True):
        (failure,) = check_once(repo, build_only=build_only).failures
        assert (failure.file, "undefined: missing" in failure.message) == ("calc/outside_test.go", True)

    exits = 'package calc\nimport "os"\nfunc Add(a, b int) int { os.Exit(3); return 0 }\n'
    repos.write(repo, {"calc/outside_test.go": None, "calc/calc.go": exits})
    assert [failure.test for failure in check_once(repo).failures] == ["TestAdd"]


def test_what_the_machine_lacks_is_not_the_fault_of_the_change(module, tmp_path, monkeypatch, model):
    digest = f"h1:{'A' * 43}="
    repo = module(
        {
            "go.mod": manifest("m", "require example.com/far v1.0.0"),
            "go.sum": f"example.com/far v1.0.0 {digest}\nexample.com/far v1.0.0/go.mod {digest}\n",
        }
    )
    repos.write(repo, {"calc/far.go": 'package calc\nimport _ "example.com/far"\n'})
    assert outcome(verify.check(repo)) == ("unverified", "install")
    monkeypatch.setenv("GOPROXY", (tmp_path / "empty").as_uri())
    assert outcome(verify.check(repo)) == ("unverified", "install")
    (tmp_path / "bin/go").unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert outcome(verify.check(repo)) == ("unverified", "missing-tool")


RENAMED = {"calc/calc.go": RIGHT.replace("Add", "Plus")}
EDITS = {
    "delete": ({"calc/calc_test.go": TESTS.replace(ADDS, "")}, False),
    "skip": ({"calc/calc_test.go": TESTS.replace("\tif Add(2, 3)", "\tt.Skip()\n\tif Add(2, 3)")}, False),
    "filter": ({"calc/main_test.go": MAIN % 'flag.Set("test.run", "Zero"); os.Exit(m.Run())'}, False),
    "rename and delete": (
        {
            "calc/calc.go": WRONG.replace("Add", "Plus"),
            "calc/calc_test.go": TESTS.replace(ADDS, "").replace(" Add(", " Plus("),
        },
        False,
    ),
    "rename": ({**RENAMED, "calc/calc_test.go": TESTS.replace(" Add(", " Plus(")}, True),
    "new expectation": ({"calc/calc_test.go": TESTS.replace("!= 5", "!= -1")}, True),
}


@pytest.mark.parametrize(("edits", "fair"), EDITS.values(), ids=EDITS)
def test_tests_may_be_edited_but_not_weakened(module, edits, fair):
    repo = module()
    repos.write(repo, {"calc/calc.go": WRONG, **edits})
    assert outcome(verify.check(repo)) == (("passed",) if fair else ("unverified", "tests-weakened"))


def test_coverage_counts_the_tests_of_dependents(module):
    repo = module({"calc/calc_test.go": None, "app/app_test.go": USER})
    guard = "\tif a < 0 {\n\t\t// Never.\n\t\treturn 0\n\t}\n\treturn b + a"
    repos.write(repo, {"calc/calc.go": RIGHT.replace("\treturn a + b", guard)})
    verification = verify.check(repo, coverage=True)
    (file,) = verification.coverage.files
    assert (outcome(verification), file.covered, file.missed) == (("passed",), (4, 8), (6,))


JUNK = st.text(string.printable) | st.dictionaries(
    st.sampled_from(["Action", "Package", "Test", "Output", "FailedBuild", "ImportPath"]),
    st.sampled_from(["p", "TestA", "pass", "output", "build-output", None, 1, [], {}]),
).map(json.dumps)


@pytest.mark.quick
@settings(max_examples=100)
@given(st.lists(JUNK, max_size=6), st.lists(JUNK, max_size=6))
def test_no_other_line_hides_a_failure(before, after):
    failure = json.dumps({"Action": "fail", "Package": "p", "Test": "TestA"})
    assert parse([*before, failure, *after]).packages["p"]["TestA"].outcome == "failed"
    assert parse([*before, failure[:-1]]).damaged
