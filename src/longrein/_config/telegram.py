"""The table [telegram]."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Self

from longrein._config import kinds
from longrein._config.schema import ConfigReader


@dataclass(frozen=True, kw_only=True)
class Telegram:
    bot_token: Annotated[str, "From @BotFather.", kinds.bot_token] = field(repr=False)
    allowed_users: Annotated[
        tuple[int, ...], "Ids of the users admitted. This or the next is required.", kinds.chat_ids
    ] = ()
    allowed_groups: Annotated[
        tuple[int, ...], "Ids of the groups admitted, with every member.", kinds.chat_ids
    ] = ()
    max_message_length: Annotated[
        int, "Longer answers are split. From 100 to 4096.", kinds.message_length
    ] = 4096
    notified_chats: tuple[int, ...] = ()
    api_url: str = "https://api.telegram.org"

    def settled(self, reader: ConfigReader) -> Self:
        users, groups = self.allowed_users, self.allowed_groups
        if not users and not groups:
            reader.fail(
                "telegram.allowed_users is missing or empty.", "List your id; `longrein init` finds it."
            )
        if any(group > 0 for group in groups):
            reader.fail("telegram.allowed_groups has a user's id.", "A group's id starts with a minus.")
        reader.remarks += (
            f"telegram.allowed_users has the group {chat}, which only gets notifications. "
            "To admit all of its members, put it in telegram.allowed_groups."
            for chat in dict.fromkeys(users)
            if chat < 0 and chat not in groups
        )
        return replace(
            self,
            allowed_users=tuple(user for user in users if user > 0),
            notified_chats=tuple(dict.fromkeys((*users, *groups))),
            api_url=api_url(reader.env),
        )


def api_url(env: Mapping[str, str]) -> str:
    return env.get("LONGREIN_TELEGRAM_API_URL", "").strip().rstrip("/") or Telegram.api_url
