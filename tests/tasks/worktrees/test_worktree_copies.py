"""What a worktree and the base's copy need beyond the tracked files, and what a lack of it may mean."""

import os
import subprocess
from pathlib import Path

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import javascript, native, repos
from rig.faces import cli
from rig.repos import CALCULATOR, RIGHT, WRONG

NOTED = RIGHT + "# A note.\n"
RUST = native.rust_programs()
LARGE = 11 * 1024 * 1024


def run(repo, *edits, **options):
    agent = FakeAgent(edits=list(edits))
    return longrein.run("Go", project=repo, agent=agent, worktree=True, **{"fix_rounds": 0, **options})


def blame(verification):
    return {failure.test: failure.preexisting for failure in verification.failures}


def with_test(body, ignored):
    return CALCULATOR | {".gitignore": ignored, "test_it.py": f"import os\n\ndef test_it():\n    {body}\n"}


def test_small_ignored_sources_come_along_and_protected_names_never_do(make_repo):
    ignored = "_version.py\ngenerated/\n.env*\n.claude\nbuild/\nbig.py\n*.js\n"
    repo = make_repo(with_test("import pkg._version, generated.api", ignored) | {"web/a.ts": ""})
    wanted = ["pkg/_version.py", "generated/api.py"]
    unwanted = [".env", ".env.py", ".claude/hook.py", "generated/.env.sh", "build/calc.py", "web/a.js"]
    repos.write(repo, dict.fromkeys([*wanted, *unwanted], "A = 1\n") | {"big.py": "#" * 2**21})
    report = run(repo, {"calc.py": NOTED})
    assert report.verdict == "passed"
    assert [name for name in (*wanted, *unwanted, "big.py") if Path(report.worktree, name).exists()] == wanted
    assert blame(run(repo, {"calc.py": WRONG}).verification) == {"test_calc.py::test_add": False}


def test_an_ignored_file_of_the_users_stays_off_the_branch_when_its_rule_goes(make_repo):
    repo = make_repo(CALCULATOR | {".gitignore": "local.py\n"})
    repos.write(repo, {"local.py": "KEY = 'mine'\n"})
    report = run(repo, {".gitignore": ""}, verify=False)
    assert Path(report.worktree, "local.py").exists()
    assert repos.git(repo, "diff", "--name-only", "main", report.branch) == ".gitignore\n"


@pytest.mark.parametrize(
    ("body", "lacking"),
    [
        ("open('data/a.bin').close()", "data/a.bin"),
        ("assert 'data' in os.listdir()", "data/a.bin"),
        ("assert len(os.listdir('data')) == 2", "data/a.bin"),
        ("open('build/a.bin').close()", "build/a.bin"),
        ("assert [name for name in os.listdir() if name == '.env']", ".env"),
        ("open('../shared/a.bin').close()", "../shared/a.bin"),
    ],
)
def test_a_failure_for_what_the_worktree_lacks_is_neither_new_nor_old(make_repo, body, lacking):
    repo = make_repo(with_test(body, "data\nbuild\n.env\n"))
    repos.write(repo, {lacking: ""} | ({"data/a.py": ""} if "len" in body else {}))
    report = run(repo, {"calc.py": NOTED}, fix_rounds=1)
    (reason,) = report.verification.reasons
    assert (report.verdict, reason.code, len(report.attempts)) == ("unverified", "left-behind", 1)
    assert lacking.removesuffix("/a.bin") in reason.message


def test_real_failures_keep_their_blame_beside_what_the_worktree_lacks(make_repo):
    old = {"test_old.py": "def test_old():\n    assert False\n"}
    repo = make_repo(with_test("assert 'data' in os.listdir()", "data\n.env\n") | old)
    repos.write(repo, {"data/a.bin": "", ".env": ""})
    assert blame(run(repo, {"calc.py": WRONG}).verification) == {
        "test_calc.py::test_add": False,
        "test_old.py::test_old": True,
    }


def test_a_test_that_fails_in_any_copy_is_not_called_an_old_failure(make_repo):
    body = "assert os.path.exists('build/made'), 'not built'\n    import calc\n    assert calc.add(1, 1) == 2"
    repo = make_repo(with_test(body, "build\n"))
    repos.write(repo, {"build/made": "", "calc.py": WRONG})
    assert blame(verify.check(repo)) == {"test_calc.py::test_add": False, "test_it.py::test_it": None}


@pytest.mark.parametrize("padding", [0, 20_000])
def test_an_old_failure_stays_old_though_its_message_depends_on_the_folder(make_repo, padding):
    body = f"raise OSError(os.path.relpath({os.__file__!r}) + os.getcwd() + 'and so on ' * {padding})"
    repo = make_repo(with_test(body, ""))
    repos.write(repo, {"calc.py": NOTED})
    assert blame(verify.check(repo)) == {"test_it.py::test_it": True}


