"""npm workspaces: members, order, widening, and the ways to a false green."""

import json
import shutil
import subprocess

import pytest

from longrein import verify
from rig import programs, repos
from rig.faces import cli
from rig.javascript import member, top, tree_of
from rig.verification import check_once, codes

ZERO, STILL_ONE = "module.exports = 0;\n", "module.exports = 2 - 1;\n"
BUILD = "mkdir -p dist && cp index.js dist/ && node dist/index.js"


@pytest.fixture
def workspace(make_repo, need):
    need("node", "npm")

    def create(files):
        """With the links that npm would make, which saves starting it."""
        repo = make_repo(files)
        (repo / "node_modules").mkdir()
        for path, manifest in files.items():
            if path.endswith("/package.json") and isinstance(manifest, dict):
                (repo / "node_modules" / manifest["name"]).symlink_to(
                    f"../{path.removesuffix('package.json')}"
                )
        return repo

    return create


def verdicts(verification):
    return {module.name: module.verdict for module in verification.modules}


def ran(verification, kind):
    commands = (command for command in verification.commands if command.kind == kind)
    return [[module.rpartition("/")[2] for module in command.modules] for command in commands]


def built(name, needs=(), **manifest):
    return member(
        name, needs, scripts={"build": BUILD, "test": "node --test"}, exports="./dist/index.js", **manifest
    )


def test_many_members_share_a_start_and_keep_their_own_results(workspace):
    files = tree_of(5, scripts={"test": "npm test --workspaces --if-present"})
    repo = workspace(files | {".npmrc": "script-shell=/bin/true\ninclude-workspace-root=true\n"})
    clean = verify.check(repo, jobs=2)
    assert (clean.verdict, [module.tests.passed for module in clean.modules]) == ("passed", [1] * 5)
    assert sorted(map(len, ran(clean, "test"))) == [2, 3]

    late = member("p2", ["p0"], scripts={"test": "node --test", "posttest": "echo too late; exit 3"})
    repos.write(repo, late | {"packages/p0/index.js": STILL_ONE, "packages/p1/index.js": ZERO})
    broken = check_once(repo, jobs=1)
    assert verdicts(broken) == {
        "p0": "passed",
        "p1": "failed",
        "p2": "failed",
        "p3": "passed",
        "p4": "failed",
    }
    failures = {failure.module.rpartition("/")[2]: failure for failure in broken.failures}
    assert (failures["p4"].test, failures["p4"].file) == ("p4 is one", "packages/p4/index.test.js")
    assert ("too late" in failures["p2"].message, "p1 is one" in failures["p2"].message) == (True, False)


@pytest.mark.parametrize(
    "script", ["exit 0; node --test", "node --test --test-name-pattern=x nowhere/*.js || true"]
)
def test_a_member_that_runs_no_test_cannot_hide_in_a_shared_start(workspace, script):
    repo = workspace(top() | member("a") | member("b", scripts={"test": script}))
    verification = verify.check(repo, jobs=1)
    assert (verification.verdict, ran(verification, "test")) == ("unverified", [["a", "b"]])


def test_each_runner_is_read_and_covered_in_a_shared_start(workspace, need):
    need("jest", "vitest", "mocha")
    scripts = {
        "node": "node --test",
        "jest": "jest",
        "vitest": "vitest run --globals",
        "mocha": "mocha *.test.js",
    }
    source = "exports.sign = (n) => {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n};\n"
    files, change = top(), {}
    for name, script in scripts.items():
        strict = {"coverageThreshold": {"global": {"lines": 100}}}
        files |= member(f"with-{name}", scripts={"test": script}, jest=strict)
        load = 'await import("./index.js")' if name == "vitest" else 'require("./index.js")'
        suite = f'it("signs", async () => require("node:assert").equal(({load}).sign(2), 1));'
        files[f"packages/with-{name}/index.test.js"] = (
            'const it = require("node:test");' * (name == "node") + suite
        )
        change[f"packages/with-{name}/index.js"] = source
    repo = workspace(files)
    (repo / "node_modules/@vitest").symlink_to(programs.PINNED.parent / "@vitest")
    repos.write(repo, change | {"packages/with-node/unloaded.js": ZERO})

    report = verify.check(repo, coverage=True, jobs=1)

    assert (report.verdict, report.commands[-1].modules) == ("passed", tuple(m.id for m in report.modules))
    assert [module.tests.passed for module in report.modules] == [1] * 4
    covered = {file.path: file for file in report.coverage.files}
    assert [(covered[path].covered, covered[path].missed) for path in change] == [((1, 2, 5), (3,))] * 4
    branches = covered["packages/with-jest/index.js"].branches
    assert (branches.covered, branches.missed) == (1, 1)
    assert covered["packages/with-node/unloaded.js"].no_data


