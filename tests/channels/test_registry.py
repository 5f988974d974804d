"""A channel takes one new file and one line of the registry. The daemon runs here, in the test's process."""

import asyncio
import contextlib
import logging
import os
import sqlite3

import pytest
from channels import memory_chat
from channels.memory_chat import ROOM, MemoryChat

from longrein._channels.channel import Channel
from longrein._channels.chat.messenger import Place
from longrein._channels.keys import qualified
from longrein._cli.commands.serve import run_faces
from longrein._config import config_file, load_config, load_settings
from longrein._config.channels import CHANNELS, ChannelEntry
from longrein._core.concurrency import abandon
from longrein._core.disk.state import prepare, state_folder
from longrein._core.errors import UsageError
from longrein._service.daemon import run_daemon
from longrein._service.instance import withhold
from longrein._tasks.model.job import Job
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.spec import TaskSpec
from rig.daemon import ECHO, USER
from rig.faces import PATIENCE

MEMORY_CHAT = "memory_chat"
KEYS = "channels.memory_chat:Keys"
WHO = """
from longrein.plugins import Command, Plugin

def who(call):
    for nowhere in ("", "ann", "7/x", "7/1/2", "off:7", "memory:"):
        try:
            call.host.send(nowhere, "Lost")
        except ValueError:
            continue
        return f"{nowhere!r} was taken."
    call.host.send(call.conversation, f"You are {call.sender} {call.sender_id} in {call.conversation}.")

plugin = Plugin(name="who", commands=[Command(name="who", handler=who)])
"""


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(memory_chat, "service", MemoryChat())
    return memory_chat.service


@pytest.fixture
def serve(monkeypatch, tmp_path, repo):
    """Runs the daemon with more lines in the registry. It yields a function that waits for a true value."""
    monkeypatch.setitem(CHANNELS, MEMORY_CHAT, ChannelEntry(KEYS, "channels.memory_chat:open_chat"))
    monkeypatch.setitem(CHANNELS, "off", ChannelEntry("no.such.module:Keys", "no.such.module:open"))
    monkeypatch.setattr(logging.root, "handlers", [])

    @contextlib.asynccontextmanager
    async def running(channel, more=""):
        project = f'[projects.app]\npath = "{repo}"\nagent = "Echo"\naccess = "read-write"\nmemory = false\n'
        (config := tmp_path / "serve.toml").write_text(project + ECHO + more + f"\n[{channel}]\n")
        daemon = asyncio.create_task(run_daemon(load_settings(config), prepare(state_folder()), run_faces))

        async def until(condition):
            async with asyncio.timeout(PATIENCE):
                while not (value := condition()):
                    assert not daemon.done(), daemon.result()
                    await asyncio.sleep(0.01)
            return value

        try:
            yield until
        finally:
            await abandon(daemon)
            for handler in logging.root.handlers:
                handler.close()
        assert "Traceback" not in (state_folder() / "logs/serve.log").read_text()

    return running


def saying(service, words):
    return lambda: next((one for one in service.shown.values() if words in one.text), None)


def rows(name, query):
    with contextlib.closing(sqlite3.connect(state_folder() / name, timeout=PATIENCE)) as database:
        return database.execute(query).fetchall()


async def test_a_new_chat_takes_a_task_asks_and_reports_with_no_telegram(serve, service):
    async with serve(MEMORY_CHAT) as until:
        service.write("From a stranger", sender="U:eve")
        task, early = service.write("Something unclear"), service.new_id()
        request = await until(saying(service, "The agent wants to"))
        assert (request.place, [button.label for button in request.keyboard[0]]) == (ROOM, ["Allow", "Deny"])

        service.write("allow", message_id=early)  # Written before the request was shown, so it is no answer.
        service.write(request.keyboard[0][1].token, kind="press")
        report = await until(saying(service, "reject_once"))
        assert (report.place, report.reply_to) == (ROOM, task)
        await until(lambda: "Refused." in request.text and not request.keyboard)
        await until(lambda: any(one.reply_to == early for one in service.shown.values()))

        task = service.write("Again unclear")
        await until(saying(service, "Tap, or type"))
        service.write("yes")
        assert (await until(saying(service, "allow_once"))).reply_to == task
        assert not saying(service, "stranger")()


