"""When a schedule runs."""

import time
from datetime import UTC, datetime

import pytest

from longrein._channels.schedules import next_run
from longrein._config import Schedule
from rig.daemon import ECHO
from rig.faces import cli


@pytest.mark.quick
@pytest.mark.parametrize(
    ("cron", "after", "then"),
    [
        ("30 2 * * *", "2026-10-24 12:00", "2026-10-25 00:30"),  # The clocks go back at 01:00.
        ("30 2 * * *", "2026-10-25 00:30", "2026-10-26 01:30"),
        ("30 2 * * *", "2026-10-25 01:10", "2026-10-26 01:30"),
        ("30 2 * * *", "2026-03-28 12:00", "2026-03-29 01:00"),  # They go forward.
        ("30 2 * * *", "2026-03-29 01:00", "2026-03-30 00:30"),
        ("0 * * * *", "2026-10-25 00:00", "2026-10-25 01:00"),
    ],
)
def test_a_change_of_the_clocks_doubles_and_loses_no_run(cron, after, then):
    schedule = Schedule(name="a", cron=cron, time_zone="Europe/Berlin", project="app", prompt="Go")
    at = next_run(schedule, datetime.fromisoformat(f"{after}Z").timestamp())
    assert f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M}" == then


def test_runs_that_were_missed_happen_once_also_if_that_was_not_noted(daemon, repo):
    more = f'{ECHO}[schedules.yearly]\ncron = "0 0 2 7 *"\nproject = "app"\nprompt = "Look back"'
    daemon.configure(repo, agent="Echo", memory=False, more=more).start().ask("Hello", "Hello")
    long_ago = time.time() - 5 * 365 * 86400
    for word in ("Once", "Twice"):
        daemon.stop()
        with daemon.database("schedules.db") as database:
            database.execute("UPDATE schedules SET last = ?", (long_ago,))
        daemon.start().ask(word, word)
    daemon.hear("Scheduled: yearly")
    assert [task["prompt"] for task in cli("tasks", "list", "--json", cwd=repo).json].count("Look back") == 1


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('cron = "61 * * * *"', "30 6 * * 1-5"),
        ('cron = "@daily"\ntime_zone = "Mars/Olympus"', "Europe/Berlin"),
        ('cron = "@daily"\npull_request = true', "github.projects"),
        ('cron = "@daily"\nchat = 666', "not admitted"),
    ],
)
def test_a_wrong_schedule_is_refused_with_its_remedy(daemon, repo, table, words):
    daemon.configure(repo, more=f'[schedules.a]\nproject = "app"\nprompt = "Go"\n{table}')
    done = cli("serve", "--config", daemon.config)
    assert (done.exit_code, words in done.stderr) == (2, True)
