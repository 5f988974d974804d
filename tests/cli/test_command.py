"""`longrein run`, `doctor`, `trust` and `demo` as commands, with the real agents."""

import json
import shlex
import signal
import subprocess
import sys

import pytest

from rig import repos, wiring
from rig.faces import Terminal, background, cli, processes_in, wait_until
from rig.repos import RIGHT, WRONG


def break_then_mend(model, repo):
    calc = str(repo / "calc.py")
    model.script(
        {"tool": "Read", "args": {"file_path": calc}},  # Claude overwrites only what it has read.
        {"write": calc, "text": WRONG},
        {"say": "All tests pass."},
        {"write": calc, "text": RIGHT + "# mended\n"},
        {"say": "Mended."},
    )


def test_the_main_job(agent, model, make_repo):
    break_then_mend(model, repo := make_repo(repos.CALCULATOR))

    done = cli("run", "Refactor add", cwd=repo, fresh=True)

    assert done.exit_code == 0
    for expected in (
        "All tests pass.",
        "calc.py",
        "✗ test_calc.py::test_add",
        "failed → passed",
        "500 tokens in",
    ):
        assert expected in done.stdout
    assert "assert -1 == 5" in model.requests[3].text
    assert "Refactor add" in model.requests[3].text

    command = shlex.split(done.stdout.partition("Continue")[2])
    assert cli(*command[1:-1], "And now?").exit_code == 0
    assert "Refactor add" in model.requests[-1].text