def test_a_new_channels_table_is_checked_and_its_token_kept_secret(serve, repo, monkeypatch):
    token = "a-token-of-the-memory-chat"
    monkeypatch.setenv("ANY_NAME", token)
    file = config_file(prepare(state_folder()))
    file.write_text(f'[projects.app]\npath = "{repo}"\n[memory_chat]\ntoken = "{token}"\n')

    withhold(settings := load_settings(file))

    assert (settings.without_secrets(f"It is {token}"), os.getenv("ANY_NAME")) == ("It is [secret]", None)
    assert load_config(state_folder()) == settings.config
    file.write_text(file.read_text().replace("token =", "tokn ="))
    with pytest.raises(UsageError, match=r"memory_chat\.tokn is not a setting"):
        load_settings(file)


async def test_two_chats_with_the_same_ids_share_nothing(
    serve, service, telegram, tmp_path, make_repo, monkeypatch
):
    monkeypatch.setenv("LONGREIN_TELEGRAM_API_URL", telegram.url)
    (tmp_path / "who.py").write_text(WHO)
    more = (
        f'[telegram]\nbot_token = "{telegram.token}"\nallowed_users = [{USER}]\n[plugins]\n"who.py" = true\n'
    )
    more += (
        f'[projects.site]\npath = "{make_repo({"README.md": ""}, "site")}"\nagent = "Echo"\nmemory = false\n'
    )
    twin = {"place": Place("memory", str(USER)), "sender": str(USER)}

    def in_telegram(words):
        return lambda: [reply for reply in telegram.replies if words in reply["text"]]

    async with serve(MEMORY_CHAT, more=more) as until:
        telegram.send_text(USER, "/project app")
        telegram.send_text(USER, "Something unclear")
        (request,) = await until(in_telegram("The agent wants to"))
        ((key,),) = rows("chat.db", "SELECT key FROM inbox ORDER BY number DESC LIMIT 1")

        service.write("/project site", **twin)
        service.write("allow", key=key, **twin)  # A task of its own, which does not wait behind the other.
        await until(lambda: any(one.reply_to for one in service.shown.values()))
        allow = request["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
        service.write(allow, kind="press", **twin)
        service.write("/who", **twin)
        await until(saying(service, "You are 0 memory:7 in memory:7."))

        for text in ("deny", "/model", "/who"):
            telegram.send_text(USER, text)
        for words in ("reject_once", "app · Echo · read-write", "You are 7 7 in 7."):
            await until(in_telegram(words))
        assert not saying(service, "reject_once")()
    assert rows("queue.db", "SELECT conversation FROM longrein_tasks ORDER BY number") == [
        ("7",),
        ("memory:7",),
    ]


class Timer(Channel):
    """No chat: it starts one task, and keeps its reports."""

    name = "timer"

    def __init__(self, runner, reports):
        self._runner, self._reports = runner, reports

    async def receive(self):
        key, project = qualified(self.name, "nightly"), self._runner.settings.projects["app"]
        spec = TaskSpec(prompt="Sweep up", project=project.path).under(project)
        origin = Origin(channel=self.name, conversation=key, can_ask=False)
        await self._runner.tasks.submit(
            Job(id="0123456789ab", spec=spec, conversation=key, session_key=key, origin=origin)
        )

    async def report(self, job, report):
        self._reports.append(report.text)


async def test_a_channel_hears_only_of_its_own_tasks_and_one_that_is_off_misses_none(
    serve, service, monkeypatch
):
    reports = []
    monkeypatch.setitem(
        globals(), "open_timer", lambda runner: contextlib.nullcontext(Timer(runner, reports))
    )
    monkeypatch.setitem(CHANNELS, "timer", ChannelEntry(KEYS, f"{__name__}:open_timer"))

    async with serve(MEMORY_CHAT, more="[limits]\napproval_timeout = 600\n") as until:
        task = service.write("Something unclear")
        await until(saying(service, "The agent wants to"))

    async with serve("timer", more="[limits]\napproval_timeout = 0.01\n") as until:
        statuses = "SELECT status FROM longrein_tasks ORDER BY number"
        await until(lambda: rows("queue.db", statuses) == [("done",), ("told",)])
    assert [text.endswith("Sweep up") for text in reports] == [True]
    assert not saying(service, "reject_once")()

    async with serve(MEMORY_CHAT) as until:
        assert (await until(saying(service, "reject_once"))).reply_to == task


@pytest.mark.parametrize(
    ("place", "key"),
    [
        (Place("telegram", "7"), "7"),
        (Place("telegram", "-5", "3"), "-5/3"),
        (Place("slack", "-5", "3"), "slack:-5/3"),
        (Place("slack", "-5/3"), "slack:-5%2F3"),
        (ROOM, "memory:%21room%3Aa%2Fb/0017.50"),
    ],
)
def test_a_conversation_has_one_key_and_telegrams_are_as_released(place, key):
    assert (str(place), Place.parse(key)) == (key, place)
