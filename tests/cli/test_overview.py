"""`longrein tasks list`, `watch` and `usage`."""

import re
import threading

import longrein
from longrein.testing import FakeAgent
from rig.faces import LONGREIN, background, cli
from rig.repos import RIGHT, WRONG
from rig.screen import Screen


def test_the_list_shows_phase_age_and_cost_live(repo, install_agent, model):
    model.script({"say": "Thought.", "until": (seen := threading.Event())})
    with Screen(LONGREIN, "tasks", "watch", cwd=repo, columns=80) as screen:
        screen.wait_for("No tasks yet")
        with background("run", "-C", repo, "--agent", install_agent("claude"), "Think\nabout it"):
            screen.wait_for("thinking")
            assert re.search(r" \d+ s  thinking +\$\?  claude  project: Think\n", cli("tasks", "list").stdout)
            seen.set()
            screen.wait_until(lambda: re.search(r"skipped +<\$0.01", screen.text))
        cli("tasks", "submit", "Later", cwd=repo)
        screen.wait_for("! Nothing runs the 1 queued task.")
        longrein.run("Tidy", project=repo, agent=FakeAgent([{"calc.py": f"# Adds.\n{RIGHT}"}]), worktree=True)
        screen.wait_until(lambda: re.match(r".*\n.*review: passed", screen.text))
        screen.press("\x03")
        screen.wait_until(lambda: screen.process.poll() == 0)


def test_usage_counts_first_attempts_and_keeps_an_unknown_cost_unknown(repo, install_agent):
    for edits in ([{"calc.py": WRONG}, {"calc.py": f"# A.\n{RIGHT}"}], [{"calc.py": RIGHT}], []):
        longrein.run("Go", project=repo, agent=FakeAgent(edits))
    paid = longrein.run("Go", project=repo, agent=install_agent("claude")).usage
    usage = cli("tasks", "usage", "--json").json
    claude, fake = usage["agents"]
    assert (claude["cost_usd"], claude["input_tokens"]) == (round(paid.cost_usd, 6), paid.input_tokens)
    assert (fake["tasks"], fake["first_passes"], fake["first_attempts"], fake["cost_usd"]) == (3, 1, 2, None)
    assert (len(usage["days"]), usage["total"]["unknown_cost"], usage["projects"][0]["name"]) == (
        30,
        3,
        str(repo),
    )
    assert re.search(r"fake +3 +0  50% \(1 of 2\)  unknown", cli("tasks", "usage").stdout)
