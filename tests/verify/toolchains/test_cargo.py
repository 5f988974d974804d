"""Cargo workspaces, with the real cargo."""

import os
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein import verify
from longrein.verify._toolchains.cargo.inline_tests import loses_tests, with_old_tests
from longrein.verify._toolchains.cargo.results import parse
from rig import automation, native, programs, repos
from rig.verification import check_once, outcome, paths

RUST = native.rust_programs()
COVERAGE_TOOLS = os.pathsep.join([str(programs.TOOLS / "llvm-cov/bin"), os.environ["PATH"]])

RIGHT = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n"
WRONG = RIGHT.replace("+", "-")
ADDS = "#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n"
ZERO = '#[test]\nfn zero() { assert_eq!(add(2, 0), 2, "}}"); }\n'
TESTS = f"#[cfg(test)]\nmod tests {{\nuse super::*;\n{ADDS}{ZERO}}}\n"


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}\n'


@pytest.fixture
def crate(make_repo, tmp_path):
    for name in ("cargo", "rustc", "rustdoc"):
        native.link(name, tmp_path / "bin", path=RUST)
    files = {"Cargo.toml": manifest("calc"), "src/lib.rs": RIGHT + TESTS}
    return lambda more=(): make_repo({k: v for k, v in (files | dict(more)).items() if v is not None})


@pytest.fixture
def workspace(crate):
    def create(calc, dependency=""):
        uses = f'[dev-dependencies]\nsums = {{ package = "calc", path = "../calc"{dependency} }}'
        return crate(
            {
                "Cargo.toml": '[workspace]\nmembers = ["calc", "app", "other"]\ndefault-members = ["other"]',
                "src/lib.rs": None,
                "calc/Cargo.toml": manifest("calc", "[features]\nfast = []"),
                "calc/src/lib.rs": calc,
                "app/Cargo.toml": manifest("my-app", uses),
                "app/tests/sum.rs": f"use sums::add;\n{ADDS}",
                "other/Cargo.toml": manifest("other"),
                "other/src/lib.rs": '#![doc = include_str!("../../README.md")]',
                "README.md": "",
            }
        )

    return create


def test_a_crate_and_its_dependents_are_tested_doctests_included(workspace):
    doctest = "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```\n"
    later = '#[test]\n#[ignore = "slow"]\nfn later() {}\n#[test]\n#[should_panic]\nfn panics() { panic!() }\n'
    repo = workspace(doctest + RIGHT + TESTS + later)
    repos.write(repo, {"calc/src/lib.rs": "\n" + doctest + WRONG + TESTS + later})
    verification = verify.check(repo, confine="auto")

    assert paths(verification) == ["app", "calc"]
    assert verification.modules[0].tests == verify.TestCounts(passed=2, failed=2, skipped=1)
    assert [(f.module, f.file, f.test, f.preexisting) for f in verification.failures] == [
        ("cargo:calc", "calc/src/lib.rs", "tests::adds", False),
        ("cargo:calc", "calc/src/lib.rs", "calc/src/lib.rs - add", False),
        ("cargo:app", "app/tests/sum.rs", "adds", False),
    ]
    assert "left: -1" in verification.failures[0].message
    assert repos.git(repo, "status", "--porcelain") == " M calc/src/lib.rs\n"

    repos.git(repo, "checkout", ".")
    repos.write(repo, {"README.md": "```\npanic!()\n```\n"})
    assert [f.module for f in check_once(repo).failures] == ["cargo:other"]


def test_a_feature_that_a_dependent_enables_is_on_in_every_run(workspace):
    test = '#[test]\nfn slow() { assert!(!cfg!(feature = "%s")); }\n'
    repo = workspace(RIGHT + test % "default", ', features = ["fast"]')
    repos.write(repo, {"calc/src/lib.rs": RIGHT + test % "fast"})
    verification = verify.check(repo)
    assert ([failure.test for failure in verification.failures], verification.flaky) == (["slow"], ())


def test_a_patched_dependency_is_an_edge(crate):
    patch = '[dependencies]\ninner = "0.1"\n[patch.crates-io]\ninner = { path = "inner" }'
    repo = crate(
        {
            "Cargo.toml": manifest("calc", patch),
            "src/lib.rs": "pub use inner::add;\n" + TESTS,
            "inner/Cargo.toml": manifest("inner"),
            "inner/src/lib.rs": RIGHT,
        }
    )
    repos.write(repo, {"inner/src/lib.rs": WRONG})
    verification = check_once(repo, install=False)
    assert [(f.module, f.test) for f in verification.failures] == [("cargo:.", "tests::adds")]


