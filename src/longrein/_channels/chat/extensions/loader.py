"""The life of the config's plugins: loading, their commands, /plugins and unloading."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass, field

from longrein import plugins
from longrein._channels.chat.context import Bot, ChatCall, ChatCommand
from longrein._channels.chat.extensions.finder import find_plugin
from longrein._channels.chat.extensions.host import PluginCall, PluginHost
from longrein._channels.chat.extensions.threads import Bridge, PluginError, PluginLoop
from longrein._channels.chat.render.rich import Piece, bold, line, lines, paragraphs
from longrein._core.concurrency import abandon

_LOAD_PATIENCE = 1.5
_UNLOAD_PATIENCE = 2.0

_log = logging.getLogger("longrein")


@dataclass(kw_only=True)
class _PluginEntry:
    name: str
    """As the config has it."""
    host: plugins.Host
    loop: PluginLoop
    plugin: plugins.Plugin | None = None
    problem: str = ""
    claimed: list[plugins.Command] = field(default_factory=list)


class Plugins:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._entries: list[_PluginEntry] = []

    @contextlib.asynccontextmanager
    async def loaded(self) -> AsyncIterator[None]:
        async with Bridge() as bridge:
            for name in self._bot.settings.plugins:
                host = PluginHost(name, self._bot, bridge)
                self._entries.append(_PluginEntry(name=name, host=host, loop=PluginLoop(host.logger)))
            loading = [asyncio.create_task(self._load(entry)) for entry in self._entries]
            try:
                if loading:
                    await asyncio.wait(loading, timeout=_LOAD_PATIENCE)
                for entry, task in zip(self._entries, loading, strict=True):
                    if task.done():
                        self._claim(entry)
                    else:
                        _log.warning("Plugin %s is still loading. The bot starts without it.", entry.name)
                        bridge.submit(functools.partial(self._claim_late, entry, task))
                yield
            finally:
                await abandon(*loading)
                await asyncio.gather(*map(self._unload, self._entries))

    async def describe(self, call: ChatCall) -> Piece:
        return paragraphs(*map(_describe, self._entries)) or (
            "No plugins are on. Name them under `plugins` in the config; git and github are bundled."
        )

    async def _load(self, entry: _PluginEntry) -> None:
        find = functools.partial(find_plugin, settings=self._bot.settings)
        try:
            plugin = await entry.loop.call(find, entry.name)
            if plugin.on_load:
                await entry.loop.call(plugin.on_load, entry.host)
        except PluginError as error:
            entry.problem = str(error)
            _log.warning("Plugin %s is not loaded. %s", entry.name, error)
        else:
            entry.plugin = plugin
            _log.info("Plugin %s is loaded.", entry.name)

    def _claim(self, entry: _PluginEntry) -> None:
        for command in entry.plugin.commands if entry.plugin else ():
            handler = functools.partial(_handle, entry, command)
            description = command.description or f"From the plugin {entry.name}"
            if self._bot.add_command(
                ChatCommand(name=command.name, description=description, handler=handler, slow=True)
            ):
                entry.claimed.append(command)
            else:
                _log.warning("Plugin %s does not get /%s, which is taken.", entry.name, command.name)

    async def _claim_late(self, entry: _PluginEntry, loading: Awaitable[None]) -> None:
        await loading
        self._claim(entry)
        if entry.claimed:
            self._bot.publish_menu()

    async def _unload(self, entry: _PluginEntry) -> None:
        if entry.plugin and entry.plugin.on_unload:
            try:
                await asyncio.wait_for(entry.loop.call(entry.plugin.on_unload, entry.host), _UNLOAD_PATIENCE)
            except (PluginError, TimeoutError) as error:
                _log.warning("Plugin %s did not unload. %s", entry.name, str(error) or "It took too long.")


async def _handle(entry: _PluginEntry, command: plugins.Command, call: ChatCall) -> Piece | None:
    name, text = f"/{command.name}", call.text
    while text and (
        inner := next((c for c in command.subcommands if c.name == text.split()[0].lower()), None)
    ):
        command, name, text = inner, f"{name} {inner.name}", "".join(text.split(maxsplit=1)[1:])
    if command.handler is None:
        return lines(*(_usage(f"{name} ", inner) for inner in command.subcommands))
    limit = call.bot.settings.limits.timeout
    try:
        async with Bridge() as bridge, asyncio.timeout(limit):
            given: plugins.Call = PluginCall(call, text, entry.host, bridge)
            answer = await entry.loop.call(command.handler, given)
    except PluginError as error:
        raise PluginError(f"{name} failed. {error}") from None
    except TimeoutError:
        raise PluginError(f"{name} did not finish within {limit:g} s.") from None
    if isinstance(answer, str) and answer.strip():
        return answer
    return None if call.has_replied else f"{name} is done."


def _describe(entry: _PluginEntry) -> Piece:
    if (plugin := entry.plugin) is None:
        return line(bold(entry.name), f" is not loaded. {entry.problem}" if entry.problem else " is loading.")
    return lines(
        bold(f"{plugin.name} {plugin.version}".strip()),
        plugin.description,
        *(_usage("/", command) for command in entry.claimed),
    )


def _usage(prefix: str, command: plugins.Command) -> str:
    return f"{prefix}{command.name} - {command.description}".removesuffix(" - ")