def test_cargo_finds_a_path_dependency_and_what_that_needs(make_repo, tmp_path):
    def crate(name, source, needs=""):
        manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{needs}'
        return {"Cargo.toml": manifest, "src/lib.rs": source, ".gitignore": "target\nCargo.lock\n"}

    for name in ("cargo", "rustc", "rustdoc"):
        native.link(name, tmp_path / "bin", path=RUST)
    repos.write(tmp_path / "libs/far", crate("far", "pub const ONE: i32 = 1;"))
    near = crate("near", "pub use far::ONE;", 'far = { path = "../../libs/far" }')
    repos.write(tmp_path / "apps/near", near)
    source = "pub fn two() -> i32 { near::ONE + 1 }\n#[test]\nfn is_two() { assert_eq!(two(), 2); }\n"
    repo = make_repo(crate("app", source, 'near = { path = "../near" }'), "apps/app")
    report = run(repo, {"src/lib.rs": source.replace("+", "-")}, {"src/lib.rs": source + "\n"}, fix_rounds=1)
    assert ([*blame(report.attempts[0].verification).values()], report.verdict) == ([False], "passed")
    assert cli("tasks", "discard", cwd=repo).exit_code == 0
    assert (tmp_path / "apps/near/Cargo.toml").exists()


def test_npm_finds_a_sibling_in_a_worktree_and_on_the_base(make_repo, need, tmp_path):
    need("node", "npm")
    repos.write(tmp_path, javascript.member("sibling", folder="sibling"))
    files = javascript.member("app", ["sibling"], folder=".", spec="file:../sibling")
    repo = make_repo(files | {".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", "--offline", "--no-audit"], cwd=repo, check=True, capture_output=True)
    repos.commit(repo, {})
    wrong, right = ({"index.js": f"module.exports = require('sibling') * {n};\n"} for n in (2, 1))
    report = run(repo, wrong, right, fix_rounds=1)
    assert (blame(report.attempts[0].verification), report.verdict) == ({"app is one": False}, "passed")


def test_a_filter_that_keeps_its_key_in_the_git_folder_works_as_git_crypt_does(make_repo):
    repo = make_repo(CALCULATOR | {".gitattributes": "secret.txt filter=crypt\n"})
    repos.write(repo, {".git/crypt-key": "n-za-m"})
    command = 'key=$(cat "$(git rev-parse --git-dir)/crypt-key") && tr a-z "$key"'
    for name, value in {"clean": command, "smudge": command, "required": "true"}.items():
        repos.git(repo, "config", f"filter.crypt.{name}", value)
    repos.commit(repo, {"secret.txt": "abc\n"})
    report = run(repo, {"secret.txt": "abd\n", "calc.py": NOTED})
    assert (report.verdict, repos.git(repo, "show", f"{report.branch}:secret.txt")) == ("passed", "noq\n")
    assert cli("tasks", "apply", "--json", cwd=repo).json["as_verified"]
    assert (repo / "secret.txt").read_text() == "abd\n"


def test_a_checkout_that_fails_says_what_to_do_and_leaves_nothing(make_repo, home):
    repo = make_repo(CALCULATOR | {".gitattributes": "calc.py filter=locked\n"})
    for name, value in {"clean": "cat", "smudge": "echo no key >&2; false", "required": "true"}.items():
        repos.git(repo, "config", f"filter.locked.{name}", value)
    with pytest.raises(longrein.LongreinError, match=r"Cannot check .* no key.*without a worktree"):
        run(repo)
    assert (repos.git(repo, "branch"), [*home.glob(".longrein/worktrees/*")]) == ("* main\n", [])


def test_a_large_untracked_file_is_there_for_the_task_and_never_enters_git(repo):
    repos.write(repo, {"data.bin": os.urandom(LARGE)})
    report = run(repo, {"calc.py": NOTED})
    assert Path(report.worktree, "data.bin").stat().st_size == LARGE
    applied = cli("tasks", "apply", "--json", cwd=repo).json
    assert (applied["files"], applied["as_verified"]) == (["calc.py"], True)
    repos.write(repo, {"data.bin": os.urandom(LARGE)})
    assert not cli("tasks", "apply", "--json", cwd=repo).json["as_verified"]
    assert cli("tasks", "discard", cwd=repo).exit_code == 0
    assert sum(file.stat().st_size for file in (repo / ".git").rglob("*")) < LARGE / 10


@pytest.mark.parametrize("new", ["small", None])
@pytest.mark.parametrize("user_too", [False, True])
def test_a_tasks_change_to_a_large_untracked_file_never_costs_the_users(repo, new, user_too):
    repos.write(repo, {"data.bin": b"a" * LARGE})
    run(repo, {"data.bin": new}, verify=False)
    if user_too:
        repos.write(repo, {"data.bin": "mine"})
    cli("tasks", "apply", cwd=repo)
    file = repo / "data.bin"
    assert (file.read_text() if file.exists() else None) == ("mine" if user_too else new)
