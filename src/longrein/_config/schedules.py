"""The tables [schedules.NAME]."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from longrein._config import kinds
from longrein._config.schema import ConfigReader, text
from longrein._core.imports.extras import require_extra

_ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def _cron(reader: ConfigReader, value: object, key: str) -> str | None:
    if not (written := text(reader, value, key)):
        return None
    require_extra("serve", "cronsim")
    from cronsim import CronSim, CronSimError

    try:
        next(CronSim(line := _ALIASES.get(written, written), datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        reader.fail(
            f"{key} is {written!r}. {str(error) or 'That time never comes'}.",
            'Write it as in "30 6 * * 1-5".',
        )
    return line


def _time_zone(reader: ConfigReader, value: object, key: str) -> str | None:
    from zoneinfo import ZoneInfo

    try:
        return (name := text(reader, value, key)) and ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        reader.fail(
            f"{key} is {value!r}, which this machine does not know.", 'Write it as in "Europe/Berlin".'
        )


def _chat(reader: ConfigReader, value: object, key: str) -> int:
    if len(ids := kinds.chat_ids(reader, value, key)) != 1:
        reader.fail(f"{key} does not name one chat.", "Give its id.")
    return ids[0]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    name: str
    cron: Annotated[str, "A crontab's line, or @hourly, @daily, @weekly or @monthly.", _cron]
    time_zone: Annotated[str, "The zone of those times.", _time_zone] = "UTC"
    project: Annotated[str, "The project that it works in."]
    prompt: Annotated[str, "What the agent is to do."]
    pull_request: Annotated[bool, "Whether its change becomes a pull request."] = False
    chat: Annotated[int | None, "Otherwise, the chat for its report. Default: the first user's.", _chat] = (
        None
    )

    def check(self, reader: ConfigReader, channels: Mapping[str, Any]) -> None:
        key, telegram = f"schedules.{self.name}", channels.get("telegram")
        if self.pull_request:
            if self.chat is not None:
                reader.fail(f"{key} has both pull_request and chat.", "Choose one.")
            if self.project not in getattr(channels.get("github"), "projects", ()):
                reader.fail(f"{key} opens pull requests.", f"Add {self.project} to github.projects.")
        elif not telegram:
            reader.fail(f"{key} has nowhere to report to.", "Set up [telegram], or set pull_request = true.")
        elif self.chat not in (None, *telegram.notified_chats):
            reader.fail(f"{key}.chat is not admitted.", "Add it to telegram.allowed_users or allowed_groups.")
