"""Workspaces of each real package manager."""

import shutil
import subprocess

import pytest

from longrein import verify
from rig import javascript, programs, repos
from rig.javascript import member, top
from rig.verification import check_once, codes, kinds

YARNS = {"yarn": "yarn", "modern-yarn": "@yarnpkg/cli-dist"}


@pytest.fixture(params=["npm", "pnpm", "yarn", "modern-yarn", "bun"])
def manager(request, need, tmp_path, home, monkeypatch):
    name = request.param
    need("node", name.removeprefix("modern-"))
    if name in YARNS:  # Both packages call their program `yarn`.
        (tmp_path / "bin/yarn").unlink()
        (tmp_path / "bin/yarn").symlink_to(programs.PINNED.parent / YARNS[name] / "bin/yarn.js")
    if name == "yarn":  # As root, it keeps its cache outside the home folder.
        monkeypatch.setenv("YARN_CACHE_FOLDER", str(home / ".cache/yarn"))
    with javascript.registry() as address:
        settings = {
            ".npmrc": f"registry={address}\naudit=false\nupdate-notifier=false\n",
            ".yarnrc": f'registry "{address}"\ndisable-self-update-check true\n',
            ".yarnrc.yml": f"npmRegistryServer: {address}\nunsafeHttpWhitelist: [127.0.0.1]\n"
            "enableTelemetry: false\n",
        }
        repos.write(home, settings)
        yield name


def test_a_workspace_is_installed_when_due_and_only_by_its_own_manager(manager, make_repo):
    program = manager.removeprefix("modern-")
    spec = "*" if manager in ("npm", "yarn") else "workspace:*"

    def app(version):
        return member("app", ["base", "library"], dependencies={"base": spec, "library": version})

    def lock():
        subprocess.run([program, "install"], cwd=repo, check=True)
        repos.commit(repo, {})

    files = top() | member("base") | member("other") | app("1.0.0")
    if manager == "pnpm":
        files |= top([]) | {
            "pnpm-workspace.yaml": "packages:\n  # Ours\n  - 'packages/*'\nscriptShell: /bin/true\n"
        }
    elif manager == "yarn":
        files[".yarnrc"] = 'script-shell "/bin/true"\n'
    repo = make_repo(files)
    lock()
    repos.git(repo, "clean", "-fdxq")

    repos.write(repo, {"packages/base/index.js": "module.exports = 2 - 1;\n"})
    assert codes(verify.check(repo, install=False)) == ["install"]
    cold = verify.check(repo)
    assert (cold.verdict, kinds(cold)) == ("passed", ["install", "test", "test"])
    assert [(module.name, module.tests.passed) for module in cold.modules] == [("base", 1), ("app", 1)]
    assert repos.git(repo, "status", "--porcelain") == " M packages/base/index.js\n"

    repos.write(repo, {"packages/base/index.js": "module.exports = 0;\n"})
    warm = verify.check(repo)
    assert [(f.test, f.preexisting) for f in warm.failures] == [("base is one", False), ("app is one", False)]
    assert "install" not in kinds(warm)

    # The installed tree stays at the library's first version while the lockfile moves to its second.
    repos.git(repo, "checkout", "--", ".")
    old = shutil.copytree(repo, repo.with_name("old"), symlinks=True)
    repos.write(repo, app("2.0.0"))
    lock()
    repos.git(old, "pull", "--quiet", str(repo))
    stale = check_once(old, base="HEAD~")
    assert (kinds(stale)[0], [failure.test for failure in stale.failures]) == ("install", ["app is one"])
    assert {command.argv[0] for run in (cold, warm, stale) for command in run.commands} == {program}
    assert repos.git(old, "status", "--porcelain") == ""


def test_a_failed_install_is_not_the_changes_fault(manager, make_repo):
    lockfile = {"npm": {}, "pnpm": {"pnpm-workspace.yaml": ""}, "bun": {"bun.lock": "{}"}}
    files = lockfile.get(manager, {"yarn.lock": "__metadata:\n" if manager == "modern-yarn" else ""})
    verification = verify.check(make_repo(top() | member("app", ["unpublished"]) | files))
    assert (codes(verification), verification.failures) == (["install"], ())


def test_buns_own_runner_is_read(need, make_repo):
    need("bun")
    suite = 'import { test, expect } from "bun:test";'
    suite += 'test("one", () => expect(require("./index.js")).toBe(1));\n'
    files = member("a", folder=".", scripts={"test": "bun test"}) | {
        "./index.test.js": suite,
        "bun.lock": "{}",
    }
    repo = make_repo(files)
    assert verify.check(repo).modules[0].tests == verify.TestCounts(passed=1)
    repos.write(repo, {"index.js": "module.exports = 2;"})
    assert [(f.test, f.file) for f in check_once(repo).failures] == [("one", "index.test.js")]
