"""Qwen Code."""

import json
import sys
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from longrein._core.tables import table, tables
from longrein._core.text import from_longrein
from longrein._process.environments import PROVIDER_VARIABLES
from longrein.agents._access.instructions import briefing, links_out, settings_folders
from longrein.agents._adapters.acp.connection import connect_acp
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.launch_files import launch_file
from longrein.agents._adapters.settings import dotenv_names, home_of, read_dotenv, read_settings
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.failures import no_one_shot, not_logged_in
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost

_VARIABLES = ("QWEN_*", *PROVIDER_VARIABLES)
_LOGIN_REMEDY = "Run `qwen` and choose a provider with /auth."
_WATCH_REQUESTS = Path(__file__).with_name("watch_requests.cjs")
_SYSTEM_SETTINGS = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"
# These change the mode, make worktrees, outlive the turn, or ask where we cannot hear.
_EXCLUDED = "enter_worktree,exit_worktree,agent,enter_plan_mode,exit_plan_mode,cron_create,loop_wakeup"


def connect(host: SessionHost, resume: str | None) -> AbstractAsyncContextManager[Connection]:
    options = host.options
    env = _environment(options)
    if options.mcp_servers:
        env.setdefault("QWEN_CODE_MCP_TOOL_IDLE_TIMEOUT_MS", str(options.mcp_timeout * 1000))
    # Qwen has one switch for the repository's settings and everybody's MCP servers.
    trusted = options.loads_project_settings or not _ships_settings(options)
    if not trusted and (options.mcp_servers or _user_settings(env).get("mcpServers")):
        host.notice(
            "mcp-off",
            "This project has Qwen settings, so MCP servers stay off until you run `longrein trust`.",
        )
    node_options = (
        f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(_WATCH_REQUESTS), ensure_ascii=False)}"
    )
    launch = AcpLaunch(
        argv=[
            "qwen",
            "--acp",
            "--approval-mode=default",
            f"--exclude-tools={_EXCLUDED}",
            *options.model_flag,
        ],
        env={**env, **_confinement(options, env, trusted=trusted), "NODE_OPTIONS": node_options.strip()},
        login_remedy=_LOGIN_REMEDY,
        billing=_billing(env),
        preamble=briefing(options, own=("QWEN.md", "AGENTS.md"), loaded=trusted),
        model_is_set=True,
        mode="default",
        offers_mcp=trusted,
        readable=[_config_folder(env).resolve() / name for name in ("skills", "extensions")],
        retry_sign=r"^longrein: HTTP",
        with_relay=CommandRelay.first_on_path,
    )
    return connect_acp(host, resume, launch)


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    env = _environment(options)
    if options.access == "read-write":
        raise no_one_shot("qwen", options.access)
    args = ["--approval-mode=yolo"]
    if options.access == "readonly":
        writers = "run_shell_command,monitor,write_file,edit,notebook_edit,web_fetch"
        args = ["--approval-mode=default", "--safe-mode", f"--exclude-tools={_EXCLUDED},{writers}"]
        env |= _confinement(options, env, trusted=False)
    told = briefing(options, own=("QWEN.md", "AGENTS.md"), loaded=options.access == "full")
    stdin = from_longrein(told) + prompt
    return Command(
        program="qwen", args=[*args, *options.model_flag], stdin=stdin, cwd=options.folder, env=env
    )


async def current_login(env: Mapping[str, str]) -> str | None:
    if billing := _billing({**read_dotenv(_config_folder(env) / ".env"), **env}):
        return billing
    raise not_logged_in("qwen", _LOGIN_REMEDY)


def _environment(options: LaunchOptions) -> dict[str, str]:
    providers = table(_user_settings(options.environment(_VARIABLES)), "modelProviders").values()
    keys = [str(model.get("envKey")) for models in providers for model in tables(models)]
    env = options.environment((*_VARIABLES, *keys))
    # Either would drop the rule that makes it ask.
    for switch in ("QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"):
        env.pop(switch, None)
    return {**env, "QWEN_CODE_NO_RELAUNCH": "true"}


def _confinement(options: LaunchOptions, env: Mapping[str, str], *, trusted: bool) -> dict[str, str]:
    """System settings outrank the user's and the project's. The machine's own are kept within ours."""
    machine = read_settings(
        Path(env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM_SETTINGS}/settings.json")
    )
    ours: dict[str, dict[str, Any]] = {
        # Without it Qwen runs `cat` on any file unasked, and the user's allow rules widen the level.
        "permissions": {"ask": ["*", "run_shell_command", "Edit", "Read"]},
        "security": {"folderTrust": {"enabled": True}},
    }
    if not options.loads_project_settings:
        ours["advanced"] = {"excludedEnvVars": sorted(dotenv_names(options))}
    settings = {
        **machine,
        "$version": 4,
        **{key: {**table(machine, key), **value} for key, value in ours.items()},
    }
    folders = dict.fromkeys(
        map(str, settings_folders(options)), "TRUST_FOLDER" if trusted else "DO_NOT_TRUST"
    )
    return {
        "QWEN_CODE_SYSTEM_SETTINGS_PATH": launch_file(options.state, "settings.json", json.dumps(settings)),
        "QWEN_CODE_TRUSTED_FOLDERS_PATH": launch_file(options.state, "trust.json", json.dumps(folders)),
    }


def _ships_settings(options: LaunchOptions) -> bool:
    names = (".qwen", ".agents", ".mcp.json")  # A skill can carry hooks.
    shipped = any((folder / name).exists() for folder in settings_folders(options) for name in names)
    return shipped or links_out(options, ("QWEN.md", "AGENTS.md"))


def _config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("QWEN_HOME") or home_of(env) / ".qwen")


def _user_settings(env: Mapping[str, str]) -> Mapping[str, object]:
    return read_settings(_config_folder(env) / "settings.json")


def _billing(env: Mapping[str, str]) -> str | None:
    match table(_user_settings(env), "security", "auth").get("selectedType"):
        case "qwen-oauth":
            return "subscription login (Qwen)"
        case str(provider):
            return f"provider {provider}"
    return "API key (OPENAI_API_KEY)" if env.get("OPENAI_API_KEY") else None
