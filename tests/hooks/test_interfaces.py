"""The hooks in Claude Code's and Codex's own terminal interface."""

import pytest

from rig import hooks, repos, wiring
from rig.faces import cli
from rig.screen import ESCAPE, Screen

BREAK, MEND = {"shell": "sed -i s/+/-/ calc.py"}, {"shell": "sed -i 's/a - b/b + a/' calc.py"}


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


@pytest.fixture
def screen(agent, model, repo, home):
    assert cli("hook", "install", cwd=repo).exit_code == 0
    if agent == "claude":
        project = {str(repo): {"hasTrustDialogAccepted": True}}
        key = {"approved": [wiring.KEY]}
        wiring.write(
            home / ".claude.json",
            {"hasCompletedOnboarding": True, "projects": project, "customApiKeyResponses": key},
        )
        argv = ["claude", "--permission-mode=default", "--allowedTools=Bash,Agent"]
    else:
        with (home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{repo}"]\ntrust_level = "trusted"\n')
        argv = ["codex", "--no-daemon", "--sandbox=workspace-write"]
    with Screen(*argv, cwd=repo) as opened:
        if agent == "codex":
            opened.wait_for("Trust all")
            opened.press_until("\x1b[B", "\u203a 2. Trust all")
            opened.press("\r")
        opened.wait_for("for shortcuts")
        model.script(*[{"say": "Ready."}] * 2)
        opened.enter("Hello")  # Codex asks for a title beside the first prompt, which takes a step.
        opened.wait_until(lambda: "Ready." in opened.text and len(model.requests) > (agent == "codex"))
        opened.wait_until(lambda: [task["verdict"] for task in hooks.tasks_of(repo)] == ["skipped"])
        opened.wait_until(lambda: "esc to interrupt" not in opened.text)
        yield opened


def test_a_failure_goes_back_and_the_user_sees_the_verdict(screen, model, repo):
    model.script(BREAK, {"say": "All done."}, MEND, {"say": "Fixed."})

    screen.enter("Change add")

    screen.wait_for("longrein: ✓ passed, checked · 2 tests")
    assert "test_add" in model.requests[2].text
    assert cli("hook", "status", cwd=repo).exit_code == 0


def test_an_interrupted_turn_ends_at_once_and_a_compaction_forgets_nothing(screen, model, repo):
    model.script(BREAK, {"say": "Never said.", "delay": 60})
    screen.enter("Change add")
    screen.wait_until(lambda: len(model.requests) == 2)

    screen.press(ESCAPE)

    screen.wait_until(lambda: hooks.tasks_of(repo)[-1]["status"] == "cancelled")
    model.script({"say": "A summary."})
    screen.enter("/compact")
    screen.wait_until(lambda: "compacted" in screen.text.lower() and "esc to interrupt" not in screen.text)
    model.script({"shell": "echo '# Adds.' >> calc.py"}, {"say": "Done."}, MEND)
    screen.enter("Add a comment")
    screen.wait_for("longrein: ✓ passed")
    assert "It has 1 failure to fix" in model.requests[2].text
    assert len(hooks.tasks_of(repo)) == 3
