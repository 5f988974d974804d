"""What the proof counts, what it refuses to, and what it leaves behind."""

import pytest

from longrein import verify
from longrein.verify._proof import prover, scope
from rig import jvm, more_changes, programs, repos
from rig.changes import Add
from rig.faces import background, processes_in, wait_until
from rig.proving import told
from rig.verification import outcome

pytestmark = pytest.mark.proof

CALC = repos.LIGHT_CALCULATOR
SWAPPED = {"calc.py": ("a + b", "b + a")}


def with_test(*lines, source=repos.RIGHT):
    body = "".join(f"        {line}\n" for line in lines)
    head = (
        "import os, subprocess, sys, unittest\n\n\nclass Calc(unittest.TestCase):\n    def test_it(self):\n"
    )
    return {"calc.py": source, "test_calc.py": head + body}


def test_a_fix_with_its_test(changed_repo):
    base = {**CALC, "calc.py": "def add(a, b):\n    return abs(a) + b\n"}
    test = Add("\n    def test_negative(self):\n        self.assertEqual(add(-2, 3), 1)\n")
    repo, events = changed_repo(base, {"calc.py": repos.RIGHT, "test_calc.py": test}), []
    before = repos.git(repo, "status", "--porcelain", "--ignored")

    proof = verify.check(repo, on_event=events.append).to_dict()["proof"]

    assert proof.pop("files")[0]["covered"] == [2]
    assert proof == {
        "grade": "checked",
        "lines": {"changed": 1, "ran": 1},
        "fail_without": ["test_calc.Add.test_negative"],
        "mutants": {"tried": 2, "caught": 2},
    }
    types = [event.type for event in events]
    assert set(types[types.index("proof.started") + 1 :]) == {"proof.progressed"}
    assert repos.git(repo, "status", "--porcelain", "--ignored") == before


def test_a_missing_name_on_the_old_code_proves_nothing(changed_repo):
    test = Add("\n    def test_twice(self):\n        self.assertEqual(__import__('calc').twice(2), 4)\n")
    change = {"calc.py": Add("\n\ndef twice(a):\n    return a * 2\n"), "test_calc.py": test}
    proof = verify.check(changed_repo(CALC, change)).proof
    assert (proof.grade, proof.fail_without) == ("checked", ())


@pytest.mark.parametrize(
    "start",
    [
        "[sys.executable, '-c', 'import calc; print(calc.add(2, 3))']",
        "[sys.executable, '-c', 'import calc; print(calc.add(2, 3))'], env={}",
        "[sys.executable, 'calc.py']",
    ],
)
def test_what_a_child_process_runs_counts(changed_repo, start):
    source = repos.RIGHT + "\n\nif __name__ == '__main__':\n    print(add(2, 3))\n"
    base = with_test(f"self.assertEqual(subprocess.check_output({start}), b'5\\n')", source=source)
    assert verify.check(changed_repo(base, SWAPPED)).proof.grade == "checked"


def test_a_test_that_tracing_upsets_passes_and_is_not_called_flaky(changed_repo):
    base = with_test("from calc import add", "self.assertEqual(add.__code__.co_names, ())")
    verification = verify.check(changed_repo(base, SWAPPED))
    assert (outcome(verification), verification.flaky, verification.proof.grade) == (
        ("passed",),
        (),
        "unknown",
    )


def test_a_mutant_that_hangs_is_caught(changed_repo):
    source = "def add(a, b):\n    while b:\n        a = a + 1\n        b = b - 1\n    return a\n"
    base = with_test("import calc", "self.assertEqual(calc.add(2, 3), 5)", source=source)
    proof = verify.check(changed_repo(base, {"calc.py": ("b = b - 1", "b -= 1")})).proof
    assert (proof.grade, proof.mutants) == ("checked", verify.MutantCounts(tried=2, caught=2))


def test_tests_that_load_the_users_tree_from_the_copy_show_no_gap(changed_repo, tmp_path):
    lines = (
        f"sys.path.insert(0, {str(tmp_path / 'project')!r})",
        "import calc",
        "self.assertEqual(calc.add(2, 3), 5)",
    )
    verification = verify.check(changed_repo(with_test(*lines), SWAPPED))
    assert (outcome(verification), verification.proof.grade) == (("passed",), "unknown")


