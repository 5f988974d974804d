"""Help, completion, and lines that fit the terminal."""

import io
import re
import shlex
import subprocess

import click
import pytest

import longrein
from longrein._cli.terminal.console import Console
from longrein._cli.views.markdown import MarkdownStream
from longrein.testing import FakeAgent
from rig.faces import LONGREIN, Terminal, check_flags, cli, commands
from rig.repos import CALCULATOR, RIGHT, WRONG

VISIBLE = {name: context for name, context in commands().items() if not context.command.hidden}


@pytest.mark.quick
@pytest.mark.parametrize("name", VISIBLE)
def test_help_fits_80_columns_explains_every_flag_and_has_examples_that_parse(name):
    context = VISIBLE[name]
    context.terminal_width = 78
    text = context.get_help()
    assert [line for line in text.splitlines() if len(line) > 80] == []
    assert [
        p.name for p in context.command.params if isinstance(p, click.Option) and not (p.help or p.hidden)
    ] == []
    assert not re.search(r"\bjobs?\b", text.replace("--jobs", ""))  # Users know them as tasks.
    block = re.search(r"Examples?:\n((?:    .*\n)+)", text)
    assert block, text
    examples = re.findall(r"(?<=[ (])longrein [a-z][^|<>&)$\n#]*", block[1].replace("\\\n", " "))
    assert any(example.startswith(name) for example in examples)
    for example in examples:
        check_flags(shlex.split(example))


@pytest.mark.parametrize("name", [name for name in commands() if name.count(" ") == 1])
def test_each_command_loads_in_a_new_process(name):
    """Most tests start from a process that has every module, where no order of imports can fail."""
    assert cli(name.split()[1], "--help", fresh=True).stdout.startswith(f"Usage: {name}")


