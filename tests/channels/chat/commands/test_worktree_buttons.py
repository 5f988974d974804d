"""A project whose tasks run in worktrees."""

from rig import repos
from rig.faces import processes_in
from rig.fault_run import SMALL_AGENT


def test_the_buttons_settle_a_branch(daemon, telegram, repo, install_agent, model):
    daemon.configure(
        repo, agent=install_agent("claude"), access="read-write", worktree=True, verify=False
    ).start()
    model.script(
        {"write": "a.txt", "text": "a"}, {"say": "One."}, {"write": "b.txt", "text": "b"}, {"say": "Two."}
    )
    first, second = daemon.ask("Make a", "One."), daemon.ask("Make b", "Two.")
    assert ("On the branch longrein/" in first["text"], repos.git(repo, "status", "--porcelain")) == (
        True,
        "",
    )
    daemon.press(first, "Apply")
    assert "not verified · b.txt" in daemon.hear("A later task")["text"]
    assert not (repo / "a.txt").exists()
    daemon.ask("/verify", "passed · your tree, not the task's branch")
    daemon.press(second, "Report")
    page = daemon.wait_for(lambda: [reply["document"] for reply in telegram.replies if "document" in reply])[
        0
    ]
    assert b"b.txt" in telegram.files[page["file_id"]]
    repos.write(repo, {"a.txt": "mine"})
    daemon.press(second, "Apply")
    conflict = daemon.hear("Nothing was applied")
    repos.write(repo, {"a.txt": None})
    daemon.press(conflict, "Apply")
    assert "did not pass: it was not verified" in daemon.hear("Applied.")["text"]
    assert [(repo / name).read_text() for name in ("a.txt", "b.txt")] == ["a", "b"]

    model.script(
        {"write": "c.txt", "text": "c"}, {"say": "Three."}, {"write": "d.txt", "text": "d"}, {"say": "Four."}
    )
    third = daemon.ask("Make c", "Three.")
    daemon.ask("Make d", "Four.")
    daemon.ask("Any doubts?", "ok")  # It changes nothing, so it has no buttons.
    daemon.press(third, "Discard")
    daemon.press(daemon.hear("A later task"), "Discard")
    daemon.hear("Discarded.")
    assert (repos.git(repo, "branch"), daemon.ask("And now?", "ok")["text"]) == ("* main\n", "ok")


def test_access_that_was_lowered_holds_for_what_was_queued(daemon, repo, install_agent, model):
    daemon.configure(repo, agent=install_agent("claude"), access="read-write").start()
    model.script({"say": "Slow.", "delay": 30})
    daemon.ask("Write it", "⏳")
    daemon.wait_for(lambda: model.requests)
    daemon.stop()
    model.script({"write": f"{repo}/a.txt", "text": "a"}, {"say": "Tried."})
    daemon.configure(repo, agent="claude", access="readonly").start().hear("Tried.")
    assert not (repo / "a.txt").exists()


def test_an_agent_that_was_chosen_under_full_access_is_not_resumed_under_less(daemon, repo, install_agent):
    install_agent("claude")
    daemon.configure(repo, access="full", memory=False, more=SMALL_AGENT).start()
    daemon.ask("/agent small", "Now: app · small")
    daemon.ask("it 60 slowly", "⏳")
    daemon.wait_for(lambda: "sleep 987" in processes_in(repo))
    daemon.stop()
    daemon.configure(repo, access="readonly", memory=False, more=SMALL_AGENT).start()
    assert "claude takes over" in daemon.hear("was interrupted")["text"]


def test_the_discard_button_asks_again_before_it_loses_a_hand_edit(daemon, repo, install_agent, model, home):
    daemon.configure(
        repo, agent=install_agent("claude"), access="read-write", worktree=True, verify=False
    ).start()
    model.script({"write": "a.txt", "text": "a"}, {"say": "One."})
    report = daemon.ask("Make a", "One.")
    (mine := next(home.glob(".longrein/worktrees/*/project")) / "mine.txt").write_text("mine")
    daemon.press(report, "Discard")
    refusal = daemon.hear("Nothing was discarded")
    assert ("mine.txt" in refusal["text"], mine.exists()) == (True, True)
    daemon.press(refusal, "Discard anyway")
    daemon.hear("Discarded.")
    assert not mine.exists()
