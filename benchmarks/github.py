"""The daemon on GitHub: 100 triggers through 20 kills and a failing API, and what an idle poll costs."""

import collections
import os
import random
import time

from common import show, world

from rig import repos
from rig.daemon import ECHO, USER, Daemon
from rig.github.server import TOKENS, GitHubServer
from rig.github.site import HOME, OWNER
from rig.telegram import TelegramServer

TRIGGERS, KILLS = 100, 20
FAULTS = {None: 920, "502": 30, "lost": 30, "drop": 18, "limit": 2}


def trigger(site, chance, asked):
    """A label, or a command on a new issue or on an old one."""
    page = f"page-{sum(map(len, asked.values()))}"
    if asked and chance.random() < 0.25:
        site.comment(issue := site.topics[chance.choice([*asked])], f"/longrein write {page}")
    elif chance.random() < 0.5:
        site.comment(issue := site.open("A page"), f"/longrein write {page}")
    else:
        site.label(issue := site.open(f"Write {page}"))
    asked[issue.number].append(f"{page}.md")


def ours(topic):
    return [each.body.split("\n")[1] for each in topic.comments if each.body.startswith("<!-- longrein")]


def wait(daemon, query, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with daemon.database("github.db") as database:
            if (
                database.execute("SELECT 1 FROM sqlite_master").fetchone()
                and database.execute(query).fetchone()[0]
            ):
                return
        time.sleep(0.5)


with world() as (folder, _), GitHubServer(folder / "github") as hub:
    site, chance, asked, failed = hub.site, random.Random(1), collections.defaultdict(list), []
    site.host(repo := repos.create(folder / "project", repos.LIGHT_CALCULATOR))
    repos.git(repo, "remote", "add", "origin", f"{hub.url}/{HOME}.git")
    os.environ.update(GITHUB_API_URL=hub.api_url, GITHUB_TOKEN=TOKENS[OWNER])
    daemon = Daemon(TelegramServer(token="123456:scripted-token-of-the-bot", chats=[USER]).start(), folder)
    more = f'{ECHO}[github]\nprojects = ["app"]\npoll_seconds = 0.5\n'
    daemon.configure(repo, agent="Echo", access="read-write", memory=False, more=more).start()
    try:
        wait(daemon, "SELECT count(*) FROM cursors", 30)

        def fault(method, path):
            failed.append(chance.choices([*FAULTS], [*FAULTS.values()])[0])
            return failed[-1]

        hub.page_size, hub.fault, started = 7, fault, time.monotonic()
        for _ in range(KILLS):
            for _ in range(TRIGGERS // KILLS):
                trigger(site, chance, asked)
            time.sleep(chance.uniform(0.5, 5))
            daemon.kill()
            daemon.start()
        wait(daemon, f"SELECT count(*) >= {TRIGGERS} FROM errands WHERE stage = 'done'", 900)
        seconds, hub.fault = time.monotonic() - started, lambda method, path: None
        time.sleep(8)
        seen = len(hub.calls)
        time.sleep(8)
        idle = hub.calls[seen:]
        with daemon.database("queue.db") as database:
            tasks, interrupted = database.execute(
                "SELECT count(*), sum(starts > 1) FROM longrein_tasks"
            ).fetchone()
    finally:
        daemon.stop()

    lost = doubled_comments = doubled_pulls = 0
    for number, pages in asked.items():
        pulls, comments = (
            [p for p in site.pulls if p.body.startswith(f"Closes #{number}.")],
            ours(site.topics[number]),
        )
        files = site.git("ls-tree", "--name-only", pulls[0].head[1]).split() if pulls else []
        told = sum("/pull/" in comment for comment in comments)
        lost += max(len({*pages} - {*files}), len(pages) - told)
        doubled_comments += max(len(comments) - len(pages), 0)
        doubled_pulls += len(pulls[1:])
        if told != len(pages):
            print(f"#{number}: {comments}")
    print(
        f"{TRIGGERS} triggers on {len(asked)} issues, {KILLS} kills, {sum(map(bool, failed))} failed calls: "
        f"{interrupted} tasks interrupted, {seconds:.0f} s"
    )
    show("Lost triggers", lost, 0, "", "")
    show("Doubled tasks", max(tasks - TRIGGERS, 0), 0, "", f"of {tasks}")
    show("Doubled comments", doubled_comments, 0, "", "")
    show("Doubled pull requests", doubled_pulls, 0, "", f"of {len(site.pulls)}")
    show("Idle requests that cost quota", sum(status != 304 for *_, status in idle), 0, "", f"of {len(idle)}")
    show("Requests or answers unlike GitHub's", len(hub.violations), 0, "", " ".join(hub.violations[:1]))
