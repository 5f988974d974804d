"""Tests that read a document, or a file of another module."""

import pytest

from longrein import verify
from rig import native, repos
from rig.verification import check_once, outcome, paths

RUST = native.rust_programs()
PAGES = {"docs/guide.md": "fine", "README.md": "fine"}
WEB = {
    "js/package.json": {"scripts": {"test": "node --test"}},
    "js/v.js": "module.exports = require('./number.js')",
    "js/number.js": "module.exports = 'fine'",
    "js/v.test.js": "require('node:test')('loads', () => require('./v.js'))",
}


def python_test(files):
    return (
        "import glob, os, pathlib, re\nTOP = pathlib.Path(__file__).parent\nname = 'guide'\n"
        f"def test_reads():\n    assert all('fine' in open(file).read() for file in {files})\n"
    )


def is_chosen(make_repo, page, files):
    """With a check in the place of pytest: choosing reads the test, and never runs it."""
    check = '[[checks]]\ncommand = "true"\nreplace = true'
    repo = make_repo({**PAGES, page: "fine", "test_pages.py": python_test(files), "longrein.toml": check})
    repos.write(repo, {page: "broken"})
    return {"passed": True, "skipped": False}[check_once(repo).verdict]


def failed(repo):
    return [failure.file or failure.module for failure in check_once(repo).failures]


@pytest.mark.parametrize(
    "files",
    [
        "glob.glob('docs/*.md')",
        "(TOP / 'docs').iterdir()",
        "TOP.rglob('*.md')",
        "glob.glob('docs/guid?.md')",
        "TOP.rglob('*.[mM][dD]')",
        r"[file for file in TOP.rglob('*') if re.search(r'\.md$', file.name)]",
        "TOP.glob('*/guide.md')",
        "[f'{TOP}/docs/{name}.md']",
        "[os.path.join(up, f) for up, _, all in os.walk('.') for f in all if f.endswith('.md')]",
    ],
)
def test_a_page_that_a_python_test_reads_is_tested(make_repo, files):
    assert is_chosen(make_repo, "docs/guide.md", files)


@pytest.mark.parametrize("files", ["['README.md']", "glob.glob('docs/*.rst')", "(TOP / 'data').iterdir()"])
def test_a_page_is_not_tested_for_reading_others(make_repo, files):
    assert not is_chosen(make_repo, "docs/guide.md", files)


@pytest.mark.parametrize("page", ["docs/First steps.md", "docs/[id].md"])
def test_a_page_is_tested_whatever_its_name(make_repo, page):
    assert is_chosen(make_repo, page, [page])


def test_a_page_that_no_test_can_read_is_still_skipped(repo):
    others = {
        "setup.py": "import setuptools\nsetuptools.setup(long_description=open('README.md').read())",
        "docs/conf.py": "source_suffix = '.md'",
        "calc.py": repos.RIGHT + "# As README.md says.\nSIZE = '{0}E{1}'\n",
    }
    repos.commit(repo, {**PAGES, **others, "test_pages.py": python_test("['docs/guide.md']")})
    repos.write(repo, {"README.md": "other", "docs/new.md": ""})
    assert outcome(verify.check(repo)) == ("skipped", "inert")
    repos.commit(repo, {"setup.py": None})
    repos.write(repo, {"docs/guide.md": "fine too"})
    assert outcome(verify.check(repo)) == ("passed",)


def test_a_page_needs_no_test_of_the_code_that_names_it(make_repo):
    repo = make_repo({**PAGES, "pyproject.toml": "[project]", "tool.py": "HELP = 'README.md'"})
    repos.write(repo, {"README.md": "other"})
    assert outcome(verify.check(repo)) == ("skipped", "inert")


def test_a_page_behind_a_link_is_tested(repo):
    repos.write(repo, {**PAGES, "test_pages.py": python_test("['sample']")})
    (repo / "sample").symlink_to("docs/guide.md")
    repos.commit(repo, {})
    repos.write(repo, {"docs/guide.md": "broken"})
    assert failed(repo) == ["test_pages.py"]


