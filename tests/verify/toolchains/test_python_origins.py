"""Django, subprocesses, and environments that lead to other code than the tree's."""

import pytest

from longrein import verify
from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, WRONG
from rig.verification import check_once, outcome

ADDS = "import calc; assert calc.add(2, 3) == 5"
DJANGO = {
    "manage.py": """\
import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
""",
    "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}",
}
DJANGO_PACKAGES = ("django", "asgiref", "sqlparse", "coverage")
DJANGO_TESTS = """\
import unittest, django.test
from calc import add

class AddTest(django.test.TestCase):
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
# As setuptools installs a package whose folder cannot simply be put on the path.
FINDER = """\
import sys, importlib.machinery
class Finder:
    def find_spec(name, path, target=None):
        return importlib.machinery.PathFinder.find_spec(name, [{folder!r}]) if name == "calc" else None
sys.meta_path.append(Finder)
"""


def suite(statement):
    test = f"    def test(self):\n        {statement}\n"
    return f"import subprocess, sys, unittest\nclass T(unittest.TestCase):\n{test}"


def child(*options, env=None):
    return suite(f"subprocess.run([sys.executable, *{options}, '-c', {ADDS!r}], env={env}, check=True)")


@pytest.fixture
def worktree(make_repo, make_venv, monkeypatch):
    """Makes a worktree with broken code, while the active environment leads to the main checkout's."""

    def create(files, *, folder="lib", finder=False):
        manifest = {"pyproject.toml": '[project]\nname = "calc"', ".gitignore": ".wt"}
        repo = make_repo({**manifest, f"{folder}/calc/__init__.py": RIGHT, **files})
        installed = {"calc.pth": str(repo / folder)}
        if finder:
            installed = {
                "calc.pth": "import calc_finder",
                "calc_finder.py": FINDER.format(folder=str(repo / folder)),
                "calc-1.dist-info/METADATA": "Name: calc\nVersion: 1\n",
                "calc-1.dist-info/direct_url.json": {"url": repo.as_uri(), "dir_info": {"editable": True}},
            }
        repos.write(make_venv(repo / ".venv", *DJANGO_PACKAGES), installed)
        monkeypatch.setenv("VIRTUAL_ENV", str(repo / ".venv"))
        repos.git(repo, "worktree", "add", "--quiet", "--detach", ".wt")
        repos.write(repo / ".wt", {f"{folder}/calc/__init__.py": WRONG})
        return repo / ".wt"

    return create


RUNNERS = {
    "unittest": {"test_it.py": suite(ADDS)},
    "django": {**DJANGO, "test_it.py": suite(ADDS)},
    "subprocess": {"test_it.py": child()},
}


@pytest.mark.parametrize(("folder", "runner"), [("src", "unittest"), *(("lib", name) for name in RUNNERS)])
def test_a_worktree_is_tested_on_its_own_code_not_the_main_checkouts(worktree, folder, runner):
    tree = worktree(RUNNERS[runner], folder=folder)
    assert check_once(tree).verdict == "failed"
    repos.write(tree, {f"{folder}/calc/__init__.py": RIGHT + "\n"})
    assert outcome(check_once(tree)) == ("passed",)


@pytest.mark.parametrize("runner", RUNNERS)
def test_code_that_still_comes_from_the_main_checkout_earns_no_pass(worktree, runner):
    verification = verify.check(worktree(RUNNERS[runner], finder=True))
    assert outcome(verification) == ("unverified", "install")
    assert "project/lib/calc/__init__.py" in verification.reasons[0].message


@pytest.mark.parametrize("test", [child(env={}), child("-I")], ids=["own variables", "isolated"])
def test_a_python_that_cannot_be_watched_earns_no_pass(worktree, test):
    verification = verify.check(worktree({"test_it.py": test}))
    assert outcome(verification) == ("unverified", "install")
    assert "without PYTHONPATH" in verification.reasons[0].message


def test_watching_spares_other_programs_and_the_projects_sitecustomize(worktree):
    test = suite("subprocess.run(['/bin/echo'], env={}); assert sys.customized")
    tree = worktree({"test_it.py": test, "sitecustomize.py": "import sys; sys.customized = True"})
    assert outcome(verify.check(tree)) == ("passed",)


@pytest.mark.parametrize("runner", ["django", "subprocess"])
def test_an_installed_copy_vouches_for_nothing_whoever_loads_it(make_repo, make_venv, runner):
    repo = make_repo({"lib/calc/__init__.py": RIGHT, **RUNNERS[runner]})
    repos.write(make_venv(repo / ".venv", *DJANGO_PACKAGES), {"calc/__init__.py": RIGHT})
    repos.write(repo, {"lib/calc/__init__.py": WRONG})
    assert outcome(verify.check(repo)) == ("unverified", "install")


@pytest.mark.parametrize(("finder", "preexisting"), [(False, False), (True, None)])
def test_the_base_never_fails_for_the_changes_code(worktree, finder, preexisting):
    repo = worktree(RUNNERS["unittest"], finder=finder).parent
    repos.write(repo, {"lib/calc/__init__.py": WRONG})
    done = cli("verify", "--json", "--allow-preexisting", cwd=repo)
    assert (done.exit_code, [failure["preexisting"] for failure in done.json["failures"]]) == (
        1,
        [preexisting],
    )


def test_django_is_tested_through_manage_py(make_repo, make_venv):
    repo = make_repo({**DJANGO, "calc.py": RIGHT, "tests.py": DJANGO_TESTS})
    make_venv(repo / ".venv", *DJANGO_PACKAGES)
    repos.write(repo, {"calc.py": RIGHT.replace("a + b", "b + a")})
    verification = verify.check(repo, coverage=True)
    assert verification.modules[0].tests == verify.TestCounts(passed=2, skipped=1)
    assert verification.coverage.files[0].covered == (2,)

    repos.write(repo, {"calc.py": WRONG})
    failure = verify.check(repo).failures[0]
    assert (failure.test.startswith("tests.AddTest"), "0 != 2" in failure.message) == (True, True)
    repos.write(repo, {"tests.py": DJANGO_TESTS.replace("1 + number", "1 - number")})
    assert outcome(verify.check(repo)) == ("passed",)


def test_a_django_runner_that_reports_in_its_own_way_is_judged_by_its_totals(make_repo, make_venv):
    runner = """\
import unittest, django.test.runner
class Own(django.test.runner.DiscoverRunner):
    def get_resultclass(self):
        return unittest.TextTestResult
"""
    files = {"own.py": runner, "settings.py": DJANGO["settings.py"] + "\nTEST_RUNNER = 'own.Own'"}
    repo = make_repo({**DJANGO, **files, "calc.py": RIGHT, "tests.py": DJANGO_TESTS})
    make_venv(repo / ".venv", *DJANGO_PACKAGES)
    assert verify.check(repo).modules[0].tests == verify.TestCounts(passed=2, skipped=1)
    repos.write(repo, {"calc.py": WRONG})
    assert check_once(repo).failures[0].test.startswith("tests.AddTest")