def test_an_exit_code_of_zero_is_not_enough(crate):
    repo = crate()
    assert outcome(verify.check(repo)) == ("passed",)
    assert outcome(verify.check(repo, build_only=True)) == ("unverified", "build-only")
    repos.write(repo, {"src/forgotten.rs": "broken"})
    assert outcome(verify.check(repo)) == ("unverified", "unsupported")
    exits = RIGHT.replace("a + b", "if b == 0 { std::process::exit(0) }\na + b")
    repos.write(repo, {"src/forgotten.rs": None, "src/lib.rs": exits + TESTS})
    assert outcome(verify.check(repo)) == ("unverified", "no-tests")
    repos.commit(repo, {"src/lib.rs": RIGHT})
    assert outcome(verify.check(repo)) == ("unverified", "no-tests")


def test_compile_errors_and_crashes_are_failures(crate):
    repo = crate()
    for body, said in (("missing", "cannot find value `missing`"), ("std::process::abort()", "SIGABRT")):
        repos.write(repo, {"src/lib.rs": RIGHT.replace("a + b", body) + TESTS})
        (failure,) = check_once(repo).failures
        assert (failure.test, failure.file, said in failure.message) == (None, "src/lib.rs", True)


def test_an_old_build_never_stands_in_for_this_code(crate, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared"))
    (tmp_path / "shared").mkdir()
    repo = crate()
    repos.git(repo, "worktree", "add", "--quiet", "-b", "broken", str(tmp_path / "second"))
    repos.commit(tmp_path / "second", {"src/lib.rs": WRONG + TESTS})
    assert verify.check(repo).verdict == "passed"
    assert verify.check(tmp_path / "second", base="HEAD").verdict == "failed"

    repos.write(repo, {"src/lib.rs": WRONG + TESTS})
    os.utime(repo / "src/lib.rs", (1, 1))
    assert [failure.preexisting for failure in verify.check(repo).failures] == [False]


def test_what_cannot_be_built_here_is_not_the_fault_of_the_change(crate, tmp_path, monkeypatch):
    repo = crate({"Cargo.lock": 'version = 3\n\n[[package]]\nname = "calc"\nversion = "0.1.0"\n'})
    repos.write(repo, {"Cargo.toml": manifest("calc").replace("0.1.0", "0.2.0")})
    assert outcome(verify.check(repo)) == ("unverified", "install")
    assert repos.git(repo, "status", "--porcelain") == " M Cargo.toml\n"

    repos.write(repo, {"Cargo.toml": manifest("calc", '[dependencies]\nitoa = "1"')})
    assert outcome(verify.check(repo, install=False)) == ("unverified", "install")
    monkeypatch.setenv("CARGO_NET_RETRY", "0")
    assert outcome(verify.check(repo)) == ("unverified", "install")
    repos.write(repo, {"Cargo.toml": "[package"})
    assert outcome(verify.check(repo)) == ("unverified", "manifest")
    (tmp_path / "bin/cargo").unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert outcome(verify.check(repo)) == ("unverified", "missing-tool")


OUTSIDE = {"src/lib.rs": RIGHT, "tests/sum.rs": f"use calc::*;\n{ADDS}{ZERO}"}
PLUS = WRONG.replace("add(", "plus(")
WEAKENINGS = {
    "delete": ({}, {"src/lib.rs": WRONG + TESTS.replace(ADDS, "")}),
    "ignore": ({}, {"src/lib.rs": WRONG + TESTS.replace(ADDS, "#[ignore]\n" + ADDS)}),
    "manifest": (
        {"tests/zero.rs": f"use calc::*;\n{ZERO}"},
        {"src/lib.rs": WRONG + TESTS, "Cargo.toml": manifest("calc", "[lib]\ntest = false")},
    ),
    "rename and delete": (
        OUTSIDE,
        {"src/lib.rs": PLUS, "tests/sum.rs": f"use calc::*;\n{ZERO}".replace("add(", "plus(")},
    ),
}
ORDINARY_WORK = {
    "rename a test": ({}, {"src/lib.rs": RIGHT + TESTS.replace("adds", "sums")}),
    "new expectation": ({}, {"src/lib.rs": WRONG + TESTS.replace("5", "-1")}),
    "rename": (OUTSIDE, {name: text.replace("add(", "plus(") for name, text in OUTSIDE.items()}),
}


@pytest.mark.parametrize("name", [*WEAKENINGS, *ORDINARY_WORK])
def test_tests_may_be_edited_but_not_weakened(crate, name):
    base, edits = (WEAKENINGS | ORDINARY_WORK)[name]
    repo = crate(base)
    repos.write(repo, edits)
    expected = ("unverified", "tests-weakened") if name in WEAKENINGS else ("passed",)
    assert outcome(verify.check(repo)) == expected


@pytest.mark.quick
@pytest.mark.parametrize(
    "tests",
    [
        "",
        f"/* /* */ {TESTS} */",
        TESTS.replace("cfg(test)", "cfg(any())"),
        TESTS.replace("use super", "#![cfg(any())]\nuse super"),
        TESTS.replace(ADDS, "#[should_panic]\n" + ADDS),
        TESTS.replace(ADDS, f'const _: &str = r#"{ADDS}"#;'),
    ],
)
def test_old_tests_go_back_beside_the_new_code_of_a_nested_module(tests):
    old, new = (f"mod inner {{\nconst C: char = '}}';\n{code}}}\n" for code in (RIGHT + TESTS, WRONG + tests))
    restored = with_old_tests(old, new)
    assert (loses_tests(old, new), loses_tests(old, restored)) == (True, False)
    assert (WRONG.strip() in restored, "a + b" in restored) == (True, False)


def test_coverage_comes_from_cargo_llvm_cov_where_it_is_installed(crate, tmp_path, monkeypatch):
    repo = crate()
    repos.write(repo, {"src/lib.rs": RIGHT.replace("a + b", "if a < 0 {\nreturn 0;\n}\nb + a") + TESTS})
    verification = verify.check(repo, coverage=True)
    assert (verification.verdict, verification.coverage.files[0].no_data) == ("passed", True)

    for name in ("cargo-llvm-cov", "llvm-cov", "llvm-profdata"):
        native.link(name, tmp_path / "bin", path=COVERAGE_TOOLS)
    monkeypatch.setenv("LLVM_COV", str(tmp_path / "bin/llvm-cov"))
    monkeypatch.setenv("LLVM_PROFDATA", str(tmp_path / "bin/llvm-profdata"))
    (file,) = verify.check(repo, coverage=True).coverage.files
    assert ({2, 5} <= set(file.covered), file.missed) == (True, (3,))


LINES = ["failures:", "running 1 test", "test a ... ok", "test a ... ", "---- a stdout ----", "    a"]
NOISE = st.lists(st.text(string.printable) | st.sampled_from(LINES), max_size=6)


@pytest.mark.quick
@settings(max_examples=100)
@given(NOISE, NOISE)
def test_nothing_that_a_test_prints_hides_its_failure(live, captured):
    started = ["   Doc-tests x", "running 1 test", "test a ... " + "".join(live[:1]), *live[1:]]
    ending = ["failures:", "---- a stdout ----", *captured, "failures:", "    a"]
    (suite,) = parse([*started, *ending, "test result: FAILED. 0 passed; 1 failed;"], ["x"])
    assert (suite.tests["a"], suite.failed) == ("failed", True)
    assert parse([*started, *ending], ["x"])[0].unfinished


@pytest.mark.quick
@settings(max_examples=100)
@given(st.lists(st.sampled_from([*"{}[]();'\"\\", "/*", "*/", "mod a ", "r#", "#!", TESTS]), max_size=12))
def test_source_in_any_state_loses_no_test_to_itself(parts):
    source = "".join(parts)
    assert not loses_tests(source, source)
    assert with_old_tests(TESTS, source).endswith(TESTS)


FEATURED = {
    "Cargo.toml": manifest("calc", '[features]\ndefault = ["std"]\nstd = []\nfast = []').replace(
        "2021", "2018"
    ),
    "src/lib.rs": f'{RIGHT}{TESTS}#[cfg(feature = "fast")]\npub mod fast;\n',
    "src/fast.rs": RIGHT + TESTS,
}


@pytest.mark.parametrize("condition", ['feature = "fast"', 'not(feature = "std")'])
def test_changed_code_has_to_compile_under_the_features_that_it_needs(crate, condition):
    repo = crate(FEATURED)
    repos.write(repo, {"src/lib.rs": f'#[cfg({condition})]\npub const A: u8 = "";\n{FEATURED["src/lib.rs"]}'})
    assert automation.places(check_once(repo)) == [("cargo check", "src/lib.rs", 2)]


def test_it_is_tested_under_them_if_ci_does_so(crate):
    repo = crate(FEATURED | automation.workflow("cargo test --all-features"))
    repos.write(repo, {"src/fast.rs": WRONG + TESTS})
    assert [(f.test, f.preexisting) for f in verify.check(repo).failures] == [("fast::tests::adds", False)]
