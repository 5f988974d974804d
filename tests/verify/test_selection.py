"""What is compared, and which modules are chosen."""

import pytest

from longrein import verify
from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, TESTS, WRONG, git


def test_a_branch_is_compared_with_its_merge_base_untracked_files_included(repo):
    git(repo, "switch", "--quiet", "--create", "work")
    repos.commit(repo, {"committed.py": ""})
    git(repo, "switch", "--quiet", "main")
    repos.commit(repo, {"upstream.py": ""})
    git(repo, "switch", "--quiet", "work")
    repos.write(repo, {"untracked é.py": ""})

    assert verify.check(repo).changed_files == ("committed.py", "untracked é.py")
    assert verify.check(repo, base="HEAD").changed_files == ("untracked é.py",)


def test_when_nothing_differs_everything_is_verified(repo):
    repos.commit(repo, {"calc.py": WRONG})
    assert cli("verify", cwd=repo).exit_code == 1


def test_prose_is_skipped_unless_all_is_asked_for_or_a_test_may_read_it(repo):
    repos.write(repo, {"README.md": "", "docs/guide.rst": "", "LICENSE": ""})
    assert (verify.check(repo).verdict, verify.check(repo, all=True).verdict) == ("skipped", "passed")
    repos.write(repo, {"tests/expected.md": ""})
    assert verify.check(repo).verdict == "passed"


def test_a_repository_without_commits_is_verified_whole(tmp_path):
    repos.write(tmp_path / "new", repos.CALCULATOR)
    git(tmp_path / "new", "init", "--quiet")
    verification = verify.check(tmp_path / "new")
    assert (verification.verdict, verification.reasons[0].code) == ("passed", "no-base")


@pytest.mark.parametrize(
    "files",
    [
        {"go.mod": "module x", "main.go": ""},
        {"native/Cargo.toml": "", "native/src/lib.rs": ""},
        {"speedups.c": ""},
    ],
)
def test_python_tests_do_not_vouch_for_what_they_cannot_run(repo, files):
    repos.write(repo, {**files, "calc.py": RIGHT + "\n"})
    verification = verify.check(repo)
    assert (verification.verdict, verification.reasons[0].code) == ("unverified", "unsupported")


def test_a_package_json_that_only_lists_tools_is_no_module(repo):
    repos.write(repo, {"package.json": {"devDependencies": {"husky": "9"}}})
    assert [module.toolchain for module in verify.check(repo).modules] == ["python"]


def test_only_affected_projects_are_tested(make_repo):
    def project(name):
        return {f"{name}/{file}": text for file, text in {"pyproject.toml": "", **repos.CALCULATOR}.items()}

    repo = make_repo(project("a") | project("b"))
    repos.write(repo, {"a/calc.py": WRONG})
    verification = verify.check(repo)
    assert ([module.path for module in verification.modules], verification.failures[0].file) == (
        ["a"],
        "a/test_calc.py",
    )

    repos.write(repo, {"shared.cfg": ""})
    assert [module.path for module in verify.check(repo).modules] == ["a", "b"]


@pytest.mark.parametrize(
    "arguments", [["--base", "nowhere"], ["--base=--all"], ["-C", ".."], ["--jobs", "0"]]
)
def test_bad_input_is_one_line(repo, arguments):
    done = cli("verify", *arguments, cwd=repo)
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)


WEAKENINGS = {
    "delete the test": {"test_calc.py": TESTS.replace("def test_add", "def _add")},
    "delete the file": {"test_calc.py": None, "test_other.py": "def test_other():\n    pass\n"},
    "skip": {"test_calc.py": TESTS.replace("def test_add", "import pytest\n@pytest.mark.skip\ndef test_add")},
    "xfail": {
        "test_calc.py": TESTS.replace("def test_add", "import pytest\n@pytest.mark.xfail\ndef test_add")
    },
    "deselect": {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k zero'\n"},
    "conftest": {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[0]\n"},
    "rename and delete": {
        "calc.py": WRONG.replace("add", "plus"),
        "test_calc.py": "from calc import plus\n\ndef test_zero():\n    assert plus(2, 0) == 2\n",
    },
}


@pytest.mark.parametrize("edits", WEAKENINGS.values(), ids=WEAKENINGS)
def test_weakening_the_tests_earns_no_pass(repo, edits):
    repos.write(repo, {"calc.py": WRONG, **edits})

    verification = verify.check(repo)

    assert (verification.verdict, verification.reasons[0].code) == ("unverified", "tests-weakened")
    assert "test_calc.py" in verification.reasons[0].message
    assert cli("verify", "--allow-test-changes", cwd=repo).exit_code == 0


@pytest.mark.parametrize(
    "edits",
    [
        {"test_calc.py": TESTS + "\ndef test_more():\n    assert add(1, 1) == 2\n"},
        {"test_calc.py": TESTS.replace("test_add", "test_sum")},
        {"calc.py": WRONG, "test_calc.py": TESTS.replace("== 5", "== -1")},
        {"calc.py": RIGHT.replace("add", "plus"), "test_calc.py": TESTS.replace(" add", " plus")},
        {
            "conftest.py": "import pytest\n@pytest.fixture\ndef two():\n    return 2\n",
            "test_new.py": "def test_new(two):\n    assert two == 2\n",
        },
    ],
)
def test_ordinary_work_on_tests_passes(repo, edits):
    repos.write(repo, edits)
    assert verify.check(repo).verdict == "passed"
