"""uv workspaces, poetry, and environments that are updated in place."""

import subprocess

import pytest

from longrein import verify
from rig import repos
from rig.repos import RIGHT, WRONG
from rig.verification import check_once, codes, kinds, outcome


def suite(module):
    test = f"    def test(self):\n        assert {module}.add(2, 3) == 5\n"
    return f"import unittest, {module}\nclass T(unittest.TestCase):\n{test}"


def member(name, source, dependencies=()):
    manifest = f'[project]\nname = "{name}"\nversion = "1"\ndependencies = {list(dependencies)}\n'
    files = {"pyproject.toml": manifest, f"src/{name}/__init__.py": source, "tests/test_it.py": suite(name)}
    return {f"packages/{name}/{path}": text for path, text in files.items()}


def test_a_uv_workspace(make_repo, need, publish):
    need("uv")
    publish(1, RIGHT)
    repo = make_repo(
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
            **member("base", RIGHT),
            **member("undeclared", "from base import add\n"),
            **member("apart", "from helper import add\n", ["helper"]),
        }
    )
    subprocess.run(["uv", "lock", "--quiet"], cwd=repo, check=True)
    repos.commit(repo, {})
    first = verify.check(repo)
    assert (first.verdict, kinds(first).count("install")) == ("passed", 1), first
    assert repos.git(repo, "status", "--porcelain") == ""

    repos.write(repo, {"packages/base/src/base/__init__.py": WRONG})
    broken = verify.check(repo)
    assert [(f.module, f.preexisting) for f in broken.failures] == [
        ("python:packages/base", False),
        ("python:packages/undeclared", False),
    ]
    assert ("install" in kinds(broken), "apart" in [module.name for module in broken.modules]) == (
        False,
        False,
    )

    repos.git(repo, "checkout", "--quiet", ".")
    publish(2, WRONG)
    (mine := next(repo.glob(".venv/lib/*/site-packages")) / "mine.py").touch()
    subprocess.run(["uv", "lock", "--quiet", "--upgrade"], cwd=repo, check=True)
    bumped = verify.check(repo)
    # The base would run with the new library too, so it cannot say whether this failed before.
    assert [(f.module, f.preexisting) for f in bumped.failures] == [("python:packages/apart", None)]
    assert mine.exists()


def test_poetry_keeps_its_own_environment(make_repo, need, publish):
    need("poetry")
    manifest = f"""\
[tool.poetry]
package-mode = false
[tool.poetry.dependencies]
python = "^3.9"
helper = {{ path = "{publish(1, RIGHT)}" }}
"""
    repo = make_repo({"pyproject.toml": manifest, "test_it.py": suite("helper")})
    subprocess.run(["poetry", "lock", "--quiet"], cwd=repo, check=True)
    repos.commit(repo, {})

    first, second = verify.check(repo), verify.check(repo)

    assert (kinds(first), kinds(second), second.verdict) == (["install", "test"], ["test"], "passed"), first
    assert repos.git(repo, "status", "--porcelain", "--ignored") == ""


def test_a_plain_environment_gets_what_it_lacks_in_place(make_repo, publish, venv_with_pip):
    publish(1, RIGHT)
    repo = make_repo({"requirements.txt": "helper  # Ours.\n", "test_it.py": suite("helper")})
    venv_with_pip(repo / ".venv")
    assert [kinds(verify.check(repo)) for _ in range(2)] == [["install", "test"], ["test"]]


def test_a_changed_pin_is_never_tested_on_the_old_version(make_repo, publish, venv_with_pip):
    publish(1, RIGHT)
    publish(2, WRONG)
    pinned = '[project]\nname = "app"\ndependencies = ["helper=={}; python_version > \'3\'"]\n'
    repo = make_repo({"pyproject.toml": pinned.format(1), "test_it.py": suite("helper")})
    venv_with_pip(repo / ".venv")
    assert verify.check(repo).verdict == "passed"

    repos.write(repo, {"pyproject.toml": pinned.format(2)})

    assert codes(verify.check(repo, install=False)) == ["install"]
    assert [failure.preexisting for failure in verify.check(repo).failures] == [None]


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "pytest<2 \\\n  --hash=sha256:0\n"},
        {"requirements.txt": "-c pins.txt\npytest\n", "pins.txt": "pytest==1"},
        {"requirements.txt": "pytest @ git+https://example.com/pytest@v1"},
        {"setup.cfg": "[options]\ninstall_requires =\n  pytest==1\n"},
        {"pyproject.toml": '[tool.poetry.dependencies]\npytest = "^1.2"\n'},
    ],
)
def test_the_system_python_must_meet_the_versions_too(repo, files):
    repos.write(repo, files)
    assert codes(verify.check(repo, install=False)) == ["install"]


