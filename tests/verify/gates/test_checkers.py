"""Each checker, for real: an old finding that has moved is let off, and a new one is named with its line."""

import os

import pytest

from longrein import verify
from rig import native, repos
from rig.automation import gates, places, workflow
from rig.verification import check_once

TRIVIAL = {"longrein.toml": '[[checks]]\ncommand = "true"\nreplace = true'}


def judged(make_repo, command, file, old, new, top, more=None):
    """`top` goes above the old text, and `new` below it."""
    repo = make_repo({**workflow(command), **TRIVIAL, file: old.format(top=""), **(more or {})})
    repos.write(repo, {file: (text := old.format(top=top) + new)})
    verification = check_once(repo)
    assert repos.git(repo, "status", "--porcelain") == f" M {file}\n"
    assert (repo / file).read_text() == text
    return [(name, path, text.split("\n")[line - 1].strip()) for name, path, line in places(verification)]


@pytest.mark.parametrize(
    ("name", "command", "old", "new"),
    [
        ("ruff", "ruff check --select F --fix --exit-non-zero-on-fix", "import os", "import re"),
        ("ruff format", "ruff format --check .", "a  = 1", "b  = 2"),
        ("black", "python -m black --check .", "a  = 1", "b  = 2"),
        ("flake8", "flake8 *.py --count", "import os", "import re"),
        ("mypy", "mypy --pretty code.py --no-site-packages", "a: int = ''", "b: str = 2"),
        ("pyright", "npx pyright", "a: int = ''", "b: str = 2"),
    ],
)
def test_python(make_repo, need, name, command, old, new):
    need(name.split()[0], *["node"] * (name == "pyright"))
    found = judged(
        make_repo,
        command,
        "code.py",
        f"{{top}}{old}\nimport sys\n\nprint(sys)\n".replace("\n\nprint(sys)", "  # noqa"),
        f"{new}\n",
        "# Top\n",
    )
    assert found == [(name, "code.py", new)]


ESLINT = {"eslint.config.mjs": "export default [{rules: {'no-var': 'error', 'no-debugger': 'warn'}}]"}


@pytest.mark.parametrize(
    ("name", "command", "file", "old", "new", "more"),
    [
        ("eslint", "npx eslint .", "a.js", "var a = 1;", "var b = 2;", ESLINT),
        ("eslint", "npx eslint --max-warnings 0", "a.js", "var a = 1;", "debugger;", ESLINT),
        ("prettier", "npx prettier --check '*.js'", "a.js", "let a =  1;", "let b =  2;", {}),
        ("biome", "npx biome lint .", "a.js", "if (a == 1) go();", "debugger;", {}),
        ("tsc", "npx tsc", "a.ts", "let a: number = '';", "let b: string = 2;", {"tsconfig.json": "{}"}),
    ],
)
def test_javascript(make_repo, need, name, command, file, old, new, more):
    need("node", name)
    assert judged(make_repo, command, file, f"{{top}}{old}\n\n", f"{new}\n", "// Top\n", more) == [
        (name, file, new)
    ]


@pytest.mark.parametrize(
    ("name", "command", "old", "new"),
    [
        ("gofmt", 'test -z "$(gofmt -l .)"', "var A =  1", "var B =  2"),
        ("go vet", "go vet ./...", "func A(a int) {{ a = a }}", "func B(b int) { b = b }"),
        ("golangci-lint", "golangci-lint run --enable-only unused", "func a() {{}}", "func b() {}"),
    ],
)
def test_go(make_repo, need, tmp_path, monkeypatch, name, command, old, new):
    native.install_go(tmp_path, monkeypatch)
    need(*[name] * (name == "golangci-lint"))
    more = {"go.mod": "module example.com/a\n\ngo 1.21\n"}
    assert judged(
        make_repo, command, "a.go", f"{{top}}package a\n\n{old}\n\n", f"{new}\n", "// Top\n", more
    ) == [(name, "a.go", new)]


@pytest.mark.parametrize(
    ("name", "command", "old", "new"),
    [
        ("rustfmt", "cargo fmt --all -- --check", "pub const A: u8 =  1;", "pub const B: u8 =  2;"),
        (
            "clippy",
            "cargo clippy -- -D warnings",
            "pub fn a() -> u8 {{ return 1; }}",
            "pub fn b() -> u8 { return 2; }",
        ),
    ],
)
def test_rust(make_repo, tmp_path, monkeypatch, name, command, old, new):
    programs = native.rust_programs()
    native.link(f"cargo-{command.split()[1]}", tmp_path / "bin", path=programs)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    more = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'}
    assert judged(make_repo, command, "src/lib.rs", f"{{top}}{old}\n\n", f"{new}\n", "// Top\n", more) == [
        (name, "src/lib.rs", new)
    ]


RULES = """\
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker"><module name="TreeWalker"><module name="TypeName"/></module></module>
""".replace("PUBLIC ", "PUBLIC\n")
POM = """\
<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<build><plugins><plugin>{}<executions><execution><id>style</id><goals><goal>check</goal></goals>
</execution></executions></plugin></plugins></build></project>
"""
PLUGINS = {
    "checkstyle": "<artifactId>maven-checkstyle-plugin</artifactId><version>3.6.0</version>"
    "<configuration><configLocation>rules.xml</configLocation></configuration>",
    "spotless": "<groupId>com.diffplug.spotless</groupId><artifactId>spotless-maven-plugin</artifactId>"
    "<version>3.5.0</version><configuration><java><trimTrailingWhitespace/></java></configuration>",
}


@pytest.mark.parametrize("name", PLUGINS)
def test_a_plugin_that_maven_binds_to_verify(make_repo, warm_mvn, name):
    file, more = (
        "src/main/java/A.java",
        {"pom.xml": POM.format(PLUGINS[name]), "rules.xml": RULES, ".gitignore": "target"},
    )
    found = judged(
        make_repo, "mvn -B verify", file, "{top}class a {{}} \n\n", "class b {} \n", "// Top\n", more
    )
    assert found == [(name, file, "class b {}")]


def test_a_checker_of_the_projects_own_environment_is_preferred(make_repo, make_venv):
    repo = make_repo({**workflow("flake8"), **TRIVIAL, ".gitignore": ".venv", "a.py": ""})
    make_venv(repo / ".venv")
    (own := repo / ".venv/bin/flake8").write_text(
        "#!/bin/sh\n! grep -Hn os a.py | sed 's/$/ X1 no/; s/:import os/:1:/' | grep ."
    )
    own.chmod(0o755)
    repos.write(repo, {"a.py": "import os\n"})
    assert gates(verify.check(repo)) == {"flake8": "failed"}