@pytest.mark.parametrize("files", ["['../js/number.js']", "[TOP.parent / 'js' / 'number.js']"])
def test_a_python_test_runs_when_the_script_that_it_reads_changes(make_repo, need, files):
    need("node", "npm")
    python = {"py/pyproject.toml": "[project]", "py/test_web.py": python_test(files)}
    repo = make_repo(WEB | python)
    repos.write(repo, {"js/number.js": "module.exports = 2"})
    assert failed(repo) == ["py/test_web.py"]


def test_a_script_that_a_test_runs_stands_for_what_it_imports(make_repo, need):
    need("node", "npm")
    test = "import os\ndef test_runs():\n    assert os.system('node js/v.js') == 0\n"
    apart = {"other/pyproject.toml": "[project]", "other/test_it.py": "def test_it(): 'other.js'"}
    repo = make_repo({**WEB, **apart, "pyproject.toml": "[project]", "test_web.py": test})
    repos.write(repo, {"js/number.js": "module.exports = 2"})
    chosen = {module.path: module.because for module in check_once(repo).modules}
    assert (chosen["."], "js" in chosen) == ("it may read js/v.js", True)


def test_a_reader_does_not_vouch_for_the_module_that_it_reads(make_repo, need):
    need("node", "npm")
    web = {"js/package.json": {"scripts": {"build": "true"}}, "js/v.js": "// fine"}
    repo = make_repo({**web, "pyproject.toml": "[project]", "test_web.py": python_test("['js/v.js']")})
    repos.write(repo, {"js/v.js": "// fine too"})
    verification = check_once(repo)
    assert (outcome(verification), paths(verification)) == (("unverified", "no-tests"), [".", "js"])


def test_a_sibling_in_the_same_language_is_chosen_only_if_it_names_the_file(make_repo):
    def project(name, test):
        return {f"{name}/pyproject.toml": "[project]", f"{name}/test_{name}.py": test}

    files = project("tool", "def test_tool(): pass") | project("apart", "def test_apart(): 'tool', '*.py'")
    repo = make_repo(files | project("user", python_test("[TOP.parent / 'tool' / 'main.py']")))
    repos.write(repo, {"tool/main.py": "# fine"})
    assert paths(check_once(repo)) == ["tool", "user"]


READS_DOCS = {
    "node": {
        "package.json": {"scripts": {"test": "node --test"}},
        "a.test.js": "const fs = require('fs'); require('node:test')('reads', () => {"
        "for (const f of fs.readdirSync('docs')) if (fs.readFileSync(`docs/${f}`) != 'fine') throw f })",
    },
    "npm": {"package.json": {"scripts": {"test": "grep -q fine docs/*.md"}}},
    "go": {
        "go.mod": "module example.com/m\n\ngo 1.21\n",
        "a/a_test.go": 'package a\nimport ("os"; "testing")\nfunc TestReads(t *testing.T) {\n'
        'if text, _ := os.ReadFile("../docs/guide.md"); string(text) != "fine" { t.Fail() }\n}\n',
    },
    "cargo": {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": '#[test]\nfn reads() { for page in std::fs::read_dir("docs").unwrap() {\n'
        'assert_eq!(std::fs::read_to_string(page.unwrap().path()).unwrap(), "fine") } }\n',
    },
    "script": {
        "longrein.toml": '[[checks]]\ncommand = "sh gate.sh"\nreplace = true',
        "gate.sh": "grep -q fine docs/*",
    },
    "lint": {**repos.CALCULATOR, "longrein.toml": '[[checks]]\ncommand = "grep -rq fine docs"'},
}


@pytest.mark.timeout(300)
@pytest.mark.parametrize("reader", READS_DOCS)
def test_a_page_is_tested_whatever_reads_it(make_repo, need, tmp_path, monkeypatch, reader):
    if reader in ("node", "npm"):
        need("node", "npm")
    elif reader == "go":
        native.install_go(tmp_path, monkeypatch)
    elif reader == "cargo":
        for name in ("cargo", "rustc", "rustdoc"):
            native.link(name, tmp_path / "bin", path=RUST)
    repo = make_repo(PAGES | READS_DOCS[reader])
    repos.write(repo, {"docs/guide.md": "broken"})
    assert check_once(repo).verdict == "failed"
    repos.write(repo, {"docs/guide.md": "fine", "LICENSE": ""})
    assert check_once(repo).verdict == "skipped"
