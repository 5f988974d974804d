"""Checking a config's tables, and making settings of them."""

import dataclasses
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from longrein._config import devbridge
from longrein._config.reach import check_out_of_reach, holding
from longrein._config.user import Config, checked_table, config_file, config_from, load_config
from longrein._config.values import Limits, ProjectSettings, Settings, Telegram, Voice, Webhooks
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._core.settings_reader import SettingsReader
from longrein.agents import Access, Agent
from longrein.agents._internal import check_prefix, find_agent


def find_config(state: Path, named: str | None) -> Path | None:
    if named is not None:
        if not (file := Path(os.path.expanduser(named)).absolute()).is_file():  # noqa: PTH111
            raise UsageError(f"There is no config file {named}.", "Check the path, or run `longrein init`.")
        return file
    return next(filter(Path.is_file, (config_file(state), Path(devbridge.FILE_NAME).absolute())), None)


def load_settings(file: Path | None, env: Mapping[str, str] = os.environ) -> Settings:
    """Another file builds on the user's config.toml, so that it cannot lift confinement by omission."""
    if file is None:
        return Settings()
    state = state_folder()
    base = Config() if file == config_file(state) else load_config(state)
    return parse_settings(file, file.read_bytes(), env, base)


def load_worker_settings(state: Path) -> Settings:
    """A worker has no use for the bot's tables, whose folders and token may be another machine's."""
    if not (file := config_file(state)).is_file():
        return Settings()
    reader = SettingsReader(file)
    document = reader.parse(file.read_bytes())
    wanted = {
        name: value for name, value in document.items() if name not in ("telegram", "projects", "webhooks")
    }
    return _Reading(reader, state, {}).settings(wanted, file, Config(), [])


def parse_settings(file: Path, data: bytes, env: Mapping[str, str], base: Config) -> Settings:
    """What `file` would mean if it held `data`."""
    if file.suffix.lower() != ".json":
        reader = SettingsReader(file)
        return _Reading(reader, file.parent, env).settings(reader.parse(data), file, base, [])
    theirs = devbridge.Translation(file)
    document = theirs.document(data)
    return _Reading(theirs.reader, Path.cwd(), env).settings(document, file, base, theirs.warnings)


def api_url(env: Mapping[str, str]) -> str:
    return env.get("LONGREIN_TELEGRAM_API_URL", "").strip().rstrip("/") or Telegram.api_url


def is_bot_token(text: str) -> bool:
    return re.fullmatch(r"\d+:[\w-]+", text, re.ASCII) is not None


