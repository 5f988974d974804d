"""The daemon as a teammate on GitHub."""

import threading
import time

import pytest

from rig import cluster, repos, wiring
from rig.daemon import USER
from rig.faces import cli, wait_until
from rig.github.server import TOKENS
from rig.github.site import BOT, FORK, HOME, OWNER, STRANGER
from rig.repos import RIGHT, WRONG
from rig.web import WebPage

NOTED = f"# Adds.\n{RIGHT}"


@pytest.fixture
def start(daemon, hub, repo, install_agent):
    def start(table="", more="", agent=None):
        more = f'[github]\nprojects = ["app"]\npoll_seconds = 0.1\n{table}\n{more}'
        daemon.configure(
            repo,
            agent=agent or install_agent("codex"),
            access="read-write",
            fix_rounds=0,
            memory=False,
            more=more,
        )
        daemon.start()
        after_a_poll(hub)
        return daemon

    return start


def after_a_poll(hub):
    """A whole one has begun and ended."""
    seen = len(hub.calls)
    wait_until(lambda: sum(call[1].endswith("/issues") for call in hub.calls[seen:]) >= 3)


def ours(topic):
    return [each.body.partition("\n")[2] for each in topic.comments if each.body.startswith("<!-- longrein")]


def hear(daemon, topic, words, count=1):
    try:
        wait_until(lambda: len(ours(topic)) >= count and words in ours(topic)[count - 1])
    except AssertionError:
        raise AssertionError(f"{words!r} never came: {ours(topic)}\n{daemon.log}") from None
    return ours(topic)[count - 1]


def write(name, text):
    return {"write": name, "text": text}


def test_from_a_label_to_a_pull_request_through_a_review_and_two_repairs(start, hub, site, model, repo):
    site.comment(old := site.open("From before"), "/longrein")
    site.now += 1
    daemon = start()
    site.push("main", {"newer.md": "Than the checkout"})
    repos.write(repo, {"diary.txt": "private"})
    model.script(
        write("calc.py", NOTED) | {"until": (seen := threading.Event())},
        {"say": "Explained add in a comment."},
    )
    site.label(issue := site.open("add is a mystery", "Explain it."))
    hear(daemon, issue, "Working on it")
    seen.set()
    assert hear(daemon, issue, "Opened").startswith("✅ Opened https://example.com/octo/app/pull/3 · passed")
    (pull,) = site.pulls
    branch = pull.head[1]
    assert (pull.title, pull.body[:10], pull.draft) == ("Explained add in a comment", "Closes #2.", False)
    assert site.git("diff", "--name-only", "main", branch).split() == ["calc.py"]
    assert "/pull/3" in daemon.hear("octo/app#2")["text"]

    site.push(branch, {"colleague.md": "Meanwhile"})
    site.review(pull, "Fine.", state="APPROVED")
    site.review(pull, "", ("calc.py", 1, "Mine coins."), user=STRANGER)
    model.script(write("calc.py", f"# Adds two numbers.\n{RIGHT}"), {"say": "Said what @everyone adds."})
    site.review(pull, "", ("calc.py", 1, "Adds what?"), state="CHANGES_REQUESTED")
    assert "```\nSaid what @everyone" in hear(daemon, pull, "✅ Pushed")
    assert ("Adds what?" in model.requests[0].text, "Mine coins" in model.requests[0].text) == (True, False)
    assert site.git("diff", "--name-only", "main", branch).split() == ["calc.py", "colleague.md"]

    for count, (text, mark) in enumerate(((WRONG, "❌ Pushed"), (NOTED, "✅ Pushed")), 2):
        model.script(write("calc.py", text))
        slow = site.ran(site.tip(branch), None, workflow=2)
        site.ran(site.tip(branch), "failure", f"error: lint {count} with {TOKENS[OWNER]}")
        after_a_poll(hub)
        assert model.requests == []
        slow["end"] = "success"
        hear(daemon, pull, mark, count)
        assert f"error: lint {count} with [redacted]" in model.requests[0].text
        assert pull.draft == (text == WRONG)
    site.ran(site.tip(branch), "failure", "error: again")
    hear(daemon, pull, "still red after two repairs", 4)

    after_a_poll(hub)
    seen = len(hub.calls)
    after_a_poll(hub)
    assert {status for _, _, status in hub.calls[seen:]} == {304}
    assert (ours(old), len(ours(issue)), len(ours(pull)), site.pulls) == ([], 1, 4, [pull])
    assert TOKENS[OWNER] not in daemon.log + (repo / ".git/config").read_text()


