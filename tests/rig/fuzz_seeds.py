"""Where the fuzzing of each parser starts."""
# ruff: noqa: E501 - the samples keep their own lines

from rig.automation import WORKFLOW

ODD = [
    "null",
    "[]",
    "{}",
    "true",
    "-1",
    "1e999",
    '""',
    "9" * 30,
    "\\u0000",
    "\\ud800",
    "${{ ",
    " }}",
    "$(",
    "&a ",
    "*a",
]

SHELL_LINES = {
    "pipeline": "npm test -- -t 'adds; it' \"a b\" 2>&1 | tail -5",
    "chain": "cd src && rg -n 'x\\|y' *.py || git log --oneline; sed -n 1,9p a\\ b 2>/dev/null",
    "wrapped": "/bin/bash -lc 'find . -name \"*.md\" | sort -u | wc -l'",
}

REPORTS = {
    "junit": """<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="s" failures="1">
<testcase classname="C" name="a" file="a.py"><failure message="m">t</failure><system-out>o</system-out></testcase>
<testcase name="b" status="notrun"><skipped/></testcase><error>e</error></testsuite></testsuites>""",
    "tap": """TAP version 13\n# Subtest: g\n    ok 1 - a # SKIP\n    1..1\nok 1 - g\nnot ok 2 - b
  ---\n  at: a.js:1:2\n  ...\nnot ok 3 # TODO\n1..3\nBail out! x\n""",
    "lcov": "SF:a.js\nDA:1,1\nDA:2,0\nBRDA:1,0,0,-\nend_of_record\n",
    "istanbul": """{"a.js": {"statementMap": {"0": {"start": {"line": 1}}}, "s": {"0": 1},
"branchMap": {"0": {"loc": {"start": {"line": 1}}}}, "b": {"0": [1, 0]}}}""",
    "pytest": """{"test": "a.py::t", "file": "a.py", "outcome": "failed", "message": "E x"}
{"test": "a.py::u", "outcome": "passed"}\n{"imported": {"calc": "/x/calc.py"}}\n{"finished": true}""",
    "django": "FAIL: test_a (app.tests.T.test_a)\n---\nAssertionError\n---\nRan 2 tests in 0.1s\n\nFAILED (failures=1, skipped=1)\n",
    "node": """{"started": true}\n{"test": "a", "file": "a.js", "outcome": "failed", "message": "m", "group": true}
{"exited": "/a.js", "by": "/b.js", "loading": true}\n{"finished": true, "whole": ["a.js"]}""",
    "jest": """{"testResults": [{"name": "a.js", "status": "failed", "message": "m",
"assertionResults": [{"fullName": "a", "status": "failed", "failureMessages": ["E\\n    at f (a.js:1:2)"]}]}]}""",
    "mocha": """{"stats": {}, "passes": [{"fullTitle": "a", "file": "a.js"}], "pending": [],
"failures": [{"fullTitle": "\\"before all\\" hook", "err": {"stack": "E\\n    at a.js:1:2"}}]}""",
    "totals": "Tests:       1 failed, 2 passed, 3 total\n Test Files  1 failed\n  2 passing (3ms)\n# pass 2\n# fail 0\n",
    "go": """{"Action":"start","Package":"p"}\n{"Action":"run","Package":"p","Test":"TestA/b"}
{"Action":"output","Package":"p","Test":"TestA/b","Output":"    a_test.go:3: no\\npanic: x\\n"}
{"Action":"fail","Package":"p","Test":"TestA/b"}\n{"Action":"build-output","ImportPath":"p [p.test]","Output":"a.go:1:1: x\\n"}
{"Action":"fail","Package":"p","FailedBuild":"p [p.test]"}\n""",
    "cargo": """     Running unittests src/lib.rs (target/debug/deps/calc-0a)\nrunning 2 tests\ntest a ... ok\ntest b ... FAILED
failures:\n---- b stdout ----\nthread 'b' panicked at src/lib.rs:3:5:\nfailures:\n    b
test result: FAILED. 1 passed; 1 failed; 0 ignored;\n   Doc-tests calc\nrunning 1 test\ntest src/lib.rs - f (line 3) ... ignored\n""",
}

AUTOMATION = {
    WORKFLOW: """on: {pull_request: {paths: [a]}, push: {branches: [main]}}
env: {A: b}
defaults: {run: {working-directory: .}}
jobs:
  test:
    if: github.event_name != 'schedule'
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [ubuntu-latest], task: [mypy], include: [{task: flake8}], exclude: [{os: x}]}}
    steps:
      - {uses: astral-sh/ruff-action@v3, with: {args: check, version: 0.5.0}}
      - run: uv run ${{ matrix.task }} . && pytest -m "not slow" --doctest-modules
        continue-on-error: ${{ matrix.task == 'x' }}
      - {run: "cargo clippy -- -D warnings; go test -tags a ./...; ./mvnw checkstyle:check", shell: bash}
  more: {uses: ./.github/workflows/ci.yml, with: {a: b}}
""",
    ".gitlab-ci.yml": """include: [{local: /.gitlab-ci.yml}]
variables: {A: b}
.base: &base {before_script: [cd web], rules: [{if: $CI_COMMIT_TAG, when: never}]}
lint: {<<: *base, extends: [.base], allow_failure: false, script: [!reference [.base, before_script], npx eslint $A]}
""",
    ".pre-commit-config.yaml": """exclude: ^docs/
repos:
  - {repo: https://example.com/ruff-pre-commit, rev: v0.5.0, hooks: [{id: ruff, args: [--fix], files: '\\.py$'}]}
  - {repo: local, hooks: [{id: a, entry: mypy src, language: system, types: [python], stages: [push]}]}
""",
    "Makefile": "SRC ?= a $(shell ls)\nifdef A\nB := $(SRC:.py=.o)\nendif\nlint: one\n\t@$(MAKE) -C . one\none:\n\t-mypy ${SRC} \\\n\t b\n",
    "justfile": "src := 'a'\nlint *args: (one 'x')\n    @ruff check {{src}} {{args}}\none x='y':\n    #!/bin/sh\n    mypy {{x}}\n",
    "tox.ini": """[tox]\nenvlist = py3{10,11}-a, lint\n[testenv]\nsetenv = A={toxinidir}\ncommands =
    py310: pytest {posargs:tests} {env:B:c}\n    {[testenv:lint]commands}\n[testenv:lint]\ncommands = flake8\n""",
    "noxfile.py": """import nox\nnox.options.sessions = ["lint"]\nA = ["a"]\n@nox.session(name="lint")\ndef lint(session):
    session.install("ruff==0.5.0")\n    session.run("ruff", "check", *A, *session.posargs, env={"A": "b"})\n""",
    "a.sh": """set -e\nf() { mypy "$@"; }\nfor d in a b; do (cd $d && f ${X:-.}); done\ncase $1 in a) flake8 ;; esac
test -z "$(gofmt -l . | tee x)" || exit 1\ncat <<END\nblack .\nEND\n""",
    "package.json": '{"scripts": {"prelint": "tsc -b", "lint": "run-p lint:* && pnpm -r x", "lint:a": "cross-env A=1 eslint ."}}',
}
