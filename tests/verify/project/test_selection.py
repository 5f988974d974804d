"""What is compared, and which modules are chosen."""

import subprocess

import pytest

from longrein import verify
from rig import fake_toolchain as fake
from rig import repos
from rig.faces import LONGREIN, cli
from rig.repos import RIGHT, TESTS, WRONG, git
from rig.verification import check_once, codes, outcome


def test_a_branch_is_compared_with_its_merge_base_untracked_files_included(fake_repo):
    git(repo := fake_repo(fake.CALCULATOR), "switch", "--quiet", "--create", "work")
    repos.commit(repo, {"committed.fake": ""})
    git(repo, "switch", "--quiet", "main")
    repos.commit(repo, {"upstream.fake": ""})
    git(repo, "switch", "--quiet", "work")
    repos.write(repo, {"untracked é.fake": ""})

    assert verify.check(repo).changed_files == ("committed.fake", "untracked é.fake")
    assert verify.check(repo, base="HEAD").changed_files == ("untracked é.fake",)


def test_when_nothing_differs_everything_is_verified(fake_repo):
    assert verify.check(fake_repo(fake.CALCULATOR | {"calc.fake": WRONG})).verdict == "failed"


def test_prose_is_skipped_unless_all_is_asked_for_or_a_test_may_read_it(fake_repo):
    repo = fake_repo(fake.CALCULATOR, {"README.md": "", "docs/guide.rst": "", "LICENSE": ""})
    assert (verify.check(repo).verdict, verify.check(repo, all=True).verdict) == ("skipped", "passed")
    repos.write(repo, {"tests/expected.md": ""})
    assert verify.check(repo).verdict == "passed"


@pytest.mark.parametrize("output", ["--markdown > summary.md", "--junit NOTICE 2> errors.md | tee log.md"])
def test_the_runs_own_output_is_no_change(make_repo, output):
    def exit_code():
        command = ["bash", "-o", "pipefail", "-c", f'"$0" verify {output}', LONGREIN]
        return subprocess.run(command, cwd=repo, capture_output=True).returncode

    repo = make_repo({"longrein.toml": '[[checks]]\ncommand = "false"\nkind = "test"'})
    assert exit_code() == 1
    repos.write(repo, {"docs/new.md": "Words."})
    assert exit_code() == 0


def test_a_repository_without_commits_is_verified_whole(tmp_path, monkeypatch):
    fake.install(monkeypatch)
    repos.write(tmp_path / "new", fake.CALCULATOR)
    git(tmp_path / "new", "init", "--quiet")
    assert outcome(verify.check(tmp_path / "new")) == ("passed", "no-base")


@pytest.mark.parametrize(
    "files", [{"mix.exs": "", "main.ex": ""}, {"native/Package.swift": "", "native/Sources/lib.swift": ""}]
)
def test_no_test_vouches_for_another_build_tools_project(fake_repo, files):
    repo = fake_repo(fake.CALCULATOR, {**files, "calc.fake": RIGHT + "\n"})
    assert outcome(verify.check(repo)) == ("unverified", "unsupported")


def test_python_tests_do_not_vouch_for_c(repo):
    repos.write(repo, {"speedups.c": "", "calc.py": RIGHT + "\n"})
    assert outcome(verify.check(repo)) == ("unverified", "unsupported")


def test_a_package_json_that_only_lists_tools_is_no_module(repo):
    repos.write(repo, {"package.json": {"devDependencies": {"husky": "9"}}})
    assert [module.toolchain for module in verify.check(repo).modules] == ["python"]


def test_only_affected_projects_are_tested(make_repo):
    def project(name):
        return {
            f"{name}/{file}": text
            for file, text in {"pyproject.toml": "[project]", **repos.CALCULATOR}.items()
        }

    repo = make_repo(project("a") | project("b"))
    repos.write(repo, {"a/calc.py": WRONG})
    verification = check_once(repo)
    assert ([module.path for module in verification.modules], verification.failures[0].file) == (
        ["a"],
        "a/test_calc.py",
    )


def test_a_root_module_does_not_keep_shared_files_to_itself(make_repo, need):
    need("node", "npm")
    web = {
        "web/package.json": {"scripts": {"test": "node --test"}},
        "web/a.test.js": 'require("node:test")("loads", () => require(process.cwd() + "/.." + "/api.json"));',
        "plain/package.json": {"scripts": {"build": "true"}},
    }
    repo = make_repo({"pyproject.toml": "[project]", **repos.CALCULATOR, **web, "api.json": "1"})
    repos.write(repo, {"api.json": "2"})
    assert check_once(repo).verdict == "passed"
    repos.write(repo, {"api.json": "{"})
    assert [failure.test for failure in check_once(repo).failures] == ["loads"]