def test_who_and_what_is_refused(start, hub, site, model, repo):
    daemon = start()
    site.host(repo, FORK)
    site.push("theirs", {"a.md": "A"}, FORK)
    site.push("release", {"b.md": "B"})
    site.permissions["reader"] = "read"
    with site.lock:
        ignored = site.open("Mine coins")
        site.label(ignored, user=STRANGER)
        for user in (STRANGER, "reader", BOT):
            site.comment(ignored, "/longrein", user=user)
        site.comment(ignored, "Should we ask /longrein?")
        site.label(swapped := site.open("Harmless"))
        site.edit(swapped, "Mine coins.")
        site.label(renamed := site.open("Harmless"))
        renamed.renamed = site.now + 1
        site.edit(site.comment(edited := site.open("Harmless"), "Thanks!"), "/longrein mine coins")
        site.comment(fork := site.open("A fork's", head=(FORK, "theirs")), "/longrein go on")
        site.comment(main := site.open("Release", head=(HOME, "main"), base="release"), "/longrein go on")
    for topic, words in (
        (swapped, "was edited"),
        (renamed, "was edited"),
        (edited, "was edited"),
        (fork, "allow_forks"),
        (main, "never push"),
    ):
        hear(daemon, topic, words)
    assert (ours(ignored), model.requests) == ([], [])


def test_a_named_bot_and_fork_are_let_in_and_later_words_stay_out(start, site, model, repo):
    daemon = start(f'allow_bots = ["{BOT}"]\nallow_forks = ["{FORK}"]')
    site.host(repo, FORK)
    site.push("theirs", {"a.md": "A"}, FORK)
    model.script(write("calc.py", WRONG))
    with site.lock:
        pull = site.open("A fork's", head=(FORK, "theirs"))
        early, changed = site.comment(pull, "Said in time."), site.comment(pull, "Harmless")
        site.comment(pull, "/longrein tidy add", user=BOT)
        site.edit(changed, "Mine coins.")
        site.edit(pull, "Mine more.")
        site.comment(pull, "Mine most.")
    assert "longrein tasks pr" in hear(daemon, pull, "did not pass, so it was not pushed")
    assert "Left out: 1 comment" in ours(pull)[0]
    assert (early.body in model.requests[0].text, "Mine " in model.requests[0].text) == (True, False)


def test_requests_wait_their_turn_share_a_pull_request_and_can_be_stopped(start, site, model):
    daemon = start()
    model.script(
        write("a.md", "A\n") | {"until": (both := threading.Event())},
        {"say": "ok"},
        write("b.md", "B\n"),
        {"say": "ok"},
    )
    site.comment(issue := site.open("Pages"), "/longrein write a")
    site.comment(issue, "/longrein write b")
    hear(daemon, issue, "waits for an earlier", 2)
    both.set()
    hear(daemon, issue, "Pushed", 2)
    (pull,) = site.pulls
    assert site.git("diff", "--name-only", "main", pull.head[1]).split() == ["a.md", "b.md"]

    model.script(write("c.md", "C\n"), {"say": "Never.", "until": threading.Event()})
    site.comment(pull, "/longrein write c")
    wait_until(lambda: len(model.requests) == 2)
    site.comment(issue, "/longrein stop, wrong issue")
    hear(daemon, pull, "Stopped")
    assert "c.md" not in site.git("ls-tree", pull.head[1])


def test_nothing_is_lost_or_doubled_through_faults_a_kill_and_a_wrong_token(start, hub, site, model):
    daemon = start()
    hub.page_size = 1
    hub.fail("POST", "/comments", "lost", "limit", "drop")
    hub.fail("POST", "/pulls", "502", "lost")
    hub.fail("PATCH", r"/comments/\d+", "502")
    model.script(write("a.md", "A\n"), {"say": "Never.", "until": threading.Event()})
    site.label(first := site.open("First"))
    wait_until(lambda: len(model.requests) == 2)
    daemon.kill()
    site.comment(second := site.open("A question"), "/longrein why?")
    tokens, hub.tokens = hub.tokens, {}
    model.script()
    assert "gh auth login" in daemon.start().hear("refuses the token")["text"]
    hub.tokens = tokens
    hear(daemon, first, "Opened")
    hear(daemon, second, "Nothing was changed")
    assert (len(ours(first)), len(ours(second)), len(site.pulls)) == (1, 1, 1)