def test_an_extra_is_installed_like_any_requirement(make_repo, publish, venv_with_pip):
    optional = "Provides-Extra: fast\nRequires-Dist: speedup>=1; extra == 'fast'\n"
    publish(
        1, f"try:\n    from speedup import add\nexcept ImportError:\n    exec({RIGHT!r})", metadata=optional
    )
    publish(1, WRONG, name="speedup")
    repo = make_repo({"requirements.txt": "helper", "test_it.py": suite("helper")})
    venv_with_pip(repo / ".venv")
    assert verify.check(repo).verdict == "passed"

    repos.write(repo, {"requirements.txt": "helper[fast]"})

    assert "(it has 1, without those extras)" in verify.check(repo, install=False).reasons[0].message
    assert check_once(repo).verdict == "failed"


def test_a_changed_path_to_a_wheel_is_installed(make_repo, publish, venv_with_pip):
    old, new = (f"../wheels/{publish(*release).name}" for release in ((1, RIGHT), (2, WRONG)))
    repo = make_repo({"requirements.txt": old, "test_it.py": suite("helper")})
    venv_with_pip(repo / ".venv")
    assert [kinds(verify.check(repo)) for _ in range(2)] == [["install", "test"], ["test"]]
    repos.write(repo, {"requirements.txt": new})
    assert check_once(repo).verdict == "failed"


FORK = {"vendor/fork/setup.py": "from setuptools import setup\nsetup(name='Helper')"}
OWN_EXTRA = '[project]\nname = "app"\noptional-dependencies = {{ ci = ["helper=={}"] }}'
FROM_FOLDER = {"url": "file:///another/checkout/vendor/fork", "dir_info": {"editable": True}}
FROM_GIT = {"url": "https://example.com/helper", "vcs_info": {"requested_revision": "v1"}}


@pytest.mark.parametrize(
    ("line", "files", "origin", "met"),
    [
        ("-e ./vendor/fork", FORK, None, False),
        ("vendor/fork[x]", FORK, None, False),
        ("--editable=vendor/fork", FORK, FROM_FOLDER, True),
        ("./vendor/fork ; python_version < '3'", FORK, None, True),
        ("-e .[ci]", {"pyproject.toml": OWN_EXTRA.format(2)}, None, False),
        ("-e .[ci]", {"pyproject.toml": OWN_EXTRA.format(1)}, None, True),
        ("-e git+https://example.com/helper@v2#egg=helper", {}, FROM_GIT, False),
        ("-e git+https://example.com/helper@v1#egg=helper", {}, FROM_GIT, True),
        ("https://example.com/helper-2.tar.gz#sha256=0", {}, None, False),
    ],
)
def test_paths_and_addresses_are_compared_with_the_environment(
    make_repo, make_venv, line, files, origin, met
):
    repo = make_repo({"requirements.txt": line, "test_it.py": suite("helper"), **files})
    installed = {"helper.py": RIGHT, "helper-1.dist-info/METADATA": "Name: helper\nVersion: 1\n"}
    repos.write(
        make_venv(repo / ".venv"),
        installed | ({"helper-1.dist-info/direct_url.json": origin} if origin else {}),
    )
    assert outcome(verify.check(repo, install=False)) == (("passed",) if met else ("unverified", "install"))


def test_a_pin_that_was_not_relocked_is_unverified(make_repo, need, publish):
    need("uv")
    publish(1, RIGHT)
    publish(2, WRONG)
    pinned = '[project]\nname = "app"\nversion = "1"\ndependencies = ["helper=={}"]\n'
    repo = make_repo({"pyproject.toml": pinned.format(1), "test_it.py": suite("helper")})
    subprocess.run(["uv", "sync", "--quiet"], cwd=repo, check=True)
    repos.commit(repo, {})
    repos.write(repo, {"pyproject.toml": pinned.format(2)})

    assert codes(verify.check(repo)) == ["install"]
    assert repos.git(repo, "status", "--porcelain") == " M pyproject.toml\n"


def test_a_dependency_cycle_is_no_obstacle(make_repo):
    repo = make_repo(
        member("one", RIGHT + "def later():\n    import two\n") | member("two", "from one import add\n")
    )
    repos.write(repo, {"packages/two/src/two/__init__.py": RIGHT})
    assert [module.verdict for module in verify.check(repo).modules] == ["passed", "passed"]


def test_a_shallow_clone_is_verified_whole(repo, tmp_path):
    repos.git(repo, "branch", "work")
    repos.commit(repo, {"later.py": ""})
    repos.git(
        tmp_path,
        "clone",
        "--quiet",
        "--depth=1",
        "--no-single-branch",
        "--branch=work",
        f"file://{repo}",
        "shallow",
    )
    verification = verify.check(tmp_path / "shallow")
    assert (verification.verdict, verification.reasons[0].code) == ("passed", "no-base")
