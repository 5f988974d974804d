"""The `Host` and the `Call` that plugins are given. Their methods run in the plugin's threads."""

import asyncio
import contextlib
import copy
import dataclasses
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from longrein._channels.chat.context import Bot, ChatCall
from longrein._channels.chat.conversation import Conversation
from longrein._channels.chat.extensions.programs import run_program
from longrein._channels.chat.extensions.threads import Bridge
from longrein._channels.chat.messenger import Place
from longrein._channels.chat.render.rich import Piece, pre
from longrein._channels.keys import qualified
from longrein._config import ProjectSettings, Settings
from longrein._core.serialization import to_json
from longrein.plugins import Host, Project, Result

_Word = str | os.PathLike[str]


class PluginHost:
    def __init__(self, name: str, bot: Bot, bridge: Bridge) -> None:
        settings = bot.settings
        self._bot = bot
        self._bridge = bridge
        self.options: Mapping[str, Any] = copy.deepcopy(settings.plugins[name])
        self.config = _config(settings)
        self.logger = logging.getLogger(f"longrein.plugins.{name}")
        self.logger.addFilter(_Named(name))
        self.projects: Sequence[Project] = tuple(map(_project, settings.projects.values()))
        notified = (place for messenger in bot.messengers.values() for place in messenger.notified)
        self.notified_conversations: Sequence[str] = tuple(map(str, notified))

    def active_project(self, conversation: str | int) -> Project | None:
        bot, place = self._bot, self._place(conversation)
        chosen = self._bridge.call(lambda: Conversation(place, bot.store, bot.settings).project)
        return _project(chosen) if chosen else None

    def send(self, conversation: str | int, text: str, *, code: bool = False) -> None:
        place, piece = self._place(conversation), _piece(text, code)
        self._bridge.call(lambda: self._bot.outbox.say(place, piece))

    @contextlib.contextmanager
    def typing(self, conversation: str | int) -> Iterator[None]:
        place = self._place(conversation)

        async def show() -> None:
            async with self._bot.typing(place):
                await asyncio.Future()

        showing = self._bridge.submit(show)
        try:
            yield
        finally:
            showing.cancel()

    def _place(self, conversation: str | int) -> Place:
        place = Place.parse(str(conversation))
        if not ((messenger := self._bot.messengers.get(place.channel)) and messenger.is_valid(place)):
            raise ValueError(f"{conversation!r} names no conversation: give a chat's id, or CHAT/TOPIC.")
        return place


class PluginCall:
    def __init__(self, call: ChatCall, text: str, host: Host, bridge: Bridge) -> None:
        chosen = call.conversation.project
        self._call = call
        self._bridge = bridge
        self.host = host
        self.conversation = str(call.place)
        self.sender_id = qualified(call.place.channel, call.incoming.sender)
        self.sender = int(self.sender_id) if self.sender_id.isdecimal() else 0
        self.project = _project(chosen) if chosen else None
        self.text = call.bot.settings.without_secrets(text)
        self.args: Sequence[str] = tuple(self.text.split())

    def reply(self, text: str, *, code: bool = False) -> None:
        piece = _piece(text, code)
        self._bridge.call(lambda: self._call.reply(piece))

    def exec(self, program: _Word, /, *args: _Word, env: Mapping[str, str] | None = None) -> Result:
        return self._start([program, *args], env).result()

    async def exec_async(
        self, program: _Word, /, *args: _Word, env: Mapping[str, str] | None = None
    ) -> Result:
        return await asyncio.wrap_future(self._start([program, *args], env))

    def _start(self, words: Sequence[_Word], env: Mapping[str, str] | None) -> Future[Result]:
        argv = [os.fspath(word) for word in words]

        async def work() -> Result:
            project = self._call.conversation.require_project()
            return await run_program(argv, project.path, self._call.bot.settings, env=env)

        return self._bridge.submit(work)


class _Named(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        record.msg = f"Plugin {self.name.replace('%', '%%') if record.args else self.name}: {record.msg}"
        return True


def _config(settings: Settings) -> Mapping[str, Any]:
    tables = {"commands": to_json(settings.commands), "limits": to_json(settings.limits)}
    if settings.webhooks:
        tables["webhooks"] = to_json(settings.webhooks)
        del tables["webhooks"]["secret"]
    return tables


def _piece(text: object, as_code: bool) -> Piece:
    return pre(str(text)) if as_code else str(text)


def _project(settings: ProjectSettings) -> Project:
    return Project(**{field.name: getattr(settings, field.name) for field in dataclasses.fields(Project)})