def test_json_is_one_document_with_progress_on_stderr(agent, model, repo):
    break_then_mend(model, repo)

    done = cli("run", "-C", repo, "--agent", agent, "--json", "--fix-rounds", "0", "Go")

    report, verification = done.json, done.json["attempts"][0]["verification"]
    assert (done.exit_code, report["agent"], report["verdict"], report["error"]) == (1, agent, "failed", None)
    assert report["changed_files"] == verification["changed_files"] == ["calc.py"]
    assert (report["usage"]["cost_usd"] is None) == (agent == "codex")
    assert verification["modules"][0]["tests"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert "All tests pass." in done.stderr


def test_events_are_json_lines_and_continue_finds_the_last_session_from_another_folder(agent, model, repo):
    (repo / "sub").mkdir()
    first = cli("run", "--json", "Remember the walrus", cwd=repo).json
    events = [
        json.loads(line)
        for line in cli("run", "--events", "--continue", "Who?", cwd=repo / "sub").stdout.splitlines()
    ]

    assert (events[0]["type"], events[-1]["type"]) == ("task.started", "task.completed")
    assert events[-1]["report"]["session_id"] == first["session_id"]
    assert "walrus" in model.requests[-1].text


def test_the_agent_starts_in_the_named_folder_and_the_project_is_the_root(agent, model, repo):
    (repo / "docs").mkdir()
    model.script({"write": str(repo / "top.md"), "text": "x"}, {"shell": "touch here.md"})
    done = cli("run", "-C", repo / "docs", "--allow-command", "touch", "--json", "Go")
    assert done.json["changed_files"] == ["docs/here.md", "top.md"]


def test_with_no_terminal_a_request_is_refused_and_reported(agent, model, repo, tmp_path):
    model.script({"write": str(tmp_path / "outside"), "text": "x"})

    done = cli("run", "--json", "Go", cwd=repo)

    assert (done.exit_code, done.json["error"]["code"]) == (4, "refused")
    assert done.json["refused"] == [f"edit {tmp_path}/outside"]


def test_at_a_terminal_a_request_is_a_prompt_and_always_is_remembered(agent, model, repo, tmp_path):
    steps = [{"shell": f"touch {tmp_path}/{name}", "escalate": True} for name in ("never", "once", "always")]
    model.script(*steps)
    with Terminal("run", "-C", repo, "--no-verify", "Go") as terminal:
        for answer in ("n", "y", "a"):
            terminal.reply("Allow?", answer)
        terminal.finish()
    assert [(tmp_path / name).exists() for name in ("never", "once", "always")] == [False, True, True]

    model.script(*steps)
    assert len(cli("run", "--json", "Go", cwd=repo).json["refused"]) == 2
    assert f"touch {tmp_path}/always" in cli("trust", "--show", cwd=repo).stdout
    assert cli("trust", "--revoke", "--json", cwd=repo).json["always"] == []


def test_trust_lets_a_repositorys_hooks_run(install_agent, repo, tmp_path):
    install_agent("claude")
    hook = {"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}
    repos.commit(repo, {".claude/settings.json": {"hooks": {"SessionStart": [hook]}}})

    cli("run", "Go", cwd=repo)
    assert not (tmp_path / "ran").exists()
    cli("trust", cwd=repo)
    cli("run", "Go", cwd=repo)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reports_the_work_so_far_and_leaves_no_process(agent, model, repo, number):
    stubborn = "import os, signal, time; os.setsid(); signal.signal(15, signal.SIG_IGN)"
    model.script({"shell": f"""python3 -c "{stubborn}; open('begun', 'w'); time.sleep(987)" & wait"""})
    with background("run", "-C", repo, "--json", "--access", "full", "Go") as process:
        wait_until((repo / "begun").exists)
        process.send_signal(number)
        report = json.loads(process.communicate()[0])

    assert (process.returncode, report["status"], report["changed_files"]) == (130, "cancelled", ["begun"])
    assert processes_in(repo) == []


def test_interrupting_codex_in_its_sandbox_leaves_no_placeholder(install_agent, model, repo):
    model.script({"shell": "touch begun; sleep 987"})
    with background("run", "-C", repo, "--agent", install_agent("codex"), "--json", "Go") as process:
        wait_until((repo / "begun").exists)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert sorted(file.name for file in repo.iterdir()) == [".git", "begun", "calc.py", "test_calc.py"]


def test_the_timeout_bounds_the_agent(agent, model, repo):
    model.script({"shell": "sleep 987"})
    done = cli("run", "--access", "full", "--timeout", "4", "--json", "Go", cwd=repo)
    assert (done.exit_code, done.json["error"]["code"], processes_in(repo)) == (4, "timeout", [])


@pytest.mark.parametrize("size", [1_000_000, 1_100_000])
def test_a_huge_prompt_arrives_whole(agent, model, repo, size):
    prompt = "<" + "word " * (size // 5) + ">"
    assert cli("run", "-", stdin=prompt, cwd=repo).exit_code == 0
    assert model.requests[0].text.count("word ") >= size // 5 - 1


@pytest.mark.parametrize(
    "words", [["--help me, -C is broken"], ["- Cache it\n- Test it"], ["--", "--version"], ["/clear"]]
)
def test_a_prompt_that_looks_like_a_flag_or_command_is_text(agent, model, repo, words):
    assert cli("run", "--json", *words, cwd=repo).json["text"] == "ok"
    assert json.dumps(words[-1])[1:-1] in model.requests[0].text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_prompt_and_an_attachment_are_read_as_people_save_them(
    install_agent, model, repo, tmp_path, encoding
):
    install_agent("claude")
    (notes := tmp_path / "my notés.txt").write_bytes("crème\r\nbrûlée".encode(encoding))
    cli("run", "--attach", notes, "-", stdin="café".encode(encoding), cwd=repo)
    assert "\"café\\n\\n<attachment name='my notés.txt'>\\ncrème\\nbrûlée\\n" in model.requests[0].text


def test_escape_sequences_cannot_drive_the_terminal(agent, model, make_repo, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    repo = make_repo(repos.CALCULATOR)
    evil = "\x1b]0;title\x07\x1b[2J\x9b1mboo"
    test = f"def test_evil():\n    print({evil!r})\n    raise Exception({evil!r})\n"
    model.script(
        {"write": str(repo / "test_evil.py"), "text": test},
        {"write": str(repo.parent / evil), "text": "x"},
        {"say": f"say \x1b {evil}\rover"},
    )
    with Terminal("run", "-C", repo, "--fix-rounds", "0", "Go") as terminal:
        terminal.reply("Allow?", "n")
        assert terminal.finish() == 1

    assert r"\x1b]0;title" in terminal.screen  # What is to be approved is spelled out, not hidden.
    assert not set(terminal.screen.replace("\r\n", "")) & set("\x1b\x07\x9b\r")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--agent", "nobody", "Go"], "Choose one of: claude, codex"),
        ([" \n"], "prompt is empty"),
        (["-"], "prompt is empty"),
        (["-C", "/no/such/folder", "Go"], "no folder /no/such/folder"),
        (["--attach", "missing.png", "Go"], "Cannot attach missing.png"),
        (["--attach", sys.executable, "Go"], "Cannot attach"),
        (["--access", "root", "Go"], "readonly"),
        (["--timeout", "nan", "Go"], "above 0"),
        (["--allow-command", "a && b", "Go"], "one plain command"),
        (["--continue", "Go"], "no session to continue"),
        (["--jsno", "Go"], "--json"),
        (["fix", "the", "bug"], "Put it in quotes"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(repo, arguments, says):
    done = cli("run", "--json", *arguments, cwd=repo)

    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert says in done.stderr
    assert says in done.json["error"]["message"]
    assert cli("tasks", "list", "--json").json == []


@pytest.mark.parametrize("state", ["calc.py", "calc.py/state", "/proc/longrein"])
def test_an_unusable_state_folder_is_one_line(repo, monkeypatch, state):
    monkeypatch.setenv("LONGREIN_HOME", str(repo / state))
    done = cli("run", "--agent", "claude", "Go", cwd=repo)
    assert (done.exit_code, done.stderr.count("\n"), "LONGREIN_HOME" in done.stderr) == (2, 1, True)


def test_no_agent_at_all_points_to_doctor(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "longrein doctor" in cli("run", "Go", cwd=repo).stderr
    doctor = cli("doctor")
    assert (doctor.exit_code, "npm install -g @openai/codex" in doctor.stdout) == (1, True)


def test_doctor_names_versions_logins_and_remedies(agent, home, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def status():
        return next(found for found in cli("doctor", "--json").json["agents"] if found["name"] == agent)

    wiring.WIRE[agent](home, model.url, key=None)
    assert "not logged in" in status()["problem"]
    wiring.LOG_IN[agent](home)
    found = status()
    assert (found["problem"], found["version"].count("."), found["login"][:12]) == (None, 2, "subscription")
    assert cli("doctor").exit_code == 0


def test_the_demo_fails_then_passes_and_leaves_nothing(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TMPDIR", str(home))
    done = cli("demo")
    assert (done.exit_code, "edits are scripted" in done.stdout, "failed → passed" in done.stdout) == (
        0,
        True,
        True,
    )
    assert [file.name for file in home.iterdir()] == [".gitconfig"]


def test_version_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "longrein", "--version"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.startswith("longrein ")
    assert not {"asyncio", "psutil", "sqlite3"} & set(done.stderr.split())


def test_what_an_allowed_command_changes_at_readonly_is_verified(agent, model, repo):
    model.script({"shell": "sed -i s/+/-/ calc.py", "escalate": True})
    done = cli(
        "run", "--access", "readonly", "--allow-command", "sed", "--fix-rounds", "0", "--json", "Go", cwd=repo
    )
    assert (done.exit_code, done.json["changed_files"]) == (1, ["calc.py"])


def test_the_next_task_ends_what_a_killed_longrein_left(agent, model, repo):
    (repo / "wait.sh").write_text("touch begun; sleep 987")
    model.script({"shell": "sh wait.sh"})
    with background("run", "-C", repo, "--allow-command", "sh", "Go") as process:
        wait_until((repo / "begun").exists)
        process.kill()
        process.wait()

    assert cli("run", "--json", "Go", cwd=repo).json["changed_files"] == []
    assert processes_in(repo) == []
    assert repos.git(repo, "status", "--porcelain") == "?? begun\n?? wait.sh\n"
