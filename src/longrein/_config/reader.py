"""Finding and loading the daemon's config, with the checks that span several keys."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from longrein._config import devbridge
from longrein._config.channels import CHANNELS, read_channels
from longrein._config.reach import check_out_of_reach, holding
from longrein._config.schema import ConfigReader, Table
from longrein._config.settings import ProjectSettings, Settings, Webhooks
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
    wanted = {
        name: value for name, value in tables if name not in (*CHANNELS, "projects", "schedules", "webhooks")
    }
    return _settings(reader, wanted, file, Config())


def parse_settings(file: Path, data: bytes, env: Mapping[str, str], base: Config) -> Settings:
    """What `file` would mean if it held `data`."""
    reader = (devbridge.Translation if file.suffix.lower() == ".json" else ConfigReader)(file, env)
    return _settings(reader, reader.parse(data), file, base)


def _settings(reader: ConfigReader, document: Mapping[str, Any], file: Path, base: Config) -> Settings:
    config = config_from(reader, document, base)
    channels = read_channels(reader, document)
    read = Settings(file=file, config=config, channels=channels, **Table(Settings).values(reader, document))
    for project in read.projects.values():
        _check_project(reader, project, config)
    read = replace(read, webhooks=read.webhooks and _webhooks(reader, read.webhooks))
    if channels and not read.projects:
        reader.fail("projects is missing or empty.", "Add one with its path, or run `longrein init`.")
    named = [("github.projects", name) for name in getattr(channels.get("github"), "projects", ())]
    for key, name in (*named, *((f"schedules.{s.name}.project", s.project) for s in read.schedules.values())):
        if name not in read.projects:
            reader.fail(
                f"{key} names {name!r}, which is no project.", f"Add [projects.{name}] with its path."
            )
    for schedule in read.schedules.values():
        schedule.check(reader, channels)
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


def _webhooks(reader: ConfigReader, written: Webhooks) -> Webhooks | None:
    secret = reader.env.get("LONGREIN_WEBHOOK_SECRET", "").strip() or written.secret
    return replace(written, secret=secret) if written.enabled else None


def _remarks(settings: Settings, file: Path) -> Iterator[str]:
    for project in holding(file, settings.projects.values()):
        yield f"it lies in the project {project.name}, whose agent can read any secret in it."
    if settings.webhooks and not settings.channels.keys() - {"github"}:
        yield "webhooks is on, but without a channel such as [telegram] nobody can be notified."
