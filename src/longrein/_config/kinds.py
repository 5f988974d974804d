"""The kinds of value in the daemon's tables that are more than a plain type."""

import os
import re
import shlex
from pathlib import Path
from typing import get_args

from longrein._config.schema import ConfigReader, text, whole


def is_bot_token(text: str) -> bool:
    return re.fullmatch(r"\d+:[\w-]+", text, re.ASCII) is not None


def bot_token(reader: ConfigReader, value: object, key: str) -> str:
    if token := reader.env.get("LONGREIN_TELEGRAM_TOKEN", "").strip():
        if not is_bot_token(token):
            cause = f"LONGREIN_TELEGRAM_TOKEN, which overrides {key}, is not a bot's token."
            reader.fail(cause, "Copy it from @BotFather, or unset it.")
        return token
    if not isinstance(value, str) or not is_bot_token(value.strip()):
        problem = "is not a bot's token" if value else "is missing"
        reader.fail(f"{key} {problem}.", "Copy it from @BotFather, or set LONGREIN_TELEGRAM_TOKEN.")
    return value.strip()


def chat_ids(reader: ConfigReader, value: object, key: str) -> tuple[int, ...]:
    written = [each.strip() for each in reader.strings(value if isinstance(value, list) else [value], key)]
    for each in written:
        if not re.fullmatch(r"-?[1-9][0-9]{0,17}", each):
            reader.fail(f"{key} holds {each!r}, which is not an id.", "Give the number, not the @name.")
    return tuple(dict.fromkeys(map(int, written)))


def message_length(reader: ConfigReader, value: object, key: str) -> int:
    return min(int(reader.number(value, key, least=100)), 4096)


def port(reader: ConfigReader, value: object, key: str) -> object:
    if (number := whole(least=1)(reader, value, key)) > 65535:
        reader.fail(f"{key} is over 65535.", "Choose a port such as 9876.")
    return number


def folder(reader: ConfigReader, value: object, key: str) -> Path:
    if not (written := reader.text(value, key).strip()):
        reader.fail(f"{key} is missing.", "Name the project's folder.")
    path = reader.folder / os.path.expanduser(written)  # noqa: PTH111 - pathlib's raises on an unknown user
    if not os.path.isdir(path):  # noqa: PTH112 - and on a name that is too long
        start = "" if written[0] in "/~" else f" A relative one starts from {reader.folder}."
        reader.fail(f"{key} is {written!r}, and there is no such folder.", f"Correct the path.{start}")
    return path.resolve()


def access(reader: ConfigReader, value: object, key: str) -> str | None:
    from longrein.agents import Access

    if (level := text(reader, value, key)) and level not in get_args(Access):
        reader.fail(f"{key} is {level!r}.", f"Choose one of: {', '.join(get_args(Access))}.")
    return level


def command(reader: ConfigReader, value: object, key: str) -> tuple[str, ...]:
    try:
        words = reader.strings(shlex.split(value) if isinstance(value, str) else value, key)
    except ValueError:
        reader.fail(f"{key} has a quote that is not closed.", "Close it, or write a list of words.")
    if not words or not words[0].strip():
        reader.fail(f"{key} is empty.", "Name a program.")
    return words


def plugin(reader: ConfigReader, value: object, key: str) -> object:
    """Its options, if it is on."""
    return value if isinstance(value, dict) else {} if reader.flag(value, key) else None


flag = ConfigReader.flag


def name_or_off(reader: ConfigReader, value: object, key: str) -> str | None:
    """`false` takes back what a wider table has set."""
    return "" if value is False else text(reader, value, key)
