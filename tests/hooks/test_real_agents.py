"""Each real agent, headless, with the hooks that `hook install` gave it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import hooks, repos
from rig.faces import cli, wait_until

BETTER = "def add(a, b):\n    return b + a\n"


def edit(agent, file, text):
    """Some refuse to write a file that they have not read."""
    reads = {"claude": ("Read", "file_path"), "qwen": ("read_file", "file_path")}
    first = [{"tool": reads[agent][0], "args": {reads[agent][1]: str(file)}}] if agent in reads else []
    return [*first, {"write": str(file), "text": text}]


def test_a_failure_goes_back_and_the_turn_becomes_a_task(each_agent, model, repo, home):
    hooks.install(repo, each_agent)
    cli("memory", "add", "The accumulator must stay commutative.", cwd=repo)
    calc = repo / "calc.py"
    model.script(
        *edit(each_agent, calc, repos.WRONG),
        {"say": "All done."},
        {"write": str(calc), "text": BETTER},
        {"say": "Fixed."},
    )

    printed = hooks.headless(each_agent, repo, "Tidy the commutative accumulator")

    assert "must stay commutative" in model.requests[0].text
    assert "test_add" in model.requests[-2].text
    (task,) = hooks.tasks_of(repo)
    assert (task["agent"], task["prompt"].strip('"')) == (each_agent, "Tidy the commutative accumulator")
    assert [attempt["verification"]["verdict"] for attempt in task["attempts"]] == ["failed", "passed"]
    assert (task["grade"], task["changed_files"]) == ("checked", ["calc.py"])
    assert task["text"].strip().endswith("Fixed.")
    if each_agent != "codex":  # `codex exec` shows no hook's message.
        assert "longrein: ✓ passed, checked" in printed
    assert "+    return b + a" in cli("tasks", "diff", cwd=repo).stdout
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert calc.read_text() == repos.RIGHT
    wait_until(lambda: not [*(home / ".longrein/hooks").glob("*.sock")])


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_longrein_counts_the_rounds(name, install_agent, model, repo):
    hooks.install(repo, install_agent(name))
    tries = (
        [{"shell": f"echo 'def add(a, b): return {n}' > calc.py"}, {"say": "Done."}] for n in range(6, 12)
    )
    model.script(*(step for steps in tries for step in steps))

    hooks.headless(name, repo, "Change add")

    (task,) = hooks.tasks_of(repo)
    assert (len(model.requests), task["verdict"], len(task["attempts"])) == (6, "failed", 3)


def test_what_the_user_saves_during_an_answer_is_not_the_agents(agent, model, repo):
    hooks.install(repo, agent)
    model.script({"say": "It adds.", "delay": 1})

    with ThreadPoolExecutor() as pool:
        answering = pool.submit(hooks.headless, agent, repo, "What does add do?")
        wait_until(lambda: model.requests)
        repos.write(repo, {"calc.py": repos.WRONG})
        answering.result()

    (task,) = hooks.tasks_of(repo)
    assert (task["verdict"], task["changed_files"], len(model.requests)) == ("skipped", [], 1)


def test_a_subagents_change_is_verified_once_with_the_turn(install_agent, model, repo):
    hooks.install(repo, install_agent("claude"))
    order = {"description": "Edit", "prompt": "Edit calc.py", "subagent_type": "general-purpose"}
    model.script(
        {"tool": "Agent", "args": {**order, "run_in_background": False}},
        {"shell": "sed -i 's/a + b/b + a/' calc.py"},
        {"say": "Edited."},
    )

    hooks.headless("claude", repo, "Have calc.py edited")

    (task,) = hooks.tasks_of(repo)
    assert (task["verdict"], task["changed_files"]) == ("passed", ["calc.py"])


def test_inside_a_task_the_hooks_do_nothing(each_agent, model, repo, home):
    hooks.install(repo, each_agent)
    model.script({"shell": "echo x > notes.txt"}, {"say": "Done."})

    assert cli("run", "Take a note", "--agent", each_agent, "--access=full", cwd=repo).exit_code in (0, 3)

    assert len(hooks.tasks_of(repo)) == 1
    assert [file.name for file in (home / ".longrein/hooks").iterdir()] == ["projects.json"]