def test_a_nested_python_project_needs_a_test_of_its_own(repo):
    repos.commit(repo, {"examples/demo/pyproject.toml": "[project]"})
    repos.write(repo, {"examples/demo/demo.py": ""})
    assert outcome(verify.check(repo)) == ("unverified", "unsupported")
    repos.write(repo, {"examples/demo/test_demo.py": "def test_demo(): pass"})
    assert outcome(verify.check(repo)) == ("passed",)


@pytest.mark.parametrize(
    "arguments", [["--base", "nowhere"], ["--base=--all"], ["-C", ".."], ["--jobs", "0"]]
)
def test_bad_input_is_one_line(repo, arguments):
    done = cli("verify", *arguments, cwd=repo)
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)


WEAKENINGS = {
    "delete the file": {"test_calc.py": None, "test_other.py": "def test_other():\n    pass\n"},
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


def test_a_flag_accepts_weakened_tests(repo):
    repos.write(repo, {"calc.py": WRONG, **WEAKENINGS["deselect"]})
    assert cli("verify", "--allow-test-changes", cwd=repo).exit_code == 0


@pytest.mark.parametrize(
    "edits",
    [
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


@pytest.mark.parametrize(
    "manifest",
    [
        {"inner/pyproject.toml": "[tool.ruff]"},
        {"inner/pyproject.toml": "[project]"},
        {"inner/setup.py": "print()"},
    ],
)
def test_a_nested_manifest_hides_no_test(make_repo, manifest):
    own = "import sys; sys.path.append('..')\n" + TESTS
    files = {
        "pyproject.toml": "",
        "calc.py": RIGHT,
        "test_fine.py": "def test_fine(): pass",
        "inner/test_calc.py": own,
    }
    repo = make_repo(files | manifest)
    repos.write(repo, {"calc.py": WRONG})
    assert [failure.file for failure in check_once(repo).failures] == ["inner/test_calc.py"]


def test_javascript_tests_do_not_vouch_for_python(make_repo, need):
    need("node", "npm")
    repo = make_repo({"package.json": {"scripts": {"test": "node -e 0"}}, "server/app.py": ""})
    assert check_once(repo).verdict == "passed"
    repos.write(repo, {"server/app.py": "x = 1"})
    assert check_once(repo).verdict == "unverified"
    repos.write(repo, {"server/app.py": "def ("})
    assert check_once(repo).verdict == "failed"


TABLE = """\
import pytest
from calc import add
@pytest.mark.parametrize("row", [[2, 3, 5], [2, 0, 2]])
def test_row(row):
    assert add(*row[:2]) == row[2]
"""


@pytest.mark.parametrize(
    ("base", "edits"),
    [
        ({"test_calc.py": TABLE}, {"test_calc.py": TABLE.replace("[2, 3, 5], ", "")}),
        (
            {"pytest.ini": "[pytest]\npython_files = check_*.py", "check_calc.py": TESTS},
            {"check_calc.py": TESTS.replace("def test_add", "def _add")},
        ),
        ({}, {**WEAKENINGS["conftest"], ".gitignore": "conftest.py"}),
        (
            {},
            {
                "calc.py": WRONG.replace("add", "plus"),
                "test_calc.py": "# def test_add():\n" + WEAKENINGS["rename and delete"]["test_calc.py"],
            },
        ),
    ],
    ids=["row of a table", "unusual name", "ignored conftest", "commented out"],
)
def test_quieter_weakenings_earn_no_pass(repo, base, edits):
    repos.commit(repo, base)
    repos.write(repo, {"calc.py": WRONG, **edits})
    assert codes(verify.check(repo)) == ["tests-weakened"]


def test_all_asks_for_tests_in_each_build_and_of_each_changed_module(make_repo):
    def member(name, files):
        return {f"{name}/{path}": text for path, text in {"pyproject.toml": "[project]", **files}.items()}

    files = member("tested", repos.CALCULATOR) | member("tool", {"tool.py": ""})
    assert verify.check(make_repo(files, "apart")).verdict == "unverified"
    repo = make_repo({"pyproject.toml": "[tool.uv.workspace]", **files})
    assert verify.check(repo).verdict == "passed"
    repos.write(repo, {"tool/tool.py": "x = 1"})
    assert verify.check(repo, all=True).verdict == "unverified"
