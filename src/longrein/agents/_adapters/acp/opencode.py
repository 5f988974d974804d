"""OpenCode."""

import contextlib
import json
import os
import re
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from longrein import _process
from longrein._core.disk.database import read_only
from longrein._core.disk.state import prepare
from longrein._core.text import listing, well_formed
from longrein._core.values import Usage
from longrein._process.environments import PROVIDER_VARIABLES
from longrein.agents._access.instructions import briefing, settings_folders
from longrein.agents._access.policy import Action
from longrein.agents._adapters.acp.connection import connect_acp
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.launch_files import launch_file
from longrein.agents._adapters.settings import home_of, read_settings
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.contract import AgentError
from longrein.agents._model.failures import no_one_shot
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost

_VARIABLES = ("OPENCODE_*", *PROVIDER_VARIABLES)
_SHELL = Path(__file__).with_name("approved_shell.sh")
_CODE_FOLDERS = ("plugin", "plugins", "tool", "tools")
_CONFIG_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_TOTALS = """\
SELECT tokens_input + tokens_cache_read + tokens_cache_write, tokens_output + tokens_reasoning, cost
FROM session WHERE id = ?"""


@contextlib.asynccontextmanager
async def connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    options = host.options
    # A subagent's request is never forwarded, and would hang. Each tool asks about its own paths.
    permission = {"*": "ask", "external_directory": "allow", "task": "deny", "question": "deny"}
    mode, config, env = _prepare(options, permission)
    with tempfile.TemporaryDirectory(prefix="shell-", dir=prepare(options.state)) as folder:
        shell = _ApprovedShell(Path(folder), env, anything=not options.gated)
        config |= {"shell": str(shell.path), "experimental": {"continue_loop_on_deny": True}}
        if options.mcp_servers:  # ACP has no place for a server's timeout.
            config["experimental"]["mcp_timeout"] = options.mcp_timeout * 1000
        launch = AcpLaunch(
            argv=["opencode", "acp", "--print-logs", "--log-level=ERROR", *_plugin_flags(options)],
            env={
                **env,
                "OPENCODE_CONFIG_CONTENT": json.dumps(config),
                "OPENCODE_SERVER_PASSWORD": os.urandom(16).hex(),  # It also listens on loopback.
                "BUN_CONFIG_VERBOSE_FETCH": "true",  # The one place where it tells a failure's HTTP status.
            },
            login_remedy="Run `opencode auth login`.",
            mode=mode,
            readable=[_data_folder(env).resolve() / "tool-output"],
            late_arguments=True,
            retry_sign=r'message="stream error".* small=false .*?(?:error\.error="(?P<detail>.*)"|$)',
            stderr_noise=r"\[fetch\]|[<>]? ",  # Those requests' headers, credentials and all.
            with_relay=shell.lead_to,
            on_permitted=shell.let_through,
            session_usage=lambda session_id: _session_usage(env, session_id),
        )
        async with connect_acp(host, resume, launch) as connection:
            yield connection


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    if options.access == "read-write":
        raise no_one_shot("opencode", options.access)
    reading = {"*": "deny", "read": "allow", "glob": "allow", "grep": "allow"}
    mode, config, env = _prepare(options, {"*": "allow"} if options.access == "full" else reading)
    args = ["run", f"--agent={mode}", "--title=longrein", *_plugin_flags(options), *options.model_flag]
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return Command(program="opencode", args=args, stdin=prompt, cwd=options.folder, env=env)


async def current_login(env: Mapping[str, str]) -> str | None:
    """It has free models, so it needs no login."""
    providers = list(read_settings(_data_folder(env) / "auth.json"))
    return f"logins for {listing(providers)}" if providers else None


class _ApprovedShell:
    def __init__(self, folder: Path, env: Mapping[str, str], *, anything: bool) -> None:
        self.path = folder / "bash"
        self._approved = folder / "approved"
        self._approved.mkdir()
        self.path.write_bytes(_SHELL.read_bytes())
        self.path.chmod(0o700)
        (folder / "real").symlink_to(_process.find_program("bash", env) or "/bin/sh")
        if anything:
            (folder / "anything").touch()

    def lead_to(self, relay: CommandRelay, env: Mapping[str, str]) -> Mapping[str, str]:
        (real := self.path.with_name("real")).unlink()
        real.symlink_to(relay.as_bash(env))
        return env

    def let_through(self, action: Action) -> None:
        if action.command is not None:
            (self._approved / os.urandom(8).hex()).write_bytes(well_formed(action.command).encode())


def _prepare(
    options: LaunchOptions, permission: Mapping[str, str]
) -> tuple[str, dict[str, Any], dict[str, str]]:
    """The name of an agent of our own, the config that defines it, and the environment."""
    env = options.environment(_VARIABLES)
    mode = f"longrein-{os.urandom(4).hex()}"  # A name that no config file can add to.
    config: dict[str, Any] = {
        "default_agent": mode,
        "agent": {mode: {"mode": "primary", "permission": permission}},
    }
    with contextlib.suppress(ValueError, TypeError):
        config = {**json.loads(env.get("OPENCODE_CONFIG_CONTENT", "{}")), **config}
    if told := briefing(options, own=("AGENTS.md", "CLAUDE.md"), loaded=options.loads_project_settings):
        config["instructions"] = [launch_file(options.state, "instructions.md", told)]
    if not options.loads_project_settings:
        _refuse_project_code(options)
        config |= {"formatter": False, "lsp": False}  # Both would run the repository's tools after an edit.
        env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        if any(any(folder.glob(".*/skills")) for folder in settings_folders(options)):
            env["OPENCODE_DISABLE_EXTERNAL_SKILLS"] = "1"
    return mode, config, env


def _plugin_flags(options: LaunchOptions) -> list[str]:
    return [] if options.loads_project_settings else ["--pure"]


def _refuse_project_code(options: LaunchOptions) -> None:
    """OpenCode runs a repository's plugins at start, and no switch stops it."""
    for folder in settings_folders(options):
        code = [file for name in _CODE_FOLDERS for file in (folder / ".opencode" / name).glob("*")]
        configs = [file for name in _CONFIG_FILES if (file := folder / name).is_file()]
        code += [file for file in configs if re.search(rb'"plugins?"|\\u00', file.read_bytes())]
        if code:
            raise AgentError(
                f"opencode would run this repository's code at start: {code[0]}.",
                "Read it and run `longrein trust`, or use another agent.",
                code="untrusted",
            )


def _data_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_DATA_HOME") or home_of(env) / ".local/share", "opencode")


def _session_usage(env: Mapping[str, str], session_id: str) -> Usage | None:
    try:
        with read_only(_data_folder(env) / env.get("OPENCODE_DB", "opencode.db"), timeout=1) as database:
            row = database.execute(_TOTALS, (session_id,)).fetchone()
    except sqlite3.Error:
        return None
    return Usage(input_tokens=row[0], output_tokens=row[1], cost_usd=row[2] or None) if row else None