def test_a_test_that_fails_in_any_copy_notices_nothing(changed_repo):
    base = with_test("import calc", "calc.add(2, 3)", "self.assertTrue(os.path.exists('.git'))")
    verification = verify.check(changed_repo(base, SWAPPED))
    assert (verification.proof.grade, verification.proof.mutants.caught) == ("unknown", 0)
    assert "test_it fails in a copy" in told(verification, "unmeasured")[0]


def test_lines_that_get_no_mutant_are_named(changed_repo, monkeypatch):
    monkeypatch.setattr(prover, "_MOST_LINES_STRUCK", 1)
    source = "def add(a, b):\n    a += 1\n    b -= 1\n    return a + b\n"
    verification = verify.check(changed_repo(CALC, {"calc.py": source}))
    assert verification.proof.grade == "checked"
    assert "No mutant was tried on calc.py:3." in told(verification, "untried")[0]


def test_what_time_cuts_short_is_unknown_and_under_strict_unverified(changed_repo):
    repo = changed_repo(CALC, SWAPPED)
    lenient, strict = (verify.check(repo, proof_timeout=0.001, strict=strict) for strict in (False, True))
    assert (outcome(lenient), outcome(strict)) == (("passed",), ("unverified", "unproven"))
    assert (lenient.proof.grade, lenient.proof.lines.ran) == ("unknown", 1)
    assert "before add(). Raise" in told(lenient, "unmeasured")[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"table.py": "# Generated by protoc. DO NOT EDIT!\nA = 1\n"}, "generated"),
        ({"table.py": "A = 1\n" * (scope.LARGEST_FILE // 5)}, "over 512 KB"),
        ({"table.py": "A = 1\n" * (scope.MOST_STATEMENTS + 1)}, "over 2,000 statements"),
        ({"table.py": "# coding: utf-7\nA +AD0- (1 +ACk-\n"}, "cannot read line"),
        ({"table.sh": "echo 1\n"}, "cannot read this language"),
    ],
)
def test_what_cannot_be_read_is_unknown_with_no_experiment(changed_repo, change, cause):
    events = []
    verification = verify.check(changed_repo(CALC, change), on_event=events.append)
    assert (verification.proof.grade, cause in told(verification, "unmeasured")[0]) == ("unknown", True)
    assert "proof.started" not in [event.type for event in events]


def test_a_change_with_no_executable_line_runs_nothing_more(changed_repo):
    events = []
    verification = verify.check(changed_repo(CALC, {"calc.py": Add("# Sums.\n")}), on_event=events.append)
    assert (outcome(verification), verification.proof) == (("passed",), None)
    assert [event.label for event in events if event.type != "check.completed"] == [
        "syntax check",
        "unittest",
    ]


def test_a_kill_in_the_middle_of_a_mutant_leaves_the_tree_as_it_was(changed_repo, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    stall = f"calc.add(2, 3) == 5 or (open({str(tmp_path / 'mutated')!r}, 'w'), __import__('time').sleep(60))"
    repo = changed_repo(with_test("import calc", stall), SWAPPED)
    before = {file: file.read_bytes() for file in repo.rglob("*") if file.is_file()}
    with background("verify", "-C", repo) as process:
        wait_until((tmp_path / "mutated").exists)
        process.kill()
    wait_until(lambda: not processes_in(tmp_path))
    assert {file: file.read_bytes() for file in repo.rglob("*") if file.is_file()} == before


@pytest.mark.timeout(240)
@pytest.mark.parametrize("base", [more_changes.MAVEN, more_changes.GRADLE], ids=["maven", "gradle"])
def test_the_jvm_needs_no_build_tool_for_a_constant_that_its_users_hold(changed_repo, tmp_path, base):
    fee = "lib/src/main/java/p/Fee.java"
    base = (
        base | jvm.calculator("a + b + Fee.CENTS") | jvm.source("lib", "Fee", "static final int CENTS = 1;")
    )
    repo = changed_repo(base, {fee: ("= 1", "= 0")})

    def take_the_tools_away(event):
        for name in ("mvn", "gradle") if event.type == "proof.started" else ():
            programs.put_first(tmp_path, name, "exit 1")
            (tmp_path / "bin" / name).unlink(missing_ok=True)
            (tmp_path / "bin" / name).symlink_to(tmp_path / "first" / name)

    proof = verify.check(repo, on_event=take_the_tools_away, proof_timeout=120).proof
    assert (proof.grade, proof.mutants.caught) == ("checked", 1)
