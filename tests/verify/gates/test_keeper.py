"""Which gates run, what they may do, and how they are told of."""

import zipfile

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import native, repos
from rig.automation import WORKFLOW, gates, hooks, places, workflow
from rig.faces import cli
from rig.repos import LIGHT_CALCULATOR, RIGHT
from rig.verification import check_once, outcome

UNUSED = {"calc.py": f"import os\n{RIGHT}"}
RUFF = {**workflow("ruff check calc.py"), "ruff.toml": 'lint.select = ["F"]\n'}


@pytest.fixture
def linted(make_repo, need):
    need("ruff")
    return make_repo({**LIGHT_CALCULATOR, **RUFF})


def test_a_new_finding_fails_the_change_on_every_face(linted):
    repos.write(linted, UNUSED)
    done = cli("verify", "--json", "--junit", linted.parent / "junit.xml", cwd=linted)
    (finding,) = done.json["findings"]
    assert (done.exit_code, finding["code"], finding["path"], finding["line"]) == (
        1,
        "gate-failed",
        "calc.py",
        1,
    )
    assert done.json["gates"] == [
        {"name": "ruff", "source": WORKFLOW, "verdict": "failed", "because": "1 new finding."}
    ]
    assert "ruff in calc.py:1" in (linted.parent / "junit.xml").read_text()
    for flags in ([], ["--markdown"]):
        assert "calc.py:1: F401" in (said := cli("verify", *flags, cwd=linted).stdout)
        assert "ruff: failed. 1 new finding." in said
    assert cli("verify", "--no-gates", cwd=linted).exit_code == 0


def test_it_goes_back_to_the_agent_with_its_file_and_line(linted):
    agent = FakeAgent([UNUSED, {"calc.py": f"{RIGHT}\n"}])
    report = longrein.run("Go", project=linted, agent=agent)
    assert [gates(attempt.verification) for attempt in report.attempts] == [
        {"ruff": "failed"},
        {"ruff": "passed"},
    ]
    assert "calc.py:1: F401" in agent.prompts[1]
    assert longrein.run("Go", project=linted, agent=FakeAgent([UNUSED]), gates=False).verdict == "passed"


def test_a_real_agent_gets_it_from_the_command(linted, agent, model):
    calc = str(linted / "calc.py")
    read = {"tool": "Read", "args": {"file_path": calc}}  # Claude overwrites only what it has read.
    writes = [{"write": calc, "text": text} for text in (UNUSED["calc.py"], f"{RIGHT}\n")]
    model.script(read, writes[0], {"say": "Done."}, writes[1], {"say": "Mended."})
    report = cli("run", "--agent", agent, "--json", "Go", cwd=linted).json
    assert [attempt["verification"]["gates"][0]["verdict"] for attempt in report["attempts"]] == [
        "failed",
        "passed",
    ]
    assert "calc.py:1: F401" in model.requests[-1].text


def test_a_renamed_file_keeps_its_old_findings(linted):
    repos.commit(linted, {**workflow("ruff check"), "old.py": "import os\n"})
    repos.write(linted, {"old.py": None, "new.py": "# Moved.\nimport os\n"})
    verification = verify.check(linted)
    assert (verification.verdict, verification.gates[0].because) == (
        "passed",
        "The base has its 1 finding too.",
    )


@pytest.mark.parametrize(
    "edit",
    [
        {WORKFLOW: None},
        workflow("true"),
        {"longrein.toml": "gates = false"},
        {"ruff.toml": 'lint.select = ["E9"]'},
    ],
)
def test_a_change_cannot_drop_its_own_gate(linted, edit):
    repos.write(linted, UNUSED | edit)
    assert places(verify.check(linted)) == [("ruff", "calc.py", 1)]


def test_what_git_ignores_is_not_held_against_a_change(make_repo, need):
    need("flake8")
    repo = make_repo({"calc.py": RIGHT, **workflow("flake8"), ".gitignore": "build"})
    repos.write(repo, {"build/a.py": "import os\n", "calc.py": f"{RIGHT}# More.\n"})
    assert gates(verify.check(repo)) == {"flake8": "passed"}


