"""Finding and loading the daemon's config, with the checks that span several keys."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from longrein._config import devbridge
from longrein._config.reach import check_out_of_reach, holding
from longrein._config.schema import ConfigReader, Table
from longrein._config.settings import ProjectSettings, Settings, Telegram, Webhooks
from longrein._config.user import Config, config_file, config_from, load_config
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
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
    reader = ConfigReader(file, {})
    tables = reader.parse(file.read_bytes()).items()
    wanted = {name: value for name, value in tables if name not in ("telegram", "projects", "webhooks")}
    return _settings(reader, wanted, file, Config())


def parse_settings(file: Path, data: bytes, env: Mapping[str, str], base: Config) -> Settings:
    """What `file` would mean if it held `data`."""
    reader = (devbridge.Translation if file.suffix.lower() == ".json" else ConfigReader)(file, env)
    return _settings(reader, reader.parse(data), file, base)


def api_url(env: Mapping[str, str]) -> str:
    return env.get("LONGREIN_TELEGRAM_API_URL", "").strip().rstrip("/") or Telegram.api_url


def _settings(reader: ConfigReader, document: Mapping[str, Any], file: Path, base: Config) -> Settings:
    config = config_from(reader, document, base)
    read = Settings(file=file, config=config, **Table(Settings).values(reader, document))
    for project in read.projects.values():
        _check_project(reader, project, config)
    read = replace(
        read,
        telegram=read.telegram and _telegram(reader, read.telegram),
        webhooks=read.webhooks and _webhooks(reader, read.webhooks),
    )
    if read.telegram and not read.projects:
        reader.fail("projects is missing or empty.", "Add one with its path, or run `longrein init`.")
    check_out_of_reach(file, read.projects.values())
    return replace(read, warnings=tuple(map(reader.about, (*reader.remarks, *_remarks(read, file)))))


def _check_project(reader: ConfigReader, project: ProjectSettings, config: Config) -> None:
    setting = "agent"
    try:
        if project.agent:
            find_agent(project.agent, config.agents)
        setting = "allow_commands"
        for prefix in project.allow_commands:
            check_prefix(prefix)
    except UsageError as error:
        key = reader.spelled(f"projects.{project.name}.{setting}")
        reader.fail(f"{key} is wrong. {error.cause}", error.remedy)


def _telegram(reader: ConfigReader, written: Telegram) -> Telegram:
    users, groups = written.allowed_users, written.allowed_groups
    if not users and not groups:
        reader.fail("telegram.allowed_users is missing or empty.", "List your id; `longrein init` finds it.")
    if any(group > 0 for group in groups):
        reader.fail("telegram.allowed_groups has a user's id.", "A group's id starts with a minus.")
    return replace(
        written,
        allowed_users=tuple(user for user in users if user > 0),
        notified_chats=tuple(dict.fromkeys((*users, *groups))),
        api_url=api_url(reader.env),
    )


def _webhooks(reader: ConfigReader, written: Webhooks) -> Webhooks | None:
    secret = reader.env.get("LONGREIN_WEBHOOK_SECRET", "").strip() or written.secret
    return replace(written, secret=secret) if written.enabled else None


def _remarks(settings: Settings, file: Path) -> Iterator[str]:
    if telegram := settings.telegram:
        yield from (
            f"telegram.allowed_users has the group {chat}, which only gets notifications. "
            "To admit all of its members, put it in telegram.allowed_groups."
            for chat in telegram.notified_chats
            if chat < 0 and chat not in telegram.allowed_groups
        )
    for project in holding(file, settings.projects.values()):
        yield f"it lies in the project {project.name}, whose agent can read any secret in it."
    if settings.webhooks and not telegram:
        yield "webhooks is on, but without a channel such as [telegram] nobody can be notified."