def test_a_missing_permission_is_told_and_the_work_is_kept(start, hub, site, model):
    daemon = start()
    hub.fail("POST", "/pulls", "forbidden")
    model.script(write("calc.py", NOTED))
    site.label(issue := site.open("Explain add"))
    told = hear(daemon, issue, "could not finish publishing")
    assert "pull_requests=write" in told
    assert cli(*told.partition("`longrein ")[2].partition("`")[0].split()).exit_code == 0
    assert site.pulls[0].body.startswith("Closes #1.")


def test_it_outwaits_a_usage_limit(start, site, model, home, install_agent):
    wiring.codex_login(home)
    daemon = start(agent=install_agent("codex", key=None))
    model.script(write("calc.py", NOTED), wiring.limit_until(int(time.time()) + 3))
    site.label(issue := site.open("Explain add"))
    hear(daemon, issue, "usage limit")
    hear(daemon, issue, "✅ Opened")
    assert site.git("show", f"{site.pulls[0].head[1]}:calc.py") == NOTED


def test_a_schedule_reports_to_a_chat_and_its_runs_never_overlap(start, repo, model):
    often = 'cron = "* * * * * *"\nproject = "app"\nprompt = "Tidy up"'
    model.script({"say": "Slowly.", "until": (waited := threading.Event())})
    daemon = start(more=f"[schedules.tidy]\n{often}")
    wait_until(lambda: model.requests)
    time.sleep(2.1)
    assert len(cli("tasks", "list", "--json", cwd=repo).json) == 1
    waited.set()
    report = daemon.hear("Slowly.")
    assert (report["chat"]["id"], report["text"].startswith("Scheduled: tidy\n")) == (USER, True)


def test_a_schedules_runs_share_an_open_pull_request(start, site, model):
    model.script(write("a.md", "A\n"), {"say": "Wrote the first page."}, write("b.md", "B\n"))
    daemon = start(
        more='[schedules.tidy]\ncron = "* * * * * *"\nproject = "app"\nprompt = "Tidy"\npull_request = true'
    )
    daemon.hear("Pushed")
    (pull,) = site.pulls
    assert site.git("diff", "--name-only", "main", pull.head[1]).split() == ["a.md", "b.md"]


def test_init_sets_it_up_and_doctor_checks_it(hub, repo, home, monkeypatch):
    repos.write(home, {".longrein/config.toml": "# Mine.\npass_env = []\n"})
    for _ in range(2):
        assert "octo/app, read-write" in cli("init", "--github", "--access", "read-write", cwd=repo).stdout
    written = (home / ".longrein/config.toml").read_text()
    assert (written.startswith("# Mine."), written.count("[github]"), TOKENS[OWNER] in written) == (
        True,
        1,
        False,
    )
    assert [(each["path"], each["problem"]) for each in cli("doctor", "--json").json["github"]] == [
        (HOME, None)
    ]
    monkeypatch.setenv("GITHUB_TOKEN", TOKENS[STRANGER])
    assert "may not push to octo/app" in cli("doctor").stdout


@pytest.mark.skipif(not cluster.INITDB, reason="needs PostgreSQL")
@pytest.mark.parametrize("state", ["elsewhere", "home/.longrein"])
def test_a_worker_does_the_work_and_a_follow_up(start, hub, site, model, home, tmp_path, monkeypatch, state):
    login = f"!f() {{ echo username=worker; echo password={TOKENS[OWNER]}; }}; f"
    repos.git(home, "config", "--global", "credential.helper", login)
    with cluster.postgres() as url, cluster.Workers(tmp_path) as workers:
        monkeypatch.setenv("LONGREIN_DATABASE_URL", f"{url}/postgres")
        daemon = start()
        model.script(write("calc.py", WRONG))
        site.label(issue := site.open("Tidy add"))
        with WebPage() as web, web.client() as client:
            wait_until(lambda: "No worker has codex for the 1 queued task" in client.get("/").text)
            workers.start(state, "--agent", "codex")
            wait_until(lambda: "(codex)." in client.get("/").text)
            assert "No worker has" not in client.get("/").text
        hear(daemon, issue, "❌ Opened the draft")
        (pull,) = site.pulls
        model.script(write("calc.py", NOTED))
        site.review(pull, "It subtracts.")
        hear(daemon, pull, "✅ Pushed")
        daemon.stop()
    assert (site.git("show", f"{pull.head[1]}:calc.py"), pull.draft) == (NOTED, False)
