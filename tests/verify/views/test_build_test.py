"""`longrein build-test`, against the real `qwen review build-test`."""

import json
import shutil
import subprocess

import pytest

from longrein.verify._internal import Options, build_test
from rig import repos
from rig.faces import cli, processes_in
from rig.fake_toolchain import CALCULATOR, RIGHT, WRONG

TEST = 'require("node:test")("value", () => require("node:assert").equal(require("./index.js"), 1));'


def package(name, source, needs=(), build="node index.js"):
    scripts = {"build": build, "test": "node --test"}
    manifest = {
        "name": name,
        "version": "1.0.0",
        "scripts": scripts,
        "dependencies": dict.fromkeys(needs, "*"),
    }
    files = {"package.json": manifest, "index.js": source, "index.test.js": TEST}
    return {f"packages/{name}/{path}": content for path, content in files.items()}


def plan(folder, *paths):
    (file := folder / "plan.json").write_text(json.dumps({"files": [{"path": path} for path in paths]}))
    return file


@pytest.fixture
def workspace(make_repo, need, tmp_path_factory):
    need("node", "npm", "qwen")
    generated = package("gen", "module.exports = 1", build="cp index.js built.js")
    generated["packages/gen/package.json"]["main"] = "built.js"
    repo = make_repo(
        {
            ".gitignore": "node_modules\nbuilt.js\n",
            "package.json": {"name": "top", "private": True, "workspaces": ["packages/*"]},
            **package("base", "module.exports = 1"),
            **package("extra", "module.exports = 0"),
            **package("app", 'module.exports = require("base") + require("extra")', ["base", "extra"]),
            **package("sly", "module.exports = 1", build="sh build.sh"),
            "packages/sly/build.sh": "test -e ../gen/built.js || ! echo \"Cannot find module 'gen'\"",
            **generated,
        }
    )
    installed = tmp_path_factory.getbasetemp() / "build-test-installed"
    if not installed.exists():
        subprocess.run(
            ["npm", "install", "--offline", "--no-audit"], cwd=repo, check=True, capture_output=True
        )
        shutil.copytree(repo, installed, symlinks=True, ignore=shutil.ignore_patterns(".git", "packages"))
    else:
        shutil.copytree(installed, repo, symlinks=True, dirs_exist_ok=True)
    repos.commit(repo, {})
    return repo


@pytest.mark.parametrize(
    ("changed", "source", "flags", "verdict"),
    [
        ("base", "module.exports = 2", [], "failed"),
        ("base", "broken(", [], "failed"),
        ("sly", "module.exports = 1;", [], "passed"),
        ("app", "module.exports = 1", ["--build-only"], "unverified"),
    ],
)
def test_it_agrees_with_qwen(workspace, tmp_path, changed, source, flags, verdict):
    path = f"packages/{changed}/index.js"
    repos.write(workspace, {path: source})
    arguments = ["--plan", str(plan(tmp_path, path)), "--worktree", str(workspace), *flags]

    theirs = json.loads(subprocess.check_output(["qwen", "review", "build-test", *arguments]))
    (workspace / "packages/gen/built.js").unlink(missing_ok=True)
    ours = cli("build-test", *arguments)

    compared = ("toolchain", "affected", "buildSet", "widenedWith", "ok")
    assert {key: ours.json[key] for key in compared} == {key: theirs[key] for key in compared}
    assert (ours.exit_code, ours.json["verdict"], ours.json["build"][0].keys()) == (
        0,
        verdict,
        theirs["build"][0].keys(),
    )


def test_a_root_file_that_qwen_passes_over_is_tested(workspace, tmp_path):
    arguments = ["--plan", str(plan(tmp_path, "shared.json")), "--worktree", str(workspace)]
    assert json.loads(subprocess.check_output(["qwen", "review", "build-test", *arguments]))["ok"]
    assert cli("build-test", *arguments).json["ok"] is False  # The test of `extra` fails.


def test_resume_runs_what_had_no_time_also_outside_git(tmp_path):
    slow = "import os, time\ndef test_slow():\n    os.path.exists('quick') or time.sleep(987)\n"
    repos.write(tree := tmp_path / "tree", {"test_slow.py": slow})
    arguments = [
        "build-test",
        "--plan",
        plan(tmp_path, "test_slow.py"),
        "--worktree",
        tree,
        "--out",
        tmp_path / "out",
    ]

    first = cli(*arguments, "--budget", "4").json
    assert (first["ok"], first["test"][0]["clamped"], processes_in(tree)) == (False, True, [])
    (tree / "quick").touch()
    second = cli(*arguments, "--resume").json

    assert (second["ok"], second["verdict"], second["testScope"]) == (True, "passed", {"workspaces": ["."]})
    assert (second["build"], json.loads((tmp_path / "out").read_text())) == (first["build"], second)
    plan(tmp_path, "other.py")
    assert cli(*arguments, "--resume").exit_code == 1


@pytest.mark.quick
@pytest.mark.parametrize(
    ("verdict", "other", "source", "expected"),
    [
        ("unverified", [], RIGHT, ("passed", True)),
        ("unverified", [], WRONG, ("failed", False)),
        ("failed", [], RIGHT, ("failed", False)),
        ("unverified", ["no-tests"], RIGHT, ("unverified", True)),
        ("unverified", ["install"], RIGHT, ("unverified", False)),
    ],
)
async def test_all_but_the_timeouts_of_a_resumed_report_stand(
    fake_repo, tmp_path, verdict, other, source, expected
):
    arguments = plan(tmp_path, "calc.fake"), fake_repo(CALCULATOR, {"calc.fake": source}), Options()
    reasons = [{"code": code, "message": "Earlier."} for code in ("timeout", *other)]
    cut_short = {"verdict": verdict, "reasons": reasons, "testScope": {"workspaces": [], "notRun": ["."]}}
    repos.write(tmp_path, {"out": await build_test.build_test(*arguments, earlier=None) | cut_short})

    report = await build_test.build_test(*arguments, earlier=tmp_path / "out")

    assert ((report["verdict"], report["ok"]), report["reasons"]) == (expected, reasons[1:])


@pytest.mark.parametrize("text", ["[]", "{", "{}", '{"files": ["a.js"]}', '{"files": [{"path": "../a"}]}'])
def test_a_malformed_plan_is_one_line_and_exit_code_1(repo, tmp_path, text):
    (tmp_path / "plan.json").write_text(text)
    done = cli("build-test", "--plan", tmp_path / "plan.json", "--worktree", repo)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (1, "", 1)