def test_a_file_that_ci_names_may_be_renamed_and_is_still_checked(linted):
    repos.write(linted, {"calc.py": None, "sums.py": RIGHT, "test_calc.py": None})
    assert gates(check_once(linted)) == {"ruff": "passed"}
    repos.write(linted, {"sums.py": UNUSED["calc.py"]})
    assert places(check_once(linted)) == [("ruff", "sums.py", 1)]


@pytest.mark.parametrize(
    ("hook", "setting"), [("ruff", 'lint.select = ["D103"]'), ("ruff-format", "indent-width = 2")]
)
def test_new_settings_are_tried_on_all_files(make_repo, need, hook, setting):
    need("ruff")
    repo = make_repo({"calc.py": RIGHT, "ruff.toml": "", **hooks({"id": hook})})
    repos.write(repo, {"ruff.toml": setting})
    assert [failure.file for failure in check_once(repo).failures] == ["calc.py"]


def test_a_checker_that_has_to_write_does_so_in_a_copy(make_repo, need):
    need("node", "tsc")
    repo = make_repo({**workflow("npx tsc -b"), "tsconfig.json": "{}", "a.ts": "", "a.js": "// Mine."})
    repos.write(repo, {"a.ts": "let a: number = '';"})
    assert places(check_once(repo)) == [("tsc", "a.ts", 1)]
    assert repos.git(repo, "status", "--porcelain") == " M a.ts\n"


def test_the_user_may_let_it_relax_a_rule(linted):
    repos.write(linted, {**UNUSED, "ruff.toml": 'lint.select = ["E9"]'})
    assert verify.check(linted, allow_test_changes=True).verdict == "passed"


def test_settings_that_break_it_fail_only_the_change_that_brings_them(linted):
    repos.write(linted, {"ruff.toml": "nonsense = 1"})
    assert gates(verify.check(linted)) == {"ruff": "failed"}
    repos.commit(linted, {})
    repos.write(linted, UNUSED)
    verification = verify.check(linted)
    assert (verification.verdict, gates(verification)) == ("passed", {"ruff": "not-run"})


def test_a_hook_gets_only_the_changed_files_that_it_takes_and_rewrites_none(make_repo, need):
    need("ruff")
    config = hooks({"id": "ruff", "args": ["--fix", "--select=F"], "exclude": "^made"}, {"id": "ruff-format"})
    repo = make_repo({**LIGHT_CALCULATOR, **config})
    repos.write(repo, edits := {"-a.py": "import os\n", "made.py": "import  os\n"})
    assert places(verify.check(repo)) == [("ruff", "-a.py", 1), ("ruff format", "made.py", 1)]
    assert {name: (repo / name).read_text() for name in edits} == edits


def test_what_cannot_run_is_named_and_does_not_block(make_repo):
    files = workflow("flake8", "mypy ${{ steps.changed.outputs.files }}", "touch deployed")
    repo = make_repo({**LIGHT_CALCULATOR, **files, ".gitlab-ci.yml": "a: ["})
    repos.write(repo, UNUSED)
    verification = verify.check(repo, install=False)
    assert (verification.verdict, gates(verification)) == ("passed", {"flake8": "not-run", "mypy": "not-run"})
    assert "flake8 is not installed" in verification.gates[0].because
    assert [(found.code, found.path) for found in verification.findings] == [("unreadable", ".gitlab-ci.yml")]
    assert not (repo / "deployed").exists()


def test_the_version_of_a_hook_is_installed_outside_the_tree(make_repo, publish, home):
    source = """def main():
        print("calc.py:1:1: X{} no" * (is_bad := "os" in open("calc.py").read()))
        return is_bad
    """
    for version in ("1.0", "2.0"):
        with zipfile.ZipFile(publish(version, source.format(version[0]), name="flake8"), "a") as wheel:
            wheel.writestr(
                f"flake8-{version}.dist-info/entry_points.txt", "[console_scripts]\nflake8 = flake8:main"
            )
    repo = make_repo({**LIGHT_CALCULATOR, **hooks({"id": "flake8"}, rev="v1.0")})
    repos.write(repo, UNUSED)
    assert gates(verify.check(repo, install=False)) == {"flake8": "not-run"}
    assert verify.check(repo).failures[0].message.startswith("calc.py:1: X1 no")
    assert repos.git(repo, "status", "--porcelain", "--ignored") == " M calc.py\n"


