"""What a project's automation comes to. Nothing runs."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein.verify._gates.plans import plans_of
from longrein.verify._project.project_file import ProjectFile, parse_project_file
from longrein.verify._routine.reader import habits_for, read_routine
from rig.automation import WORKFLOW, Files, hooks, workflow

pytestmark = pytest.mark.quick


def gates_of(files, settings=None):
    files = Files(files)
    plans = plans_of(read_routine(files), habits_for(files.paths), settings or ProjectFile())
    return [
        " ".join(
            [plan.checker.name, *plan.arguments, *[f"in {plan.step.folder}"] * (plan.step.folder != ".")]
        )
        for plan in plans
    ]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("ruff check src", ["ruff src"]),
        ("uv run --frozen --group lint ruff check --output-format=github .", ["ruff ."]),
        ("uvx ruff@0.5.0 format --check", ["ruff format"]),
        ("poetry run python3.12 -W error -m mypy --strict pkg", ["mypy --strict pkg"]),
        ("pip install ruff mypy\necho ruff check", []),
        ("cd web && npx eslint . --max-warnings 0", ["eslint . --max-warnings 0 in web"]),
        ("(cd web && npx tsc); flake8 > out.txt 2>&1", ["tsc in web", "flake8"]),
        ("DIRS='a b'\nmypy $DIRS ${MORE:-c}", ["mypy a b c"]),
        ('test -z "$(gofmt -s -l .)"', ["gofmt -s ."]),
        ("if [ -n \"`gofmt -l $(git ls-files '*.go')`\" ]; then exit 1; fi", ["gofmt ."]),
        ("mypy --python-version=3.12; mypy --python-version=3.13", ["mypy --python-version=3.12"]),
        ("go vet $(go list ./...)", ["go vet ./..."]),
        ("RUSTFLAGS=-Dwarnings cargo +stable clippy --all", ["clippy --all -- -Dwarnings"]),
        ("./mvnw -B clean deploy checkstyle:check", ["checkstyle checkstyle:check"]),
        ("./gradlew publish spotlessCheck -x pmdMain", ["spotless spotlessCheck"]),
        ("mypy . || true\nflake8 --exit-zero\nruff --version\nblack --check . || exit 1", ["black ."]),
        ("black .\nnpx prettier --write .\nruff check --fix\ncargo fmt", []),
        ("if ! mypy .; then echo no; fi; flake8 | tee a || true; flake8 a && b || true", []),
        ("if ! mypy .; then exit 1; fi", ["mypy ."]),
        ("set +e\nmypy\nexit 0", []),
        ("cat <<'END' > a\nmypy\nEND\ntimeout 300 flake8", ["flake8"]),
        ("uv run --directory a mypy; poetry -C b run flake8", ["mypy in a", "flake8 in b"]),
        ("go vet -tags slow $(go list ./...)", ["go vet -tags slow ./..."]),
        ("black .\ngit diff --exit-code", ["black ."]),
        ("twine upload dist/*; rm -rf /; npm publish", []),
    ],
)
def test_the_gates_in_a_script(script, found):
    assert gates_of(workflow(script)) == found


@pytest.mark.parametrize(
    ("files", "counts"),
    [
        (workflow("mypy", on=["push"]), True),
        (workflow("mypy", on={"push": {"branches": ["**"]}}), True),
        (workflow("mypy", on={"push": {"tags": ["v*"]}, "schedule": []}), False),
        (workflow("mypy", on={"push": {"branches": ["main"]}}), False),
        (workflow("mypy", **{"continue-on-error": True}), False),
        (workflow("mypy", **{"if": "startsWith(github.ref, 'refs/tags/')"}), False),
        (workflow("mypy", **{"if": "github.event_name == 'push' || github.event.pull_request.x"}), True),
        (workflow({"run": "mypy", "if": "${{ false }}"}), False),
        (workflow("mypy", on={"pull_request": {"types": ["closed"]}}), False),
        (workflow({"run": "mypy", "continue-on-error": "${{ true }}"}), False),
        ({".gitlab-ci.yml": "lint: {script: mypy, rules: [{allow_failure: true}]}"}, False),
        ({".gitlab-ci.yml": "spec: {}\n---\nbefore_script: [mypy]\nlint: {script: a}"}, True),
        (workflow({"run": "mypy", "shell": "pwsh"}), False),
        ({".gitlab-ci.yml": "lint:\n  script: [mypy]"}, True),
        ({".gitlab-ci.yml": ".a: &a\n  script: mypy\nlint:\n  <<: *a"}, True),
        ({".gitlab-ci.yml": ".a:\n  script: [mypy]\nlint:\n  script:\n  - !reference [.a, script]"}, True),
        (
            {
                ".gitlab-ci.yml": "include: [{local: /b.yml}]\nlint: {extends: .a}",
                "b.yml": ".a: {script: mypy}",
            },
            True,
        ),
        ({".gitlab-ci.yml": ".a: {script: mypy}"}, False),
        ({".gitlab-ci.yml": "lint: {script: mypy, allow_failure: true}"}, False),
        ({".gitlab-ci.yml": "lint: {script: mypy, only: [tags]}"}, False),
        ({".gitlab-ci.yml": "lint: {script: mypy, rules: [{if: $CI_COMMIT_TAG}]}"}, False),
        (hooks({"id": "mypy", "args": []}), True),
        (hooks({"id": "mypy", "args": [], "stages": ["manual"]}), False),
        (hooks({"id": "types", "entry": "uv run mypy"}, repo="local"), True),
        ({"Makefile": "test:\n\tmypy\n", "tox.ini": "[testenv]\ncommands = mypy"}, False),
    ],
)
def test_only_what_would_stop_a_pull_request_counts(files, counts):
    assert gates_of(files) == ["mypy"] * counts


TOX = """\
[tox]
envlist = py3{11,12}, lint
[shared]
places = src
[testenv]
commands =
    py311: mypy {posargs:{[shared]places}}
    - flake8