def test_dependencies_are_built_first_and_a_stale_build_is_not_used(workspace):
    files = top(scripts={"build": "npm run build -ws"}) | built("z") | built("y") | built("unused")
    repo = workspace(files | built("m", ["z", "y"]) | built("a", ["m"]))
    repos.write(repo, {"packages/z/dist/index.js": ZERO, "packages/m/note.txt": ""})
    verification = verify.check(repo, jobs=1)
    assert verdicts(verification) == {"m": "passed", "a": "passed"}
    assert ran(verification, "build") == [["y", "z"], ["m"], ["a"]]

    repos.commit(repo, {"packages/z/index.js": "syntax error"})
    repos.write(repo, {"packages/a/note.txt": ""})
    (failure,) = check_once(repo, jobs=1).failures
    assert (failure.module, "SyntaxError" in failure.message) == ("javascript:packages/z", True)


def test_an_undeclared_sibling_widens_the_build_and_the_tops_own_build_is_last(workspace):
    files = top(scripts={"build": "test -f packages/a/dist/index.js"}) | built("z", ["y"]) | built("y")
    repo = workspace(files | built("a", ["z"], dependencies={}))
    repos.write(repo, {"packages/a/note.txt": ""})
    verification = verify.check(repo)
    assert verdicts(verification) == {"a": "passed"}
    assert [c.root for c in verification.commands if c.kind == "build"] == [
        *(f"packages/{n}" for n in "yza"),
        ".",
    ]


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["packages/**"], "abd"),
        (["./packages/*/", "examples/e"], "abe"),
        (["{packages,examples}/[!a]", "packages/*/?"], "bde"),
        (["**", "!packages/b"], "ade"),
        (["packages/!(a)", "@(examples|none)/*"], "be"),
    ],
)
def test_members_are_those_that_npm_finds(make_repo, patterns, expected):
    files = top(patterns)
    for folder in ("packages/a", "packages/b", "packages/deep/d", "examples/e"):
        files |= member(folder[-1], folder=folder, scripts={})
    repo = make_repo(files)
    native = subprocess.run(
        ["npm", "pkg", "get", "name", "--workspaces", "--json"], cwd=repo, capture_output=True, check=True
    )
    assert (
        sorted(verdicts(verify.check(repo, install=False)))
        == sorted(json.loads(native.stdout))
        == [*expected]
    )


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"packages/b/package.json": "{"}, "manifest", "packages/b/package.json"),
        (member("a", folder="packages/twin"), "manifest", "both named a"),
        (top(["../elsewhere/*"]), "unsupported", "../elsewhere/*"),
        (top(workspaces="packages/*"), "unsupported", "not a list"),
        ({"pnpm-workspace.yaml": "packages: *ours\n"}, "unsupported", "plain list"),
        (member("b", workspaces=["inner/*"]), "unsupported", "inside a workspace"),
        (built("a", ["b"]) | built("b", ["a"]), "manifest", "cycle"),
    ],
)
def test_a_workspace_that_cannot_be_modelled_says_why(make_repo, files, code, words):
    verification = verify.check(make_repo(top() | member("a") | files))
    assert (verification.verdict, codes(verification)) == ("unverified", [code])
    assert words in verification.reasons[0].message


def test_a_cycle_through_a_development_dependency_is_built_in_the_other_order(workspace):
    repo = workspace(top() | built("z", devDependencies={"a": "*"}) | built("a", ["z"]))
    assert ran(verify.check(repo, build_only=True), "build") == [["z"], ["a"]]


