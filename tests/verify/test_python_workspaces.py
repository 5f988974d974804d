"""uv workspaces, poetry, and environments that are updated in place."""

import subprocess
import venv
import zipfile

import pytest

from longrein import verify
from rig import repos
from rig.repos import RIGHT, WRONG


def suite(module):
    test = f"    def test(self):\n        assert {module}.add(2, 3) == 5\n"
    return f"import unittest, {module}\nclass T(unittest.TestCase):\n{test}"


def member(name, source, dependencies=()):
    manifest = f'[project]\nname = "{name}"\nversion = "1"\ndependencies = {list(dependencies)}\n'
    files = {"pyproject.toml": manifest, f"src/{name}/__init__.py": source, "tests/test_it.py": suite(name)}
    return {f"packages/{name}/{path}": text for path, text in files.items()}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Adds a version of `helper` to a package index in a folder."""
    (index := tmp_path / "wheels").mkdir()
    settings = {
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
        "PIP_FIND_LINKS": str(index),
        "UV_FIND_LINKS": str(index),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    def add(version, source):
        with zipfile.ZipFile(file := index / f"helper-{version}-py3-none-any.whl", "w") as wheel:
            info = f"helper-{version}.dist-info"
            wheel.writestr("helper.py", source)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: helper\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        return file

    return add


def kinds(verification):
    return [command.kind for command in verification.commands]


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


def test_a_plain_environment_gets_what_it_lacks_in_place(make_repo, publish):
    publish(1, RIGHT)
    repo = make_repo({"requirements.txt": "helper  # Ours.\n", "test_it.py": suite("helper")})
    venv.create(repo / ".venv", with_pip=True, symlinks=True)
    assert [kinds(verify.check(repo)) for _ in range(2)] == [["install", "test"], ["test"]]


def test_a_changed_pin_is_never_tested_on_the_old_version(make_repo, publish):
    publish(1, RIGHT)
    publish(2, WRONG)
    pinned = '[project]\nname = "app"\ndependencies = ["helper=={}; python_version > \'3\'"]\n'
    repo = make_repo({"pyproject.toml": pinned.format(1), "test_it.py": suite("helper")})
    venv.create(repo / ".venv", with_pip=True, symlinks=True)
    assert verify.check(repo).verdict == "passed"

    repos.write(repo, {"pyproject.toml": pinned.format(2)})

    assert [reason.code for reason in verify.check(repo, install=False).reasons] == ["install"]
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
    assert [reason.code for reason in verify.check(repo, install=False).reasons] == ["install"]


def test_a_pin_that_was_not_relocked_is_unverified(make_repo, need, publish):
    need("uv")
    publish(1, RIGHT)
    publish(2, WRONG)
    pinned = '[project]\nname = "app"\nversion = "1"\ndependencies = ["helper=={}"]\n'
    repo = make_repo({"pyproject.toml": pinned.format(1), "test_it.py": suite("helper")})
    subprocess.run(["uv", "sync", "--quiet"], cwd=repo, check=True)
    repos.commit(repo, {})
    repos.write(repo, {"pyproject.toml": pinned.format(2)})

    assert [reason.code for reason in verify.check(repo).reasons] == ["install"]
    assert repos.git(repo, "status", "--porcelain") == " M pyproject.toml\n"


def test_a_worktree_is_tested_on_its_own_code_not_the_main_checkouts(make_repo, tmp_path, monkeypatch):
    repo = make_repo({"pyproject.toml": "", "src/calc/__init__.py": RIGHT, "tests/test_it.py": suite("calc")})
    venv.create(repo / ".venv", symlinks=True)
    (next(repo.glob(".venv/lib/*/site-packages")) / "editable.pth").write_text(str(repo / "src"))
    monkeypatch.setenv("VIRTUAL_ENV", str(repo / ".venv"))
    repos.git(repo, "worktree", "add", "--quiet", "--detach", ".wt")
    repos.write(repo / ".wt", {"src/calc/__init__.py": WRONG})
    assert verify.check(repo / ".wt").verdict == "failed"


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
