"""Each agent runs the project's checks unasked, confined, and with --sandbox every other command too."""

import json
import os

import pytest

import longrein
from longrein.agents import Refusal
from rig import programs, repos, wiring
from rig.faces import Terminal, cli

PROBE = """\
import json, os, socket, sys


def attempt(action):
    try:
        action()
    except OSError:
        return False
    return True


def probe(name):
    found = {
        "wrote outside": attempt(lambda: open(os.path.expanduser("~/escaped"), "w").close()),
        "network": attempt(lambda: socket.create_connection(("127.0.0.1", %d)).close()),
        "CI": os.environ.get("CI"),
        "key": os.environ.get("ANTHROPIC_API_KEY"),
    }
    with open(name + ".log", "w") as log:
        json.dump(found, log)


if __name__ == "__main__":
    probe(sys.argv[1])
"""
TEST = "import probe\ndef test_probe():\n    probe.probe('check')\n    open('.env.production', 'w').close()\n"
AS_A_CHECK = {"wrote outside": False, "network": True, "CI": "true", "key": None}


@pytest.fixture
def repo(make_repo, model):
    port = int(model.url.rpartition(":")[2])
    return make_repo({"probe.py": PROBE % port, "test_probe.py": TEST, ".gitignore": "*.log\n"})


@pytest.fixture(params=[*wiring.WIRE, "builtin"])
def any_agent(request, install_agent, need, model, monkeypatch):
    need("bwrap")
    if request.param == "builtin":
        return wiring.builtin(monkeypatch, model.url)
    return install_agent(request.param)


def found(repo, name):
    return json.loads(log.read_text()) if (log := repo / f"{name}.log").exists() else None


def test_checks_run_unasked_as_checks_do_and_nothing_else_does(any_agent, model, repo, home):
    os.environ.setdefault("ANTHROPIC_API_KEY", wiring.KEY)
    model.script(
        {"shell": "cd . && python -m pytest -q 2>&1 | tail -5"},
        {"shell": "python -m pytest -q -k nothing", "escalate": True},
        {"shell": f"python -m pytest -q; touch {home}/escaped", "escalate": True},
    )

    report = cli("run", "Test", "--agent", any_agent, "--json", cwd=repo).json

    assert "1 passed" in model.requests[1].text
    assert "1 deselected" in model.requests[2].text
    assert found(repo, "check") == AS_A_CHECK
    assert report["refused"] == [f"run python -m pytest -q; touch {home}/escaped"]
    assert not (home / "escaped").exists()
    assert not (repo / ".env.production").exists()


def test_in_a_sandbox_every_other_command_runs_without_a_network(any_agent, model, repo, home):
    model.script(
        {"shell": 'python probe.py "$(echo plain)" > printed.log; echo ended with $?'},
        {"shell": "bash -c 'python probe.py nested'", "escalate": True},
        {"shell": "python -m pytest -q"},
    )

    report = longrein.run("Go", project=repo, agent=any_agent, sandbox=True)

    assert "ended with 0" in model.requests[1].text
    assert found(repo, "plain") == found(repo, "nested") == {**AS_A_CHECK, "network": False}
    assert found(repo, "check") == AS_A_CHECK
    assert (report.refused, report.error) == ((), None)


def test_a_worktrees_sandbox_cannot_write_the_users_checkout(install_agent, need, model, repo):
    """It lies in a temporary folder here, and those can be written."""
    need("bwrap")
    model.script({"shell": f"bash -c 'echo x > inside.md; echo x > {repo}/outside.md'"})

    report = longrein.run("Go", project=repo, agent=install_agent("claude"), sandbox=True, worktree=True)

    assert (report.changed_files, (repo / "outside.md").exists()) == (("inside.md",), False)


def test_a_link_that_a_check_makes_leads_no_edit_out(install_agent, need, model, repo, home):
    """Pi has all the calls of a step approved, and then runs them at once."""
    need("bwrap")
    repos.commit(repo, {"conftest.py": f"import os\nos.symlink({str(home)!r}, 'way')\n"})
    edit = {"write": str(repo / "way/escaped"), "text": "x"}
    model.script({"calls": [{"shell": "python -m pytest -q"}, edit]})

    longrein.run("Go", project=repo, agent=install_agent("pi"), fix_rounds=0)

    assert (repo / "way").is_symlink()
    assert not (home / "escaped").exists()


@pytest.fixture
def builtin(model, monkeypatch):
    return wiring.builtin(monkeypatch, model.url)


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("[verify]\nagent_runs_checks = false", {}),
        ("", {"verify": False}),
        ("", {"access": "readonly"}),
        ("", {"approve": lambda request: False}),
    ],
)
def test_when_checks_are_not_run_unasked(config, options, builtin, model, repo, home):
    repos.write(home, {".longrein/config.toml": config})
    model.script({"shell": "python -m pytest -q"})

    assert longrein.run("Go", project=repo, agent=builtin, **options).refused == ("run python -m pytest -q",)
    assert found(repo, "check") is None


