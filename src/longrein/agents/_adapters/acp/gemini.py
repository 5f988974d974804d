"""Gemini CLI."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from longrein._core.tables import table
from longrein._core.text import from_longrein
from longrein.agents._access.instructions import briefing, settings_folders
from longrein.agents._adapters.acp.connection import connect_acp
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.launch_files import launch_file
from longrein.agents._adapters.settings import dotenv_names, home_of, read_dotenv, read_settings
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.contract import AgentError
from longrein.agents._model.failures import no_one_shot, not_logged_in
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost

_VARIABLES = ("GEMINI_*", "GOOGLE_*")
_LOGIN_REMEDY = "Run `gemini` and sign in, or set GEMINI_API_KEY."
_SYSTEM_POLICIES = ("/etc/gemini-cli/policies", "/Library/Application Support/GeminiCli/policies")
_READ_TOOLS = ("read_file", "list_directory", "glob", "grep_search")
# Leaving plan mode approves everything, and a subagent's requests do not reach us.
_DENIED = ("enter_plan_mode", "exit_plan_mode", "invoke_agent")
# Gemini takes these from any .env, trusted or not. They say who pays, and redirect nothing.
_LOGIN_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")


def connect(host: SessionHost, resume: str | None) -> AbstractAsyncContextManager[Connection]:
    options = host.options
    env = _environment(options)
    wants_mcp = bool(options.mcp_servers or _user_settings(env).get("mcpServers"))
    # Gemini has one switch for the repository's settings, its .env, and everybody's MCP servers.
    if options.loads_project_settings:
        trusted = True
    else:
        dotenv = dotenv_names(options)
        trusted = not _ships_settings(options) and (wants_mcp or not dotenv)
        if trusted:  # Gemini leaves a variable alone if it is set.
            env = {**dict.fromkeys(dotenv - {*_LOGIN_VARIABLES}, ""), **env}
        elif wants_mcp:
            message = (
                "This project has Gemini settings, so MCP servers stay off until you run `longrein trust`."
            )
            host.notice("mcp-off", message)
    rules = _rule(["*"], "ask_user", 900) + _rule(_DENIED, "deny", 990)
    # Under a rule without a pattern, Gemini runs what it thinks safe unasked: `uniq a .git/config`, for one.
    rules += _rule(["run_shell_command"], "ask_user", 950) + 'argsPattern = "command"\n'
    launch = AcpLaunch(
        argv=["gemini", "--acp", "--approval-mode=default", *_flags(options, rules)],
        env={**env, "GEMINI_CLI_TRUST_WORKSPACE": json.dumps(trusted)},
        login_remedy=_LOGIN_REMEDY,
        billing=_billing(env),
        preamble=briefing(options, own=("GEMINI.md",), loaded=trusted),
        model_is_set=True,
        offers_mcp=trusted,
        readable=[_config_folder(env).resolve() / name for name in ("skills", "extensions")],
        command_in_title=True,
        with_relay=CommandRelay.first_on_path,
    )
    return connect_acp(host, resume, launch)


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    env = _environment(options)
    if options.access == "read-write":
        raise no_one_shot("gemini", options.access)
    if options.access == "full":
        args = ["--approval-mode=yolo", *options.model_flag]
    else:
        if _ships_settings(options):  # Headless, Gemini runs only in a folder that it trusts.
            cause = "A one-shot gemini would load this project's .gemini or .agents."
            raise AgentError(cause, "Use chat() or a session, which leave them out.", code="access")
        env = {**dict.fromkeys(dotenv_names(options) - {*_LOGIN_VARIABLES}, ""), **env}
        rules = _rule(["*"], "deny", 900) + _rule(_READ_TOOLS, "allow", 950)
        args = ["--approval-mode=default", *_flags(options, rules)]
    told = briefing(options, own=("GEMINI.md",), loaded=True)
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return Command(
        program="gemini", args=args, stdin=from_longrein(told) + prompt, cwd=options.folder, env=env
    )


async def current_login(env: Mapping[str, str]) -> str | None:
    if billing := _billing({**read_dotenv(_config_folder(env) / ".env"), **env}):
        return billing
    raise not_logged_in("gemini", _LOGIN_REMEDY)


def _environment(options: LaunchOptions) -> dict[str, str]:
    env = options.environment(_VARIABLES)
    # Gemini passes over the user's own .env in a folder that it does not trust, or that has one too.
    # Without a relaunch there is one process instead of two.
    return {**read_dotenv(_config_folder(env) / ".env"), **env, "GEMINI_CLI_NO_RELAUNCH": "true"}


def _flags(options: LaunchOptions, rules: str) -> list[str]:
    if options.gated and any(any(Path(folder).glob("*.toml")) for folder in _SYSTEM_POLICIES):
        cause = (
            "This machine has system policies for Gemini, which then ignores the policy that holds the level."
        )
        raise AgentError(cause, "Use another agent, or full access.", code="access")
    flags = [f"--admin-policy={launch_file(options.state, 'policy.toml', rules)}"]
    flags += [f"--include-directories={options.project}"] if options.folder != options.project else []
    return [*flags, *options.model_flag]


def _rule(tools: Sequence[str], decision: str, priority: int) -> str:
    return "".join(
        f'[[rule]]\ntoolName = "{tool}"\ndecision = "{decision}"\npriority = {priority}\n' for tool in tools
    )


def _ships_settings(options: LaunchOptions) -> bool:
    return any(
        (folder / name).exists() for folder in settings_folders(options) for name in (".gemini", ".agents")
    )


def _config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home_of(env), ".gemini")


def _user_settings(env: Mapping[str, str]) -> Mapping[str, object]:
    return read_settings(_config_folder(env) / "settings.json")


def _billing(env: Mapping[str, str]) -> str | None:
    """The way to sign in that the user chose in Gemini wins over a key in the environment."""
    match table(_user_settings(env), "security", "auth").get("selectedType"):
        case "oauth-personal":
            return "subscription login (Google)"
        case None | "gemini-api-key" if env.get("GEMINI_API_KEY"):
            return "API key (GEMINI_API_KEY)"
        case "gemini-api-key":
            return "API key (stored by gemini)"
        case str(other):
            return f"{other} account"
    return None
