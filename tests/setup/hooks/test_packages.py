"""The repository as a plugin, and as a hook of pre-commit's."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from longrein._setup.hooks.targets import TARGETS
from rig import hooks, repos
from rig.faces import LONGREIN, cli

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def longrein_on_path(tmp_path, home):
    (tmp_path / "bin/longrein").symlink_to(LONGREIN)


@pytest.mark.parametrize("target", TARGETS[:2], ids=lambda target: target.name)
def test_the_plugin_has_the_hooks_that_install_writes(target):
    shipped = json.loads((ROOT / f"plugin/{target.name}-hooks.json").read_text())["hooks"]

    assert shipped == {event: [{"hooks": [each]}] for event, each in target.handlers(["longrein"]).items()}


def test_the_plugin_blocks_a_stop(agent, model, repo, home):
    if agent == "codex":
        (config := home / ".codex/config.toml").write_text(config.read_text().replace("plugins = false", ""))
    for words in (
        ["marketplace", "add", ROOT],
        ["add" if agent == "codex" else "install", "longrein@longrein"],
    ):
        subprocess.run([agent, "plugin", *words], check=True, capture_output=True)
    hooks.install(repo, agent)
    model.script(
        {"shell": "sed -i s/+/-/ calc.py"}, {"say": "Done."}, {"shell": "sed -i 's/a - b/b + a/' calc.py"}
    )

    hooks.headless(agent, repo, "Change add")

    (status,) = cli("hook", "status", "--json", cwd=repo).json["hooks"]
    assert (status["file"], status["problem"]) == (None, None)
    (task,) = hooks.tasks_of(repo)
    assert (task["agent"], task["verdict"], len(task["attempts"])) == (agent, "passed", 2)


def test_pre_commit_stops_a_push_that_fails(make_repo, tmp_path):
    manifest = ".pre-commit-hooks.yaml"
    source = make_repo({manifest: (ROOT / manifest).read_text()}, "source")
    ours = {"id": "longrein", "language": "system", "args": ["--no-proof"]}  # Or it would need the network.
    config = {
        "repos": [
            {"repo": str(source), "rev": repos.git(source, "rev-parse", "HEAD").strip(), "hooks": [ours]}
        ]
    }
    repo = make_repo({**repos.LIGHT_CALCULATOR, ".pre-commit-config.yaml": json.dumps(config)})
    repos.git(tmp_path, "clone", "-q", "--bare", str(repo), "remote")
    repos.git(repo, "remote", "add", "origin", str(tmp_path / "remote"))
    subprocess.run([sys.executable, "-m", "pre_commit", "install", "-t", "pre-push"], cwd=repo, check=True)

    def push(branch):
        done = subprocess.run(["git", "push", "origin", branch], cwd=repo, capture_output=True, text=True)
        return done.returncode, done.stdout

    repos.commit(repo, {"calc.py": repos.WRONG})
    exit_code, said = push("main")
    assert (exit_code, "test_add" in said) == (1, True)

    repos.git(repo, "branch", "broken")
    repos.commit(repo, {"calc.py": "def add(a, b):\n    return b + a\n"})
    exit_code, said = push("broken")
    assert (exit_code, "is not what is checked out" in said) == (1, True)

    repos.write(repo, {"forgotten.py": ""})
    exit_code, said = push("main")
    assert (exit_code, "includes forgotten.py" in said) == (0, True)
