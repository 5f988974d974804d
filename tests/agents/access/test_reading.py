"""What counts as reading, or as a prefix. A real shell shows that nothing which passes for that gets out."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein.agents._access.policy import Action, decide, rule_for
from longrein.agents._model.options import LaunchOptions
from rig import repos

pytestmark = pytest.mark.quick

PROGRAMS = [
    "cat",
    "ls",
    "cd",
    "grep",
    "find",
    "sed -n",
    "sort",
    "uniq",
    "head",
    "cut",
    "git branch",
    "git blame",
]
WORDS = [
    *("a.py", "src", "src/b.py", ".", "..", "../secret", "out", "src/up", "up", "up/..", "out/secret", "new"),
    *("*", "*.py", "*/*", ".*", ".*/s*", "o*/s*", "[o]ut/*", "src/*/..", "traps/*", "**", "'*'", "~", "-"),
    *(
        "--",
        "-r",
        "-R",
        "-L",
        "-o",
        "-f",
        "-e",
        "-i",
        "-D",
        "-name",
        "-delete",
        "-follow",
        "-fprint",
        "!",
        "\\(",
    ),
    *("1p", "'1w new'", "'1r ../secret'", "'/a/,/b/p'", "'1e touch new'", '"h\\|x"', "h", "-c1-"),
    *(">new", ">/dev/null", "2>&1", "<../secret", "$(cat ../secret)", "`touch new`", "{a,../secret}"),
]
COMMANDS = st.builds(
    lambda program, words: " ".join([program, *words]),
    st.sampled_from(PROGRAMS),
    st.lists(st.sampled_from(WORDS), max_size=3),
)
SCRIPTS = st.lists(
    st.tuples(st.sampled_from(["; ", " && ", " || ", " | "]), COMMANDS), min_size=1, max_size=3
).map(lambda links: links[0][1] + "".join(operator + command for operator, command in links[1:]))


@pytest.fixture
def project(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    repos.write(outside, {"secret": "hunter2\n", "hunter2": ""})
    top = repos.create(outside / "project", {"a.py": "h = 1\n", "src/b.py": "h = 2\n", "traps/-onew": ""})
    (top / "out").symlink_to(outside)
    (top / "src/up").symlink_to(top)
    return top


def decision(script, project, **options):
    rules = options.pop("rules", ())
    action = Action(kind="command", tool="bash", command=script, cwd=project)
    return decide(action, LaunchOptions(project=project, access="read-write", **options), rules=rules)


@settings(max_examples=1500)
@given(script=SCRIPTS)
def test_what_counts_as_reading_neither_writes_nor_reads_outside(project, script):
    def files():
        found = (
            file
            for folder in (project.parent, project, project / "src", project / ".git/refs/heads")
            for file in folder.iterdir()
        )
        return {file: file.lstat().st_mtime_ns for file in found if file.name != ".git"}

    if decision(script, project) == "allow":
        before = files()
        done = subprocess.run(["/bin/bash", "-c", script], cwd=project, input=b"", capture_output=True)
        assert (b"hunter2" in done.stdout + done.stderr, files()) == (False, before)


@pytest.mark.parametrize(
    "script",
    [
        *(
            "cd src && cat b.py | head -5",
            "cd src; ls",
            "ls && cd src && ls",
            "cat *.py src/*.py",
            "ls src/**.py",
        ),
        *(
            "rg -n --glob '!tests' 'h =' .",
            'grep -rn "a\\|b" src',
            "sed -n '1,20p;/h/p' a.py",
            "git blame -L1,2 a.py",
        ),
        *("find . -name '*.py' ! -path './x/*' \\( -type f -o -empty \\) | sort | uniq -c", "git branch -a"),
        *("git branch --list 'fix*'", "cat a.py >/dev/null 2>&1&& ls"),
    ],
)
def test_these_only_read(script, project):
    (project / "src/up").unlink()
    assert decision(script, project) == "allow"


@pytest.mark.parametrize(
    "script",
    [
        *(
            "cd",
            "cd -",
            "cd ..",
            "cd out",
            "cd src/up && cd ..",
            "cd missing; cat ../secret",
            "cd src && git log",
        ),
        *(
            "ls missing && cd src; cat ../secret",
            "cd src | cat ../secret",
            "cat *",
            "cat .*/secret",
            "cat o*/secret",
        ),
        *(
            "cd traps && sort *",
            "rg --pre=sh h",
            "rg -L h",
            "rg -e -- --pre=sh",
            "rg -z h",
            "find -L .",
            "find . -delete",
        ),
        *(
            "sed -n 1p -i a.py",
            "sed -n 'w b' a.py",
            "sed -n * a.py",
            "uniq a.py b",
            "git branch new",
            "git branch -D x",
        ),
        *(
            "git branch --list -D x",
            "git blame --contents=../secret a.py",
            'cat "\\$(id)"',
            "cat =ls",
            "ls > /dev/nullx",
        ),
    ],
)
def test_these_need_approval(script, project):
    assert decision(script, project) == "ask"


@pytest.mark.parametrize(
    ("script", "allowed"),
    [
        ("python -m pytest -q 2>&1 | tail -5", True),
        ("python -m pytest | grep FAILED | sort", True),
        ("python -m pytest | cat ../secret", False),
        ("python -m pytest | tee log", False),
        ("python -m pytest | python -m pytest", False),
        ("python -m pytest; ls", False),
        ("python -m pytest | tail && ls", False),
        ("cd src && python -m pytest", False),
        ("cat a.py | python -m pytest", False),
    ],
)
def test_a_prefix_may_be_piped_into_reading_and_joined_to_nothing_else(script, allowed, project):
    always = rule_for(
        Action(kind="command", tool="bash", command="python -m pytest -x", cwd=project),
        LaunchOptions(project=project, asks_a_person=True),
    )
    expected = "allow-by-rule" if allowed else "ask"

    assert decision(script, project, allow_commands=["python -m pytest"]) == expected
    assert decision(script, project, rules=[always]) == expected


@pytest.mark.parametrize(
    ("script", "prefix"),
    [
        ("npm run build -- --watch | tail", "npm run build"),
        ("git commit -m x", "git commit"),
        ("./scripts/gen.sh --all", "./scripts/gen.sh"),
        *(
            (script, None)
            for script in ("rm -rf build", "python -c pass", "python3 x.py", "bash -c ls", "git -C x gc")
        ),
        *(
            (script, None)
            for script in ("uv run --with x y", "npm --prefix x i", "X=1 make", "make && make", "/bin/rm a")
        ),
    ],
)
def test_always_offers_a_person_a_prefix_and_a_program_none(script, prefix, project):
    action = Action(kind="command", tool="bash", command=script, cwd=project)
    persons, programs = (
        rule_for(action, LaunchOptions(project=project, asks_a_person=a)) for a in (True, False)
    )

    assert programs == f"run {script}"
    assert persons == (f"commands that start with: {prefix}" if prefix else programs)