def test_root_files_moves_and_deleted_members_count(workspace):
    files = top() | member("a") | member("b", ["a"], dependencies={}) | repos.CALCULATOR
    shared = {"one.json": "1", "packages/a/index.js": 'module.exports = require("./u.js");'}
    repo = workspace(files | shared | {"packages/a/u.js": 'module.exports = require("../../one.json");'})

    repos.write(repo, {"one.json": "2"})  # The Python project around it must not be its only owner.
    assert [failure.test for failure in check_once(repo).failures] == ["a is one", "b is one"]

    repos.git(repo, "checkout", "--", ".")
    repos.git(repo, "mv", "packages/a/u.js", "packages/b/u.js")
    assert verdicts(check_once(repo))["a"] == "failed"

    repos.git(repo, "reset", "--hard")
    shutil.rmtree(repo / "packages/a")
    assert verdicts(check_once(repo))["b"] == "failed"


@pytest.mark.parametrize(
    ("script", "expected"),
    [("turbo run test --affected", []), ("node -e 0 && npm test -ws --if-present", ["lint"])],
)
def test_a_top_that_calls_its_members_does_not_vouch_for_them(workspace, script, expected):
    repo = workspace(top(scripts={"test": script}) | member("a", scripts={}))
    repos.write(repo, {"packages/a/index.js": ZERO})
    verification = verify.check(repo)
    assert (codes(verification), [c.kind for c in verification.commands]) == (["no-tests"], expected)


def test_a_top_with_its_own_tests_covers_its_members(workspace):
    repo = workspace(top(scripts={"test": "node --test"}) | member("a", scripts={}))
    repos.write(repo, {"packages/a/index.js": STILL_ONE})
    assert check_once(repo).verdict == "passed"
    repos.write(repo, {"packages/a/index.js": ZERO})
    assert verdicts(check_once(repo))["top"] == "failed"


@pytest.mark.parametrize("declared", [{"a": "*"}, {}])
def test_a_worktree_never_passes_on_the_main_checkouts_code(workspace, declared):
    repo = workspace(top() | member("a", scripts={}) | member("b", ["a"], dependencies=declared))
    repos.git(repo, "worktree", "add", "--detach", ".wt")
    tree = repo / ".wt"
    repos.write(tree, {"packages/a/index.js": ZERO, "packages/b/note.txt": ""})
    assert "not in this checkout" in check_once(tree, install=False).reasons[0].message

    (tree / "node_modules").symlink_to(repo / "node_modules")
    borrowed = check_once(tree)
    assert (codes(borrowed), borrowed.commands) == (["install"], ())

    (tree / "node_modules").unlink()
    assert verdicts(check_once(tree))["b"] == "failed"


def test_tests_on_an_installed_copy_do_not_vouch_for_a_member(workspace):
    repo = workspace(top() | member("a", scripts={}) | member("b", ["a"]))
    shutil.copytree(repo / "packages/a", repo / "packages/b/node_modules/a")
    repos.write(repo, {"packages/a/index.js": ZERO})
    assert "installed copy of a" in verify.check(repo).reasons[0].message


def test_switching_off_a_members_tests_is_weakening(workspace):
    repo = workspace(top() | member("a") | member("b"))
    repos.write(repo, member("a", scripts={"test": "node -e 0"}) | {"packages/a/index.js": ZERO})
    assert codes(verify.check(repo)) == ["tests-weakened"]


@pytest.mark.parametrize("specifier", ["a", "a/index.js", "../a"])
def test_a_member_that_imports_a_sibling_it_never_declared_is_tested_too(workspace, specifier):
    files = top() | member("a") | member("b") | member("c")
    files["packages/a/index.test.js"] = 'require("node:test")("a loads", () => require("."));\n'
    repo = workspace(files | {"packages/b/index.js": f'module.exports = require("{specifier}");\n'})
    repos.write(repo, {"packages/a/index.js": ZERO})
    assert verdicts(check_once(repo)) == {"a": "passed", "b": "failed"}