def test_a_document_can_fail_its_formatter(make_repo, need):
    need("node", "prettier")
    repo = make_repo({**workflow("npx prettier --check README.md"), "package.json": {}, "README.md": "# A\n"})
    repos.write(repo, {"README.md": "# A\n\n*  b\n"})
    assert places(verify.check(repo)) == [("prettier", "README.md", 3)]


def test_doctor_shows_what_was_found_and_where(make_repo):
    tox = "[testenv]\ncommands = pytest --doctest-modules\n[testenv:types]\ncommands = mypy src"
    repo = make_repo(
        {**LIGHT_CALCULATOR, **workflow("tox -e py,types"), "tox.ini": tox, ".gitlab-ci.yml": "a: ["}
    )
    said = " ".join(cli("doctor", cwd=repo).stdout.split())
    assert (
        f"Test commands pytest --doctest-modules ({WORKFLOW} > tox.ini) "
        f"longrein starts the runner itself, with the options that choose tests. "
        f"Gates mypy src ({WORKFLOW} > tox.ini)" in said
    )
    assert ".gitlab-ci.yml cannot be read" in said


@pytest.mark.parametrize(
    ("file", "text", "line"),
    [
        ("unloaded.js", "const a = 1;\nfunction f( {\n", 3),
        ("unloaded.mjs", "import a from 'a';\nexport const b = ;\n", 2),
        ("unloaded.ts", "let a: number = 1;\nlet b = (;\n", 2),
        ("unloaded.js", "export const A = () => <b>JSX</b>;\n", None),
        ("unloaded.js", "function f(a: number) {}\n", 1),
        ("unloaded.js", "function f(a) { await a }\n", 1),
        ("fixtures/broken.js", "function f( {\n", None),
    ],
)
def test_a_file_that_no_test_loads_has_to_parse(make_repo, need, file, text, line):
    need("node")
    repo = make_repo({"longrein.toml": '[[checks]]\ncommand = "true"\nreplace = true'})
    repos.write(repo, {file: text})
    verification = check_once(repo, gates=False)
    assert (places(verification), verification.gates) == ([("syntax check", file, line)] if line else [], ())


GO = {
    "go.mod": "module example.com/a\n\ngo 1.21\n",
    "a.go": "package a\n",
    "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n',
}


@pytest.mark.parametrize("file", ["b.go", "b_windows.go"])
def test_go_code_behind_a_tag_has_to_compile(make_repo, tmp_path, monkeypatch, file):
    native.install_go(tmp_path, monkeypatch)
    repo = make_repo({"go.mod": GO["go.mod"], "a.go": GO["a.go"]})
    repos.write(repo, {file: '//go:build extra && !other\npackage a\nvar B int = ""\n'})
    assert places(check_once(repo)) == [("go build", file, 3)]


@pytest.mark.parametrize("file", ["b_windows.go", "_examples/b.go"])
def test_go_code_that_no_test_here_could_run_passes_if_it_compiles(make_repo, tmp_path, monkeypatch, file):
    native.install_go(tmp_path, monkeypatch)
    repo = make_repo(GO)
    for value, found in (("1", []), ('""', [("go build", file, 2)])):
        repos.write(repo, {file: f"package a\nvar B int = {value}\n"})
        verification = check_once(repo)
        assert (verification.verdict, places(verification)) == ("failed" if found else "passed", found)


def test_go_code_is_tested_under_a_tag_that_ci_tests_with(make_repo, tmp_path, monkeypatch):
    native.install_go(tmp_path, monkeypatch)
    tagged = "//go:build extra\npackage a\n"
    test = tagged + 'import "testing"\nfunc TestB(t *testing.T) { if B != 1 { t.Fail() } }\n'
    repo = make_repo(
        {**GO, **workflow("go test -tags extra ./..."), "b.go": tagged + "var B = 1\n", "b_test.go": test}
    )
    repos.write(repo, {"b.go": tagged + "var B = 2\n"})
    verification = check_once(repo)
    assert (outcome(verification), [f.test for f in verification.failures]) == (("failed",), ["TestB"])
