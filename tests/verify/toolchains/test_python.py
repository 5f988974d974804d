"""Python projects, with the real pytest and unittest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from longrein import verify
from rig import javascript, repos
from rig.faces import cli, processes_in
from rig.repos import RIGHT, TESTS, WRONG
from rig.verification import check_once, codes

UNITTEST = """\
import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_add(self):
        for number in (1, 2):
            with self.subTest(number):
                self.assertEqual(add(1, number), 1 + number)

    def test_zero(self):
        self.assertEqual(add(2, 0), 2)

    @unittest.skip("later")
    def test_later(self):
        pass
"""


def test_a_failure_names_its_test_file_and_message(repo):
    repos.write(repo, {"calc.py": WRONG})

    done = cli("verify", "--json", cwd=repo)

    (failure,), (module,) = done.json["failures"], done.json["modules"]
    assert (done.exit_code, failure["test"], failure["file"]) == (1, "test_calc.py::test_add", "test_calc.py")
    assert (failure["module"], failure["preexisting"]) == (module["id"], False)
    assert "assert -1 == 5" in failure["message"]
    assert (module["path"], module["because"], module["evidence"]) == (".", "calc.py changed", "tests")


def test_unittest_needs_no_pytest_and_no_init_file(make_repo, tmp_path, monkeypatch):
    repo = make_repo({"calc.py": RIGHT, "tests/a/test_calc.py": UNITTEST, "tests/b/test_calc.py": UNITTEST})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert verify.check(repo).verdict == "passed"

    repos.write(repo, {"calc.py": WRONG})
    verification = verify.check(repo)

    assert verification.modules[0].tests == verify.TestCounts(passed=2, failed=2, skipped=2)
    assert [failure.file for failure in verification.failures] == [
        "tests/a/test_calc.py",
        "tests/b/test_calc.py",
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"test_calc.py": None},
        {"test_calc.py": "import pytest\n"},
        {"test_calc.py": "import pytest\npytestmark = pytest.mark.skip\n" + TESTS},
        {"test_calc.py": TESTS + "\ndef test_exit():\n    import os; os._exit(0)\n"},
        {"test_calc.py": TESTS + "\ndef test_exit():\n    import pytest; pytest.exit('', returncode=0)\n"},
        {"test_calc.py": "import os\nos._exit(0)\n"},
        {"pytest.ini": "[pytest]\naddopts = --collect-only\n"},
    ],
)
def test_exit_code_zero_without_tests_is_no_pass(repo, files):
    repos.commit(repo, files)
    done = cli("verify", "--json", cwd=repo)
    assert (done.exit_code, [reason["code"] for reason in done.json["reasons"]]) == (3, ["no-tests"])


@pytest.mark.parametrize(
    "files",
    [
        {"unimported.py": "def broken(:\n"},
        {"calc.py": None},
        {"conftest.py": "import nowhere\n"},
        {"calc.py": WRONG, "conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
    ],
)
def test_other_ways_to_fail(repo, files):
    repos.write(repo, files)
    assert check_once(repo).verdict == "failed"


def test_stale_bytecode_does_not_stand_in_for_the_source(repo):
    subprocess.run(["python3", "-c", "import calc"], cwd=repo, check=True)
    compiled, before = next(repo.glob("__pycache__/*")), (repo / "calc.py").stat().st_mtime_ns
    repos.write(repo, {"calc.py": WRONG})
    os.utime(compiled, ns=(before, before))
    os.utime(repo / "calc.py", ns=(before, before + 1))
    assert verify.check(repo, all=True).verdict == "failed"


def test_checks_get_the_users_environment_less_the_secrets(repo, monkeypatch):
    for name in ("DATABASE_URL", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "LONGREIN_TELEGRAM_TOKEN"):
        monkeypatch.setenv(name, "marker")
    seen = "[name for name, value in os.environ.items() if value == 'marker']"
    test = f"import os\ndef test_env():\n    assert {seen} == ['DATABASE_URL']"
    repos.write(repo, {"test_env.py": test})
    assert verify.check(repo).verdict == "passed"


def test_longreins_own_environment_is_never_used_even_when_active(repo, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    repos.write(repo, {"test_ours.py": "import longrein\n"})
    assert "No module named 'longrein'" in check_once(repo).failures[0].message


def test_the_projects_venv_is_used_and_left_alone(repo, make_venv):
    packages = make_venv(repo / ".venv")
    assert codes(verify.check(repo)) == ["missing-tool"]

    repos.write(packages, {"only_here.py": "", "half_removed-1.dist-info/RECORD": ""})
    repos.commit(repo, {".gitignore": ".venv", "test_calc.py": "import only_here\n" + UNITTEST})
    assert verify.check(repo).verdict == "passed"


@pytest.mark.parametrize(("folder", "verdict"), [("src", "failed"), ("lib", "unverified")])
def test_an_installed_copy_cannot_vouch_for_the_tree(make_repo, make_venv, folder, verdict):
    repo = make_repo({f"{folder}/calc/__init__.py": RIGHT, "tests/test_calc.py": UNITTEST})
    repos.write(make_venv(repo / ".venv"), {"calc/__init__.py": RIGHT})
    repos.write(repo, {f"{folder}/calc/__init__.py": WRONG})
    assert check_once(repo).verdict == verdict


def test_without_an_environment_one_is_installed_outside_the_tree_once(make_repo, publish):
    publish(1, "")
    requirements = "# Saved on Windows\r\nhelper>=1\r\n".encode("utf-16")
    repo = make_repo(
        {"calc.py": RIGHT, "test_calc.py": "import helper\n" + UNITTEST, "requirements.txt": requirements}
    )
    assert codes(verify.check(repo, install=False)) == ["install"]

    first, second = verify.check(repo), verify.check(repo)

    assert (first.verdict, second.verdict) == ("passed", "passed")
    assert [command.kind for command in second.commands] == ["test"]
    assert repos.git(repo, "status", "--porcelain", "--ignored") == ""
    repos.write(repo, {"requirements.txt": "no-such-package\n"})
    broken = verify.check(repo)
    assert (codes(broken), broken.commands[-1].infrastructure) == (["install"], True)


def test_a_hanging_suite_times_out_and_leaves_no_daemon(repo):
    daemon = "subprocess.run('env -i setsid sleep 987 &', shell=True)"
    repos.write(
        repo,
        {"test_hang.py": f"import subprocess, time\ndef test_hang():\n    {daemon}\n    time.sleep(987)"},
    )
    assert (codes(verify.check(repo, check_timeout=4)), processes_in(repo)) == (["timeout"], [])


def test_a_flood_of_output_is_cut(make_repo):
    flood = "import sys\nfor _ in range(500): sys.stdout.write('x' * 99_999 + '\\n')\n"
    verification = verify.check(make_repo({"calc.py": RIGHT, "test_calc.py": flood + UNITTEST}))
    assert verification.verdict == "passed"
    assert len(verification.commands[-1].output) < 40_000


def test_build_only_compiles_and_is_unverified(repo):
    verification = verify.check(repo, build_only=True)
    assert (codes(verification), [command.kind for command in verification.commands]) == (
        ["build-only"],
        ["build"],
    )


def test_a_broken_manifest_is_named(repo):
    repos.write(repo, {"pyproject.toml": "[project\n"})
    assert "pyproject.toml is not valid TOML" in verify.check(repo).reasons[0].message


PASSING = "import unittest\nclass Fine(unittest.TestCase):\n    def test_fine(self):\n        pass\n"


@pytest.mark.parametrize("other", [PASSING, "def test_fine():\n    pass\n"], ids=["unittest", "pytest"])
@pytest.mark.parametrize("name", ["tests/data/test_load.py", "testcalc.py", "tests.py", "tests/__init__.py"])
def test_a_failing_test_is_found_wherever_unittest_would_find_it(make_repo, name, other):
    repo = make_repo({"calc.py": WRONG, name: UNITTEST, "test_fine.py": other})
    assert check_once(repo).failures[0].file == name


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"back/requirements.txt": "pytest", "back/tests/requirements.txt": ""}, "back"),
        ({"back/pytest.ini": ""}, "back"),
        ({"back/pyproject.toml": "[project]", "pytest.ini": "[pytest]\ntestpaths = back"}, "."),
        ({"back/pyproject.toml": "[project]", "pytest.ini": "[pytest]\ntestpaths = tests"}, "back"),
    ],
)
def test_a_project_in_a_folder_is_started_where_its_owner_would(make_repo, files, start):
    test = TESTS + "\ndef test_here():\n    open('here')\n"
    repo = make_repo({"back/calc.py": RIGHT, "back/tests/test_calc.py": test, f"{start}/here": "", **files})
    verification = verify.check(repo)
    assert (verification.verdict, [module.path for module in verification.modules]) == ("passed", ["back"])


def test_a_package_that_is_not_installed_knows_its_version(make_repo):
    source = "from importlib.metadata import version\nassert version('my-calc') == '3'\n" + RIGHT
    manifest = '[build-system]\n[project]\nname = "my.calc"\nversion = "3"\n'
    repo = make_repo({"pyproject.toml": manifest, "src/calc/__init__.py": source, "test_calc.py": TESTS})
    assert verify.check(repo).verdict == "passed"


ROWS = """\
import pytest
from calc import add
@pytest.mark.parametrize("b, total", [(3, 5), (0, 2)])
def test_row(b, total):
    assert add(2, b) == total