def _offered_by_bash(line):
    words = line.split(" ")
    script = f"""
        eval "$(longrein completion bash)"
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p longrein | sed 's/.*-F \\([^ ]*\\).*/\\1/') longrein
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.split()


def test_bash_completes_commands_flags_agents_and_task_ids(repo, home, tmp_path):
    (tmp_path / "bin/longrein").symlink_to(LONGREIN)
    assert _offered_by_bash("longrein tasks show ") == []
    assert not (home / ".longrein").exists()
    report = longrein.run("Tidy add", project=repo, agent=FakeAgent(), verify=False)
    (home / ".longrein/config.toml").write_text('[agents.goose]\ncommand = "goose"\n')

    assert _offered_by_bash("longrein ta") == ["tasks"]
    assert _offered_by_bash("longrein run --acc") == ["--access"]
    assert _offered_by_bash("longrein run --access read") == ["readonly", "read-write"]
    assert _offered_by_bash("longrein run --agent g") == ["gemini", "goose"]
    assert _offered_by_bash(f"longrein tasks undo {report.id[:2]}") == [report.id]


@pytest.mark.parametrize("zshrc", ["", "autoload -Uz compinit && compinit -i\n"])
def test_zsh_completes_whether_or_not_its_completion_was_on(need, home, tmp_path, zshrc):
    need("zsh")
    (tmp_path / "bin/longrein").symlink_to(LONGREIN)
    (home / ".zshrc").write_text(zshrc + cli("completion", "zsh").stdout)
    # After the Tab, Ctrl-A goes to the start of the line, to print it rather than run it.
    script = r"""
        zmodload zsh/zpty && zpty shell zsh -i
        zpty -w shell $'longrein run --agent ge\t\x01print -l >completed '
        zpty -w shell exit
        zpty -r shell
    """
    screen = subprocess.run(["zsh", "-fc", script], capture_output=True, text=True).stdout
    assert "not found" not in screen
    assert (tmp_path / "completed").read_text().split() == ["longrein", "run", "--agent", "gemini"]


def test_fish_completes(need, home, tmp_path):
    need("fish")
    (tmp_path / "bin/longrein").symlink_to(LONGREIN)
    (home / ".config/fish/completions").mkdir(parents=True)
    (home / ".config/fish/completions/longrein.fish").write_text(cli("completion", "fish").stdout)
    done = subprocess.run(
        ["fish", "-c", "complete -C 'longrein run --agent ge'"], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("gemini\n", "")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_report_is_wrapped_between_words_at_a_terminal_and_not_in_a_pipe(repo, monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    notes = {f"a_rather_long_name_for_a_page_{number}.md": "Text\n" for number in range(5)}
    agent = FakeAgent(edits=[{**notes, "calc.py": WRONG}, {"calc.py": RIGHT}])
    report = longrein.run("Tidy add", project=repo, agent=agent)
    files = ", ".join(report.changed_files)

    with Terminal("tasks", "show", report.id, columns=80) as terminal:
        assert terminal.finish() == 0

    assert ("\x1b[" in terminal.screen) == (not no_color)
    lines = re.sub(r"\x1b\[\d+m", "", terminal.screen).splitlines()
    rows = lines[next(n for n, line in enumerate(lines) if line.startswith("Verdict")) :]
    assert [row for row in rows if len(row) > 80 and not row.startswith("Continue")] == []
    assert f"Files     {files}" in "\n".join(rows).replace(f"\n{' ' * 10}", " ")
    assert f"Files     {files}\n" in cli("tasks", "show", report.id).stdout


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See src/__init__.py", "src/__init__.py"),
        ("[1]: https://example.com/notes", "example.com/notes"),
        ("![shot](out/shot.png)", "out/shot.png"),
        ("| a | b |\n|-|-|\n| `int | None` | last |", "last"),
        (f"| a | b |\n|-|-|\n| {'long/' * 40}end.py | {'wide' * 40} |", "end.py"),
        ("It **adds**:\n```python\nx = 1\n```", "It adds:"),
    ],
    ids=len,
)
def test_drawing_the_agents_markdown_loses_no_word(text, shown):
    console = Console(stream := io.StringIO())
    console.is_plain = False
    (words := MarkdownStream(console)).add(text)
    words.end()
    assert shown in re.sub(r"\x1b\[[\d;]*m", "", stream.getvalue())


def test_a_running_check_is_a_line_that_its_result_replaces_but_stays_in_a_log(make_repo):
    repo = make_repo(CALCULATOR)
    with Terminal("verify", "-C", repo) as terminal:
        assert terminal.finish() == 0
    assert re.search(r"pytest… 0:\d\d\x1b\[0m\x1b\[K\r\x1b\[K  pytest:\x1b\[32m 2 passed", terminal.screen)
    assert "  pytest: started\n  pytest: 2 passed" in cli("verify", "-C", repo).stdout


@pytest.mark.parametrize(("typed", "meant"), [("verfy", "verify"), ("task", "tasks"), ("fix the bug", "run")])
def test_a_mistyped_command_gets_a_suggestion(typed, meant):
    done = cli(typed)
    assert (done.exit_code, f"Did you mean {meant!r}?" in done.stderr) == (2, True)


def test_doctor_fits_the_terminal_and_asks_for_the_projects_package_manager(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("NO_COLOR", "1")
    (repo / "pnpm-lock.yaml").touch()
    with Terminal("doctor", "-C", repo, columns=80) as terminal:
        terminal.finish()
    assert [line for line in terminal.screen.splitlines() if len(line) > 80 and "/" not in line] == []
    assert "pnpm was not found on PATH" in terminal.screen


def test_show_tells_a_false_claim_from_the_attempt_that_passed(repo):
    edits = [{"calc.py": WRONG}, {"calc.py": f"{RIGHT}# Mended.\n"}]
    longrein.run("Go", project=repo, agent=FakeAgent(edits=edits, replies=["All tests pass.", "Mended."]))
    shown = cli("tasks", "show", cwd=repo).stdout
    assert "Attempt 1 by fake: failed\nAll tests pass.\n  ✗ test_calc.Add.test_add\n" in shown
    assert "Attempt 2 by fake: passed\nMended.\n" in shown