@pytest.mark.parametrize(
    ("around", "reading"),
    [({}, 'require("../a")'), (top(), '+require("fs").readFileSync("../a/index.js", "utf8").at(-3)')],
    ids=["import without a workspace", "file of a sibling"],
)
def test_a_relative_path_into_another_package_chooses_its_user(workspace, around, reading):
    files = around | member("a", scripts={"test": "node -e 0"}) | member("b") | member("c")
    repo = workspace(files | {"packages/b/index.js": f"module.exports = {reading};"})
    repos.write(repo, {"packages/a/index.js": ZERO})
    assert verdicts(check_once(repo)) == {"a": "passed", "b": "failed"}


def test_prose_is_the_source_of_a_member_at_docs(workspace):
    repo = workspace(top(["docs"]) | member("site", folder="docs"))
    repos.write(repo, {"docs/intro.md": ""})
    assert verdicts(verify.check(repo)) == {"site": "passed"}


def test_what_the_top_does_before_it_calls_the_members_reaches_them(workspace):
    scripts = {
        "build": "echo 1 > built.json && npm run build -ws",
        "test": "sleep 1 && echo 1 > made.json && ONE=1 npm run members",
        "members": "ALSO=$ONE npm test -ws",
    }
    own = {"build": "test -f ../../built.json", "test": "node --test"}
    repo = workspace(top(scripts=scripts) | member("a", scripts=own))
    source = 'module.exports = process.env.ALSO * require("../../made.json");'
    repos.write(repo, {"packages/a/index.js": source})
    verification = verify.check(repo, jobs=2)
    assert (verification.verdict, verification.flaky) == ("passed", ())


def test_members_are_tested_by_the_script_that_the_top_calls(workspace):
    files = top(scripts={"test": "npm run test:unit -ws"}) | member("a", scripts={"test:unit": "node --test"})
    repo = workspace(files)
    assert verdicts(check_once(repo)) == {"a": "passed"}
    repos.write(repo, {"packages/a/index.js": ZERO})
    assert [failure.test for failure in check_once(repo).failures] == ["a is one"]
    repos.write(repo, member("a", scripts={"test:unit": "node -e 0"}) | {"packages/a/index.js": ZERO})
    assert codes(check_once(repo)) == ["tests-weakened"]


def test_one_members_excuse_is_none_for_those_that_share_its_start(workspace):
    failing = member("b", scripts={"test": "node --test; echo No tests found; exit 1"})
    repo = workspace(top(scripts={"test": "node --test packages/a/*.test.js"}) | member("a") | failing)
    assert verify.check(repo, jobs=1).verdict == "unverified"


def test_an_old_failure_does_not_hide_a_member_that_ended_early(workspace):
    files = top() | member("a") | member("b", scripts={"test": "exit 0; node --test"})
    repo = workspace(files | {"packages/a/index.js": ZERO})
    assert cli("verify", "--allow-preexisting", "--jobs=1", cwd=repo).exit_code == 3


def test_a_top_whose_script_only_builds_each_member_is_not_built_for_one(workspace):
    scripts = {"build": "touch built", "test": "node --test"}
    builds_all = 'require("child_process").execSync("npm run build --workspaces")'
    members = member("a", scripts=scripts) | member("b", scripts=scripts)
    repo = workspace({**top(scripts={"build": "node build.js"}), "build.js": builds_all, **members})
    repos.write(repo, {"packages/a/index.js": STILL_ONE})
    assert (check_once(repo).verdict, [file.parent.name for file in repo.glob("packages/*/built")]) == (
        "passed",
        ["a"],
    )


def test_plain_scripts_of_members_run_without_npm(workspace):
    plain = {"test": "node index.test.js"}
    repo = workspace(top() | member("a", scripts=plain) | member("b", ["a"], scripts=plain))
    repos.write(repo, {"packages/a/index.js": ZERO})
    verification = check_once(repo)
    assert verdicts(verification) == {"a": "failed", "b": "failed"}
    assert {command.argv for command in verification.commands} == {("node", "index.test.js")}
