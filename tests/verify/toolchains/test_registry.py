"""A toolchain is one file and one entry of the registry, and nothing else in `verify` knows its language."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from longrein import verify
from longrein.verify._model.contract import Check, Module
from longrein.verify._model.facts import Facts
from longrein.verify._model.readings import Case, Results
from longrein.verify._project import layout
from longrein.verify._toolchains import registry
from rig import repos
from rig.verification import outcome, paths

_RUN_EACH = 'for test; do sh "$test" >&2 && echo "passed $test" || echo "failed $test"; done'


class Shell:
    """A folder with a `shell.project` is a module, and each `*.t.sh` in it is a test."""

    name = "shell"
    settings_files = ()

    async def survey(self, workspace):
        folders = layout.folders_with(workspace.files, ["shell.project"])
        return [Module(toolchain=self.name, path=f, name=f, suffixes=(".sh",)) for f in folders]

    async def checks(self, job, workspace):
        tests = [path for path in workspace.files if layout.contains(job.root, path) and self.is_test(path)]
        yield Check(
            kind="test", label="sh", argv=["sh", "-c", _RUN_EACH, "sh", *tests], folder=".", read=_read
        )

    def is_test(self, path):
        return path.endswith(".t.sh")

    def with_old_settings(self, path, old, new):
        return new


def _read(output):
    lines = re.findall(r"(?m)^(passed|failed) (.*)$", output)
    return Results.of([Case(name=Path(file).stem, file=file, outcome=said) for said, file in lines])


SHELL = Facts(name="shell", load=Shell, signs=("shell.project", ".sh"), lockfiles=("shell.lock",))
RIGHT, WRONG = "add() { echo $(($1 + $2)); }\n", "add() { echo $(($1 - $2)); }\n"


@pytest.fixture
def project(make_repo, monkeypatch):
    monkeypatch.setattr(registry, "TOOLCHAINS", (*registry.TOOLCHAINS, SHELL))
    files = {
        "calc/lib.sh": RIGHT,
        "calc/sum.t.sh": '. calc/lib.sh; [ "$(add 2 3)" = 5 ]',
        "calc/zero.t.sh": '. calc/lib.sh; [ "$(add 2 0)" = 2 ]',
        "other/true.t.sh": "true",
    }
    return make_repo({**files, "calc/shell.project": "", "other/shell.project": ""})


def test_the_changed_module_is_chosen_and_passes(project):
    repos.write(project, {"calc/lib.sh": RIGHT + "\n"})
    verification = verify.check(project)
    assert (outcome(verification), paths(verification)) == (("passed",), ["calc"])
    assert verification.modules[0].tests == verify.TestCounts(passed=2)


@pytest.mark.parametrize(("more", "preexisting"), [({}, False), ({"calc/shell.lock": "2"}, None)])
def test_a_failure_is_the_changes_unless_its_facts_say_that_the_base_cannot_tell(project, more, preexisting):
    repos.write(project, {"calc/lib.sh": WRONG, **more})
    verification = verify.check(project)
    assert verification.verdict == "failed"
    assert [(failure.test, failure.preexisting) for failure in verification.failures] == [
        ("sum.t", preexisting)
    ]


def test_a_deleted_test_is_noticed(project):
    repos.write(project, {"calc/lib.sh": WRONG, "calc/sum.t.sh": None})
    assert outcome(verify.check(project)) == ("unverified", "tests-weakened")


def test_a_project_loads_no_other_toolchain_and_no_parser_that_it_does_not_need(repo):
    script = "import sys; from longrein import verify; print(verify.check().verdict, *sys.modules)"
    verdict, *loaded = subprocess.check_output([sys.executable, "-c", script], cwd=repo, text=True).split()
    others = r".*_toolchains\.(?:javascript|cargo|go|jvm)\.(?!facts$).*|yaml|wcmatch"
    assert (verdict, [name for name in loaded if re.fullmatch(others, name)]) == ("passed", [])


LANGUAGES = re.compile(
    r"(?i:\b(?:python|pytest|unittest|django|doctests?|conftest|pip|uv|poetry|venv|javascript|typescript|node"
    r"|npm|npx|pnpm|yarn|bun|jest|vitest|mocha|rust|cargo|golang|java|jvm|kotlin|maven|mvn|gradle|ruby|php"
    r"|cmake|dotnet|gcc|clang)\d*\b)|\bGo\b|\"go\b|\bGO[A-Z]+\b|[A-Z]*(?:PYTHON|NODE_|JAVA_|CARGO_|VIRTUAL_ENV)"
    r"|\.(?:pyi?|pyc|[cm]?[jt]sx?|go|rs|kts?|scala|rb|cpp)\b"
)
EXCEPTIONS = {
    "_views/build_test.py": {"npm", "javascript"},  # The report of another program, as it was released.
}


def test_no_language_is_named_outside_the_toolchains():
    facts = registry.known()
    files = (*facts.manifests, *facts.lockfiles, *facts.package_folders, *facts.markers, *facts.installed)
    own = re.compile("|".join(re.escape(name.strip("*")) for name in files))
    top, named = Path(verify.__file__).parent, {}
    for file in top.rglob("*.py"):
        path, text = file.relative_to(top).as_posix(), file.read_text()
        words = {*LANGUAGES.findall(text), *own.findall(text)} - EXCEPTIONS.get(path, set())
        if "_syntax" in f"{path} {text}":  # There, it is a node of a syntax tree.
            words -= {"node", "Node"}
        if words and not path.startswith("_toolchains/"):
            named[path] = words
    assert named == {}
