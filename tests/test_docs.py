"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rig import repos
from rig.faces import LONGREIN, check_flags

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
WITHOUT_A_DAEMON = re.compile(r"longrein (doctor|run(?! --issue)|verify|memory|tasks (?!submit))")


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


def examples(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL), 1)
    ]


@pytest.mark.parametrize("code", examples("python"))
def test_a_python_example_runs(code, repo, install_agent):
    if "longrein.run(" in code:
        install_agent("claude")
    done = subprocess.run([sys.executable, "-c", code], cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "script", [e for e in examples("sh") if all(map(WITHOUT_A_DAEMON.match, e.values[0].splitlines()))]
)
def test_a_shell_example_runs(script, repo, install_agent, model, tmp_path):
    (tmp_path / "bin/longrein").symlink_to(LONGREIN)
    install_agent("claude")
    install_agent("codex")
    for number, line in enumerate(script.splitlines()):
        model.script({"write": f"new_{number}.py", "text": "A = 1\n"})
        done = subprocess.run(line, shell=True, cwd=repo, capture_output=True, text=True, input="")
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.quick
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_commands_and_links_that_exist(page):
    text = page.read_text()
    for code in re.findall(r"```sh\n(.*?)```|`([^`\n]+)`", text, re.DOTALL):
        for command in re.findall(
            r"(?:^|[ (])(longrein (?!longrein)-*[a-z][^|<>&)$#\n]*)", "".join(code), re.MULTILINE
        ):
            check_flags(shlex.split(command))
    for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', re.sub("(?s)```.*?```", "", text)):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), target


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.quick
def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    names = [str(page.relative_to(ROOT)) for page in PAGES if page.name != "README.md"]
    assert [name for name in names if f"({name})" not in readme] == []


@pytest.mark.quick
def test_the_lists_of_flags_keys_and_codes_are_those_of_the_code():
    for page, text in runpy.run_path(ROOT / "docs/tools/write_reference.py")["pages"]().items():
        assert page.read_text() == text, "Run `make reference`."


@pytest.mark.quick
def test_the_manual_stays_short():
    words = {page.name: len(page.read_text().split()) for page in PAGES}
    assert sum(words.values()) <= 26_000
    assert words["README.md"] + words["tutorial.md"] + words["concepts.md"] <= 15 * 160  # Words a minute.


def test_the_readmes_picture_is_what_the_demo_shows_today(need):
    def words(picture):
        return re.sub(r"\([\d.]+ s\)|\b[0-9a-f]{12}\b", "", re.sub("<[^>]*>", "", picture)).split()

    need("bwrap")
    drawn = subprocess.run([sys.executable, ROOT / "docs/tools/draw_demo.py"], capture_output=True, text=True)
    assert words(drawn.stdout) == words((ROOT / "docs/demo.svg").read_text()), "Run `make picture`."