class _Reading:
    def __init__(self, reader: SettingsReader, folder: Path, env: Mapping[str, str]) -> None:
        """Relative paths start from `folder`."""
        self._reader = reader
        self._folder = folder
        self._env = env

    def settings(
        self, document: Mapping[str, Any], file: Path, base: Config, warnings: list[str]
    ) -> Settings:
        reader, config = self._reader, config_from(self._reader, document, base)
        projects = {
            name: self._project(name, entry, config.agents)
            for name, entry in reader.table(document.get("projects", {}), "projects").items()
        }
        telegram = self._telegram(document["telegram"]) if "telegram" in document else None
        if telegram and not projects:
            reader.fail("projects is missing or empty.", "Add one with its path, or run `longrein init`.")
        if telegram:
            warnings += (
                f"{file}: telegram.allowed_users has the group {chat}, which only gets notifications. "
                "To admit all of its members, put it in telegram.allowed_groups."
                for chat in telegram.notified_chats
                if chat < 0 and chat not in telegram.allowed_groups
            )
        check_out_of_reach(file, projects.values())
        warnings += (
            f"{file}: it lies in the project {project.name}, whose agent can read any secret in it."
            for project in holding(file, projects.values())
        )
        webhooks = self._webhooks(document["webhooks"]) if "webhooks" in document else None
        if webhooks and not telegram:
            warnings.append(f"{file}: webhooks is ignored, since without [telegram] nobody can be notified.")
        plugins = reader.table(document.get("plugins", {}), "plugins")
        return Settings(
            file=file,
            config=config,
            telegram=telegram,
            projects=projects,
            commands={
                name: self._command(line, f"commands.{name}")
                for name, line in reader.table(document.get("commands", {}), "commands").items()
            },
            plugins={
                name: value if isinstance(value, dict) else {}
                for name, value in plugins.items()
                if isinstance(value, dict) or reader.flag(value, f"plugins.{name}")
            },
            webhooks=webhooks,
            voice=Voice(**self._fields(document["voice"], "voice", Voice)) if "voice" in document else None,
            limits=Limits(**self._fields(document.get("limits", {}), "limits", Limits)),
            warnings=tuple(warnings),
        )

    def _fields(self, value: object, key: str, kind: Any) -> dict[str, Any]:
        """Each value is read as its field's type. A key that is no optional field is left to the caller."""
        reader, entry = self._reader, checked_table(self._reader, value, key)
        known = {f.name: f for f in dataclasses.fields(kind) if f.default is not dataclasses.MISSING}
        found: dict[str, Any] = {}
        for name in sorted(entry.keys() & known):
            hint, given, where = known[name].type, entry[name], f"{key}.{name}"
            if hint is bool:
                found[name] = reader.flag(given, where)
            elif hint in (int, float):
                least = 0 if name in ("fix_rounds", "warm_sessions") else 1 if hint is int else 1e-6
                found[name] = hint(number := reader.number(given, where, least=least))
                if found[name] != number:
                    reader.fail(f"{where} is {number}.", "Write a whole number.")
            elif "tuple" in str(hint):
                found[name] = reader.strings(given, where)
            elif isinstance(given, bool):  # `secret = false` must not become a secret that anyone can guess.
                reader.fail(f"{where} is {str(given).lower()}.", "Write text in quotes, or leave it out.")
            else:
                found[name] = reader.text(given, where).strip() or known[name].default
        return found

    def _telegram(self, value: object) -> Telegram:
        reader, entry = self._reader, checked_table(self._reader, value, "telegram")
        token = self._token(entry.get("bot_token"))
        users, groups = (
            self._ids(entry.get(name, []), f"telegram.{name}") for name in ("allowed_users", "allowed_groups")
        )
        if not users and not groups:
            reader.fail(
                "telegram.allowed_users is missing or empty.", "List your id; `longrein init` finds it."
            )
        if any(group > 0 for group in groups):
            reader.fail("telegram.allowed_groups has a user's id.", "A group's id starts with a minus.")
        length = reader.number(
            entry.get("max_message_length", 4096), "telegram.max_message_length", least=100
        )
        return Telegram(
            bot_token=token,
            allowed_users=tuple(user for user in users if user > 0),
            allowed_groups=groups,
            notified_chats=tuple(dict.fromkeys((*users, *groups))),
            max_message_length=min(int(length), 4096),
            api_url=api_url(self._env),
        )

    def _token(self, written: object) -> str:
        if token := self._env.get("LONGREIN_TELEGRAM_TOKEN", "").strip():
            if not is_bot_token(token):
                cause = "LONGREIN_TELEGRAM_TOKEN, which overrides telegram.bot_token, is not a bot's token."
                self._reader.fail(cause, "Copy it from @BotFather, or unset it.")
            return token
        if not isinstance(written, str) or not is_bot_token(written.strip()):
            problem = "is not a bot's token" if written else "is missing"
            remedy = "Copy it from @BotFather, or set LONGREIN_TELEGRAM_TOKEN."
            self._reader.fail(f"telegram.bot_token {problem}.", remedy)
        return written.strip()

    def _ids(self, value: object, key: str) -> tuple[int, ...]:
        written = [
            text.strip() for text in self._reader.strings(value if isinstance(value, list) else [value], key)
        ]
        for text in written:
            if not re.fullmatch(r"-?[1-9][0-9]{0,17}", text):
                self._reader.fail(
                    f"{key} holds {text!r}, which is not an id.", "Give the number, not the @name."
                )
        return tuple(dict.fromkeys(map(int, written)))

    def _project(self, name: str, value: object, agents: tuple[Agent, ...]) -> ProjectSettings:
        reader, key = self._reader, f"projects.{name}"
        fields = self._fields(value, key, ProjectSettings)
        if not (written := reader.text(reader.table(value, key).get("path", ""), f"{key}.path").strip()):
            reader.fail(f"{key}.path is missing.", "Name the project's folder.")
        path = self._folder / os.path.expanduser(written)  # noqa: PTH111 - pathlib's raises on an unknown user
        if not os.path.isdir(path):  # noqa: PTH112 - and on a NUL
            start = "" if written[0] in "/~" else f" A relative one starts from {self._folder}."
            reader.fail(
                f"{key}.path is {written!r}, and there is no such folder.", f"Correct the path.{start}"
            )
        if fields.get("access", "readonly") not in get_args(Access):
            reader.fail(
                f"{key}.access is {fields['access']!r}.", f"Choose one of: {', '.join(get_args(Access))}."
            )
        setting = "agent"
        try:
            if fields.get("agent"):
                find_agent(fields["agent"], agents)
            setting = "allow_commands"
            for prefix in fields.get(setting, ()):
                check_prefix(prefix)
        except UsageError as error:
            reader.fail(f"{key}.{setting} is wrong. {error.cause}", error.remedy)
        return ProjectSettings(name=name, path=path.resolve(), **fields)

    def _command(self, value: object, key: str) -> tuple[str, ...]:
        try:
            words = self._reader.strings(shlex.split(value) if isinstance(value, str) else value, key)
        except ValueError:
            self._reader.fail(f"{key} has a quote that is not closed.", "Close it, or write a list of words.")
        if not words or not words[0].strip():
            self._reader.fail(f"{key} is empty.", "Name a program.")
        return words

    def _webhooks(self, value: object) -> Webhooks | None:
        fields = self._fields(value, "webhooks", Webhooks)
        enabled = self._reader.table(value, "webhooks").get("enabled", True)
        if fields.get("port", 0) > 65535:
            self._reader.fail("webhooks.port is over 65535.", "Choose a port such as 9876.")
        if secret := self._env.get("LONGREIN_WEBHOOK_SECRET", "").strip():
            fields["secret"] = secret
        return Webhooks(**fields) if self._reader.flag(enabled, "webhooks.enabled") else None
