"""The steps of `longrein init` for Telegram. Each takes what a flag gave, or else asks."""

import re
import time
from pathlib import Path
from typing import cast, get_args

from longrein._cli.setup.given import Given, folder_named, named_folders
from longrein._cli.terminal.dialogue import Dialogue
from longrein._config import ProjectSettings, load_config
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import counted, spelled_out
from longrein._service.instance import running_daemon
from longrein._setup import first_contact
from longrein._setup.config_file import BotTables, ConfigFile
from longrein._setup.projects import languages, propose_commands, scan, unused_name
from longrein.agents import Access
from longrein.agents._internal import find_agent

_WAIT_FOR_MESSAGE = 300


def set_up_telegram(given: Given, dialogue: Dialogue, state: Path) -> bool:
    """False if the user keeps the config that is there."""
    file = ConfigFile(state)
    if not dialogue.asks:
        _require_flags(given)
    if (tables := file.tables_to_replace()) and not given.force:
        there = f"{file.path} already has {', '.join(f'[{name}]' for name in tables)}."
        if not dialogue.asks:
            raise UsageError(there, "Give --force to replace those; the rest is kept.")
        if not dialogue.confirm(f"{there} Replace those, and keep the rest?", default=False):
            dialogue.say("Nothing was changed.")
            return False
    folders, commands = named_folders(given), dict(map(_alias, given.commands))
    agent = _agent(given, dialogue, state)
    token, bot = _token(given, dialogue)
    is_running = running_daemon(state) is not None
    users = list(dict.fromkeys(given.users)) or _users(dialogue, token, bot, can_listen=not is_running)
    projects = _projects(given, dialogue, folders, agent)
    commands = commands or _proposed_commands(dialogue, projects)
    settings = file.write(BotTables(token=token, users=users, projects=projects, commands=commands))
    dialogue.say(f"Wrote {file.path}, which holds the token and which only you can read.")
    for project in settings.projects.values():
        dialogue.say(spelled_out(f"  {project.name}: {project.path}, {project.access}"))
    dialogue.say(
        "Restart the daemon to use it."
        if is_running
        else f"Next: `longrein serve`, or `longrein service install`. Then write to {bot}."
    )
    return True


def _require_flags(given: Given) -> None:
    needed = {
        "--token (or LONGREIN_TELEGRAM_TOKEN)": given.token,
        "--user": given.users,
        "--project (or --scan)": given.projects or given.scan,
    }
    if missing := [flag for flag, value in needed.items() if not value]:
        raise UsageError(
            f"Without questions, init sets up the Telegram bot, and needs {', '.join(missing)}.",
            "For the hooks, run `longrein hook install`.",
        )


def _agent(given: Given, dialogue: Dialogue, state: Path) -> str | None:
    config = load_config(state)
    found = config.installed_agents()
    dialogue.say(f"Agents found: {', '.join(found) or 'none. `longrein doctor` says how to install one'}.")
    if given.agent:
        if not find_agent(given.agent, config.agents).installed():
            dialogue.say(f"{given.agent} is not installed yet.")
        return given.agent
    return dialogue.choice("Agent", found, found[0]) if len(found) > 1 else next(iter(found), None)


def _token(given: Given, dialogue: Dialogue) -> tuple[str, str]:
    if not given.token:
        dialogue.say("In Telegram, send /newbot to @BotFather, who answers with a token.")
    while True:
        token = given.token or dialogue.secret("Token (not shown)")
        try:
            bot = first_contact.bot_name(token)
        except UsageError as error:
            if given.token:
                raise
            dialogue.say(str(error))
        else:
            dialogue.say(f"The bot is {bot}.")
            return token, bot


def _users(dialogue: Dialogue, token: str, bot: str, *, can_listen: bool) -> list[int]:
    """A running daemon is taking the messages, and we would take them from it."""
    other_way = ", or Enter to learn it from a message" if can_listen else " (the running daemon logs it)"
    while True:
        words = dialogue.text(f"Your Telegram id{other_way}").replace(",", " ").split()
        if not words and can_listen:
            return [_learn_user(dialogue, token, bot)]
        if words and all(re.fullmatch(r"[1-9][0-9]{0,16}", word) for word in words):
            return list(dict.fromkeys(map(int, words)))
        dialogue.say("An id is a number, not the @name.")


def _learn_user(dialogue: Dialogue, token: str, bot: str) -> int:
    dialogue.say(f"Send {bot} any message, in a private chat. Waiting...")
    deadline, taken = time.monotonic() + _WAIT_FOR_MESSAGE, 0
    while time.monotonic() < deadline:
        senders = first_contact.take_messages(token, wait=20)
        taken += len(senders)
        for sender in {sender.id: sender for sender in senders}.values():
            # Anyone can write to a bot, and under any name.
            dialogue.say(f"{sender.name} (id {sender.id}) wrote {sender.said!r}.")
            if dialogue.confirm("Is that you? This account will control your agents.", default=False):
                taken += len(first_contact.take_messages(token, wait=0))
                dialogue.say(f"Discarded {counted(taken, 'message')}: none becomes a task.")
                return sender.id
            dialogue.say("Waiting for another...")
    raise LongreinError("No message of yours came in 5 minutes.", "Try again, or give your id with --user.")


def _projects(
    given: Given, dialogue: Dialogue, named: dict[str, Path], agent: str | None
) -> list[ProjectSettings]:
    folders = dict(named)
    if given.scan:
        _pick(dialogue, list(scan(folder_named(given.scan))), folders)
    while not folders:
        try:
            top = folder_named(dialogue.text("Folder with your projects", str(Path.cwd())))
        except UsageError as error:
            dialogue.say(str(error))
            continue
        if found := list(scan(top)):
            _pick(dialogue, found, folders)
        elif dialogue.confirm("No project was found there. Use the folder itself?", default=False):
            folders[unused_name(top, folders)] = top
    if dialogue.asks and not given.access:
        dialogue.say("readonly reads; read-write also edits, and asks you for more; full may do anything.")
    projects = []
    for name, path in folders.items():
        access = given.access or dialogue.choice(
            f"Access to {spelled_out(name)}", get_args(Access), "readonly"
        )
        projects.append(ProjectSettings(name=name, path=path, agent=agent, access=cast(Access, access)))
    return projects


def _pick(dialogue: Dialogue, found: list[Path], folders: dict[str, Path]) -> None:
    for folder in dict.fromkeys(found):
        question = f"Add {spelled_out(str(folder))} ({', '.join(languages(folder))})?"
        if folder not in folders.values() and dialogue.confirm(question, default=True):
            folders[unused_name(folder, folders)] = folder


def _proposed_commands(dialogue: Dialogue, projects: list[ProjectSettings]) -> dict[str, str]:
    commands = propose_commands(project.path for project in projects)
    for alias, line in commands.items():
        dialogue.say(f"  /run {alias}: {line}")
    return commands if commands and dialogue.confirm("Add these commands?", default=True) else {}


def _alias(written: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"(?s)([^\s=]+)=(.*\S.*)", written)):
        raise UsageError(f"--command is {written!r}.", "Write it as in --command 'test=npm test'.")
    return found[1], found[2]
