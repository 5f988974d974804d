"""A task from the phone, end to end."""

from rig import repos
from rig.faces import processes_in


def test_a_task_is_fixed_verified_shown_and_undone(bot, model, repo):
    fixed = repos.RIGHT + "# Checked.\n"
    model.script(
        *({"shell": "python -V"}, {"tool": "Read", "args": {"file_path": f"{repo}/calc.py"}}),
        *({"write": f"{repo}/calc.py", "text": repos.WRONG}, {"say": "All **done**."}),
        *({"write": f"{repo}/calc.py", "text": fixed}, {"say": "Mended."}),
    )
    bot.press(bot.ask("Tidy add", "wants to"), "Allow")
    answer = bot.hear("passed")
    assert answer["text"].startswith(
        "All done.\n\nMended.\n\n✅ passed · tests: 2 passed · 1 fix round · calc.py"
    )
    bot.press(answer, "Diff")
    assert "+# Checked." in bot.hear("diff --git")["text"]
    bot.press(answer, "Undo")
    bot.hear("Undone")
    assert (repo / "calc.py").read_text() == repos.RIGHT
    assert "2 messages" not in bot.ask("/status", "Session")["text"]
    bot.ask("And again", "ok")
    assert "Tidy add" in model.requests[-1].text
    assert (bot.stop(), processes_in(repo)) == (0, [])
