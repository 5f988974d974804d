"""Tests are started as the project's own automation starts them."""

import tomllib

import pytest

from longrein import verify
from longrein.verify._project.project_file import parse_project_file
from rig import repos
from rig.automation import workflow
from rig.repos import CALCULATOR, RIGHT, UNITTESTS, WRONG
from rig.verification import check_once

DOCUMENTED = 'def add(a, b):\n    """\n    >>> add(1, 1)\n    {}\n    """\n    return a + b\n'


def failed(verification):
    return [failure.test for failure in verification.failures]


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": "[testenv]\ncommands = pytest --doctest-modules calc.py test_calc.py {posargs}"},
        {"Makefile": "test:\n\tpytest\n\tpython -m pytest --doctest-modules calc.py"},
        workflow("coverage run -m pytest --cov calc -n auto --doctest-modules"),
    ],
)
def test_a_broken_doctest_fails_where_the_project_runs_doctests(make_repo, files):
    repo = make_repo({**CALCULATOR, "calc.py": DOCUMENTED.format(2), **files})
    repos.write(repo, {"calc.py": DOCUMENTED.format(3), **dict.fromkeys(files.keys() - {"tox.ini"}, "")})
    verification = check_once(repo)
    assert (failed(verification), verification.modules[0].tests.passed) == (["calc.py::calc.add"], 2)


RUNTESTS = """\
import os, sys, unittest
os.environ["FLAVOUR"] = "plain"
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.discover("."))
sys.exit(not result.wasSuccessful())
"""


@pytest.mark.parametrize(
    "files",
    [
        {"runtests.py": RUNTESTS},
        {"runtests.py": "import os, pytest\nos.environ['FLAVOUR'] = 'plain'\nexit(pytest.main([]))"},
        {"tox.ini": "[testenv]\nsetenv = FLAVOUR=plain\ncommands = python -m unittest"},
        {**workflow("scripts/test.sh"), "scripts/test.sh": "#!/bin/sh\nexport FLAVOUR=plain\npytest"},
    ],
)
def test_a_variable_that_it_sets_is_set(make_repo, files):
    repo = make_repo(
        {"calc.py": RIGHT, "test_calc.py": f"import os\nos.environ['FLAVOUR']\n{UNITTESTS}", **files}
    )
    repos.write(repo, {"calc.py": WRONG})
    (failure,) = verify.check(repo).failures
    assert (failure.test.endswith("test_add"), failure.preexisting) == (True, False)


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (workflow("pytest tests -m 'not slow'"), ["test_out"]),
        (workflow("pytest -m 'not slow'", "pytest -m slow"), ["test_out", "test_slow"]),
        ({"Makefile": "test:\n\tpytest -m 'not slow'"}, ["test_out", "test_slow"]),
    ],
)
def test_only_what_all_of_ci_rules_out_by_name_stays_out(make_repo, files, found):
    slow = "import pytest\n@pytest.mark.slow\ndef test_slow(): assert 0"
    repo = make_repo({**files, "tests/test_a.py": slow, "other/test_out.py": "def test_out(): assert 0"})
    assert sorted(name.partition("::")[2] for name in failed(check_once(repo))) == found


@pytest.mark.parametrize(("operands", "passed"), [("--pyargs calc", 3), ("$PLACES", 2)])
def test_doctests_import_nothing_that_ci_does_not(make_repo, operands, passed):
    files = {"calc.py": DOCUMENTED.format(2), "deploy.py": "assert 0"}
    repo = make_repo({**CALCULATOR, **files, **workflow(f"pytest --doctest-modules {operands}")})
    assert check_once(repo).modules[0].tests == verify.TestCounts(passed=passed)


def test_a_script_gets_the_arguments_of_ci(make_repo):
    script = "import unittest\nunittest.main(None)"
    repo = make_repo(
        {"calc.py": WRONG, "checks.py": UNITTESTS, "runtests.py": script, **workflow("./runtests.py checks")}
    )
    assert failed(check_once(repo, everything=True)) == ["checks.Add.test_add"]


@pytest.mark.parametrize(
    ("files", "path", "command"),
    [
        ({'a "b"/mix.exs': "", 'a "b"/a.ex': ""}, 'a "b"', "mix test"),
        ({"build.zig": "", "a.zig": ""}, ".", "zig build test"),
        ({"a.lua": "", **workflow("luarocks install busted", "busted spec")}, ".", "busted spec"),
        ({"a.c": "", "Makefile": "demo:\n\ttrue"}, ".", "YOUR-TEST-COMMAND"),
    ],
)
def test_the_advice_fits_the_project_and_is_valid(make_repo, files, path, command):
    (reason,) = verify.check(make_repo(files)).reasons
    advice = reason.message[reason.message.index("[[checks]]") :]
    assert (
        parse_project_file(advice.encode()).checks[0].path,
        tomllib.loads(advice)["checks"][0]["command"],
    ) == (path, command)