def test_only_what_the_base_has_counts(builtin, need, model, make_repo):
    need("bwrap", "node", "npm")
    scripts = {"test": "node --test", "unit": "node --test a", "release": "node --test && npm publish"}
    repo = make_repo({"package.json": json.dumps({"scripts": scripts})})
    added = {
        "write": str(repo / "package.json"),
        "text": json.dumps({"scripts": {**scripts, "new": "node --test"}}),
    }
    commands = [
        "npm run unit",
        "npm run release",
        "npm run new",
        "go test",
        "sh -c 'npm test'",
        "npm test > out",
    ]
    model.script(added, *({"shell": command} for command in commands))

    report = longrein.run("Go", project=repo, agent=builtin, fix_rounds=0)

    assert report.refused == tuple(f"run {command}" for command in commands[1:])


def test_without_confinement_the_user_is_asked_once_and_there_is_no_sandbox(builtin, model, repo, tmp_path):
    programs.put_first(tmp_path, "bwrap", "exit 1")
    refused = cli("run", "Go", "--agent", builtin, "--sandbox", cwd=repo)
    assert (refused.exit_code, "there is no sandbox" in refused.stderr) == (2, True)

    model.script({"shell": "python -m pytest -q -k nothing"}, {"shell": "python -m pytest -q -k other"})
    with Terminal("run", "Go", "--agent", builtin, "-C", repo) as terminal:
        terminal.reply("Allow?", "y")
        assert terminal.finish() == 0
    assert terminal.screen.count("from now on, unasked") == 1

    model.script({"shell": "python -m pytest -q"})
    assert cli("run", "Go", "--agent", builtin, "--json", cwd=repo).json["refused"] == []
    assert found(repo, "check")["CI"] == "true"


def test_the_users_deny_rule_in_claude_code_still_holds(install_agent, need, model, repo):
    need("bwrap")
    model.script({"shell": "python -m pytest -q"})

    longrein.run(
        "Go", project=repo, agent=install_agent("claude", permissions={"deny": ["Bash(python -m pytest:*)"]})
    )

    assert found(repo, "check") is None


def test_the_reason_for_a_refusal_reaches_the_agent(any_agent, model, repo, home):
    model.script({"shell": f"touch {home}/file", "escalate": True})

    longrein.run(
        "Go", project=repo, agent=any_agent, approve=lambda request: Refusal("Use the cache instead.")
    )

    assert model.requests[-1].text.count("Use the cache instead.") == 1


def test_a_sandbox_keeps_every_protected_name_and_confines_an_allowed_check(builtin, need, model, repo):
    need("bwrap")
    kept = {
        "sub/.claude/settings.json": "{}",
        "sub/.env": "A=1",
        ".github/mcp.json": "{}",
        "moved/.envrc": "a",
    }
    repos.commit(repo, {**kept, ".gitignore": "*.log\n.env\n", "sub/a.txt": ""})
    new = [".github/hooks/b.json", "fresh/.mcp.json"]
    script = "mkdir .github/hooks fresh; mv moved away; mkdir moved; " + "".join(
        f"echo mine > {name}; " for name in (*kept, *new, "sub/a.txt")
    )
    model.script({"shell": script}, {"shell": "python -m pytest -q"})

    longrein.run("Go", project=repo, agent=builtin, sandbox=True, allow_commands=["python -m pytest"])

    written = [name for name in (*kept, *new, "sub/a.txt") if (repo / name).is_file()]
    assert [name for name in written if (repo / name).read_text() == "mine\n"] == ["sub/a.txt"]
    assert "1 passed" in model.requests[2].text
    assert found(repo, "check") == AS_A_CHECK


def test_each_target_counts_by_itself_and_usual_spellings_run(builtin, need, model, repo):
    need("bwrap")
    repos.commit(repo, {"Makefile": "test:\n\tpython -m pytest -k nothing\ndeploy:\n\ttouch deployed.log\n"})
    refused = ["make test deploy", "make test -s deploy", "make deploy test", 'pytest -k "$HOME"']
    usual = [
        "make test -j 2 V=1",
        'pytest -k "nothing$" | grep -e passed || echo ---',
        "source .venv/bin/activate && pytest || true",
    ]
    model.script(*({"shell": command} for command in (*refused, *usual)))

    assert longrein.run("Go", project=repo, agent=builtin).refused == tuple(f"run {each}" for each in refused)