"""
UPDATED = ROWS.replace("(3, 5)", "(3, -1)")
FIXTURE = "import os, pytest\n@pytest.fixture{}\ndef here():\n    return os.getcwd()\n"
SKIPPED_ROW = "pytest.param(3, 5, marks=pytest.mark.skip), (0, 2)"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"test_calc.py": UPDATED, "conftest.py": FIXTURE.format("")}, []),
        ({"test_calc.py": UPDATED, "conftest.py": FIXTURE.format("(autouse=True)")}, ["tests-weakened"]),
        ({"test_calc.py": ROWS.replace("(3, 5), ", "") + "def test_other(): pass"}, ["tests-weakened"]),
        ({"test_calc.py": ROWS.replace("(3, 5)", SKIPPED_ROW)}, ["tests-weakened"]),
    ],
)
def test_a_row_may_be_updated_but_not_dropped(make_repo, edits, expected):
    repo = make_repo({"calc.py": RIGHT, "test_calc.py": ROWS})
    repos.write(repo, {"calc.py": WRONG, **edits})
    assert codes(verification := verify.check(repo)) == expected
    assert not verification.failures


@pytest.mark.parametrize(("rows", "verdict"), [("[3, -1], [0, 2]", "passed"), ("[0, 2]", "unverified")])
def test_so_may_a_row_in_javascript(make_repo, need, rows, verdict):
    need("node", "npm", "jest")
    table = "test.each([{}])('2 and %i is %i', (b, c) => expect(require('./calc')(2, b)).toBe(c));\n"
    files = {"calc.js": "module.exports = (a, b) => a + b", "calc.test.js": table.format("[3, 5], [0, 2]")}
    repo = make_repo({"package.json": {"scripts": {"test": "jest"}, **javascript.NO_BABEL}, **files})
    edited = table.format(rows) + "test('other', () => {})"
    repos.write(repo, {"calc.js": "module.exports = (a, b) => a - b", "calc.test.js": edited})
    assert verify.check(repo).verdict == verdict


@pytest.mark.parametrize(("example", "verdict"), [(">>> add(2, 3)\n    -1", "passed"), ("", "unverified")])
def test_a_doctest_may_be_updated_but_not_deleted(make_repo, example, verdict):
    source = 'def add(a, b):\n    """\n    {}\n    """\n    return a {} b\n'
    files = {"pytest.ini": "[pytest]\naddopts = --doctest-modules", "test_fine.py": PASSING}
    repo = make_repo({"calc.py": source.format(">>> add(2, 3)\n    5", "+"), **files})
    repos.write(repo, {"calc.py": source.format(example, "-")})
    assert verify.check(repo).verdict == verdict


def test_a_script_with_a_test_like_name_is_not_run(make_repo):
    scripts = dict.fromkeys(("scripts/load_test.py", "scripts/test_deploy.py"), "raise SystemExit('ran')")
    assert verify.check(make_repo({"test_fine.py": PASSING, **scripts})).verdict == "passed"
