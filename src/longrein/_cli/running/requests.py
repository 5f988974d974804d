"""From the flags and the user's defaults to a request."""

import fcntl
import os
import stat
import sys
import termios
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from longrein._cli import options
from longrein._cli.terminal.asker import TerminalAsker
from longrein._config import Config, load_config
from longrein._core.disk.state import state_folder
from longrein._git.repository import existing_folder
from longrein._tasks.model.request import TaskRequest, make_request
from longrein.agents import parse_model
from longrein.agents._internal import check_prefix


def request_for(
    prompt: str, folder: str, flags: Mapping[str, Any], asker: TerminalAsker | None
) -> TaskRequest:
    config = load_config(state_folder())
    given, usual_commands = _with_defaults(dict(flags), existing_folder(folder), config)
    if asker:
        given |= {"approve": asker.approve, "answer": asker.answer}
    piped = sys.stdin.buffer if sys.stdin else None
    request = make_request(
        prompt, inherit_env=True, piped=piped, project=folder, **options.for_a_request(given)
    )
    return replace(
        request, config=config, asks_a_person=True, usual_commands=usual_commands, prefers_own_session=True
    )


def _with_defaults(
    given: dict[str, Any], folder: Path, config: Config
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """A default gives way wherever it would clash with a flag, or change a session that goes on."""
    usual = config.run.defaults_in(folder)
    is_new = not (given["continue_last"] or given["session_id"])
    may_write, verifies = given["access"] != "readonly", not given["no_verify"]
    agent = (usual["agent"],) if "agent" in usual else ()
    if is_new and not given["agent"] and not parse_model(given["model"] or ""):
        given["agent"] = agent
    if given["model"] is None and tuple(given["agent"]) == agent and (is_new or agent):
        given["model"] = usual.get("model")
    is_in_git = any((parent / ".git").exists() for parent in (folder, *folder.parents))
    for name, fits in (
        ("worktree", is_new and may_write and is_in_git),
        ("strict", verifies and not given["no_proof"]),
    ):
        if not given.pop(f"no_{name}") and fits and usual.get(name):
            given[name] = True
    if not given.pop("no_review") and given["review"] is None and verifies:
        given["review"] = usual.get("review") or None
    for prefix in usual["allow_commands"]:
        check_prefix(prefix)
    return given, usual["allow_commands"]


def has_unread_input() -> bool:
    """Whether something was piped or redirected in, and is still there."""
    try:
        mode = os.fstat(0).st_mode
        is_piped = stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)
        return is_piped and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False