[testenv:lint]
changedir = {toxinidir}/pkg
commands = ruff check \\
    --select E
[testenv:release]
commands = black --check .
"""
NOX = """\
import nox
PLACES = ["src", "tests"]
nox.options.sessions = ["lint"]
@nox.session(tags=["style"])
def lint(session):
    session.run("flake8", *(session.posargs or PLACES))
@nox.session(name="types")
def other(session):
    session.run("mypy", "src", *session.posargs)
"""
MAKEFILE = """\
PLACES ?= src
PLACES += tests  # All of them.
RUN := uv run
all: lint
lint: types
\t@$(RUN) flake8 $(PLACES)
\t-black --check .
\t$(MAKE) -C web check
types:
\tmypy \\
\t  src
deploy:
\truff check
"""
SCRIPTS = {"prelint": "tsc", "lint": "run-s lint:*", "lint:a": "eslint .", "test": "prettier -c . && jest"}


@pytest.mark.parametrize(
    ("command", "files", "found"),
    [
        ("tox", {"tox.ini": TOX}, ["mypy src", "ruff --select E in pkg"]),
        ("tox run -e py311 -- other", {"tox.ini": TOX}, ["mypy other"]),
        ("tox", {"tox.ini": TOX + "[gh-actions]\npython =\n  3.11: py311"}, ["mypy src"]),
        ("tox -e a", {"pyproject.toml": '[tool.tox.env.a]\ncommands = [["mypy", "a b"]]'}, ["mypy a b"]),
        ("tox -elint", {"tox.ini": TOX}, ["ruff --select E in pkg"]),
        ("make a", {"Makefile": "include b.mk", "b.mk": "a:\n\tmypy"}, ["mypy"]),
        ("nox", {"noxfile.py": NOX}, ["flake8 src tests"]),
        ("nox -s types-3.12", {"noxfile.py": NOX}, ["mypy src"]),
        ("nox -t style", {"noxfile.py": NOX}, ["flake8 src tests"]),
        (
            "make",
            {"Makefile": MAKEFILE, "web/Makefile": "check:\n\tnpx tsc"},
            ["flake8 src tests", "tsc in web", "mypy src"],
        ),
        (
            "just ci",
            {"justfile": 'top := "src"\nci: lint\nlint *more:\n  mypy {{top}} {{ more }}'},
            ["mypy src"],
        ),
        ("npm run lint && npm test", {"package.json": {"scripts": SCRIPTS}}, ["tsc", "eslint ."]),
        (
            "yarn lint:a --quiet; pnpm biome ci",
            {"package.json": {"scripts": SCRIPTS}},
            ["eslint . --quiet", "biome ci"],
        ),
        ("pnpm -r lint", {"p/a/package.json": {"scripts": {"lint": "eslint"}}}, ["eslint in p/a"]),
        ("scripts/lint src", {"scripts/lint": '#!/bin/sh\ncd "$(dirname "$0")/.."\nmypy "$@"'}, ["mypy src"]),
        ("sh a.sh", {"a.sh": "sh a.sh x; make", "Makefile": "a: a\n\tmake a; mypy"}, ["mypy"]),
        ("mvn -B", {"pom.xml": "<defaultGoal>verify pmd:check</defaultGoal>"}, ["pmd pmd:check"]),
        ("./gradlew build", {"build.gradle": "plugins { id 'pmd' }"}, ["pmd pmdMain pmdTest"]),
    ],
)
def test_a_task_runner_is_followed(command, files, found):
    assert gates_of(workflow(command) | files) == found


def test_a_matrix_a_called_workflow_and_an_action_are_followed():
    called = {"on": {"workflow_call": {"inputs": {"top": {"default": "lib"}}}}}
    called["jobs"] = {"a": {"steps": [{"run": "flake8 ${{ inputs.top }}"}, {"uses": "./.github/actions/a"}]}}
    files = {
        **workflow(
            "${{ matrix.tool }} .", strategy={"matrix": {"tool": ["mypy"], "include": [{"tool": "pyright"}]}}
        ),
        ".github/workflows/pull.yml": {
            "on": "pull_request",
            "jobs": {"a": {"uses": "./.github/workflows/x.yml"}},
        },
        ".github/workflows/x.yml": called,
        ".github/actions/a/action.yml": {"runs": {"steps": [{"uses": "astral-sh/ruff-action@v3"}]}},
    }
    assert gates_of(files) == ["mypy .", "pyright .", "flake8 lib", "ruff"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("gates = false", []),
        ('gates = ["mypy"]', ["mypy"]),
        ('[[checks]]\ncommand = "mypy --strict src"', ["flake8"]),
        ('[[checks]]\nname = "flake8"\ncommand = "sh lint.sh"', ["mypy"]),
    ],
)
def test_longrein_toml_overrides_them(text, found):
    assert gates_of(workflow("mypy; flake8"), parse_project_file(text.encode())) == found


def test_a_version_comes_from_the_command_that_installs_it():
    files = workflow(
        "pip install 'ruff==0.5.1' black",
        {"uses": "golangci/golangci-lint-action@v8", "with": {"version": "v2.1"}},
    )
    assert read_routine(Files(files)).pins == {"ruff": "0.5.1", "golangci-lint": "2.1"}


@pytest.mark.parametrize(
    "broken",
    [
        {".github/workflows/a.yml": "on: [\n"},
        {".gitlab-ci.yml": "- a"},
        {"tox.ini": "x"},
        {"noxfile.py": "def"},
        hooks({"id": "mypy", "files": "a{99999999999999}"}),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_the_others_count(broken):
    files = workflow("tox; nox; mypy") | broken
    assert ([*read_routine(Files(files)).unread], gates_of(files)) == ([*broken], ["mypy"])


def test_aliases_and_variables_cannot_blow_up():
    laughs = "a0: &a0 [mypy, mypy]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
    files = {
        ".gitlab-ci.yml": laughs + "job: {script: [*a11, make]}",
        "Makefile": "A = $(A)$(A)$(A)$(A) x\na:\n\tflake8",
    }
    assert gates_of(files) == ["flake8"]


WORDS = st.sampled_from(
    [
        *"{}[]():=$'\"\\#&|;-\t\n ",
        "mypy",
        "make",
        "tox",
        "cd",
        "sh",
        "-c",
        "[testenv]\ncommands=",
        "test:\n\t",
        "${{",
        "}}",
        "npm run ",
        "export ",
    ]
)
TEXTS = st.lists(WORDS, max_size=14).map("".join)
KEYS = st.sampled_from(
    [
        "on",
        "jobs",
        "steps",
        "run",
        "uses",
        "with",
        "env",
        "if",
        "strategy",
        "matrix",
        "include",
        "script",
        "extends",
        "rules",
        "when",
        "repos",
        "hooks",
        "id",
        "entry",
        "files",
        "args",
    ]
)


def _holding(inner):
    return st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)


VALUES = st.recursive(TEXTS, _holding, max_leaves=8)


@settings(max_examples=60)
@given(TEXTS, st.dictionaries(KEYS, VALUES, max_size=4))
def test_no_text_breaks_the_reader_or_hides_another_file(text, table):
    files = {
        **dict.fromkeys(("Makefile", "justfile", "tox.ini", "noxfile.py", "a.sh"), text),
        **workflow("flake8 kept", f"make; just; tox; nox; sh a.sh; sh -c {shlex.quote(text)}"),
        ".github/workflows/z.yml": {"on": "push", "jobs": {"a": table, "b": {"steps": [table]}}},
        ".gitlab-ci.yml": {"a": table, **table},
        **hooks(table),
    }
    assert "flake8 kept" in gates_of(files)
    assert WORKFLOW not in read_routine(Files(files)).unread
