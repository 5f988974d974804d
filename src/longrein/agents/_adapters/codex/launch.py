"""Starting a Codex thread inside a sandbox that matches the access level."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longrein._core.protected import is_protected
from longrein._core.tables import table, tables
from longrein.agents._access.instructions import briefing, folders_down_to
from longrein.agents._adapters.codex.login import config_folder, user_config
from longrein.agents._adapters.codex.placeholders import GUARDED
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.contract import AgentError
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._session.host import SessionHost

_VARIABLES = ("CODEX_*", "OPENAI_*")
_INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md")
_SANDBOX_TYPES = {"readonly": "readOnly", "read-write": "workspaceWrite", "full": "dangerFullAccess"}
# Unlike "on-request", this also asks about a command that the sandbox blocked, so refusals are seen.
_ASK = {"granular": {"sandbox_approval": True, "rules": True, "mcp_elicitations": True}}
_TOOL_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "multi_agent", "apps", "plugins", "image_generation"),
    *("browser_use", "computer_use", "goals", "sleep_tool", "tool_suggest", "workspace_dependencies"),
)


def environment(options: LaunchOptions) -> dict[str, str]:
    """Also passes the variables that the user's providers and MCP servers name."""
    config = user_config(options.environment(_VARIABLES))
    named: list[object] = []
    for entry in tables([*table(config, "model_providers").values(), *table(config, "mcp_servers").values()]):
        named += [entry.get("env_key"), entry.get("bearer_token_env_var")]
        named += table(entry, "env_http_headers").values()
        named += entry["env_vars"] if isinstance(entry.get("env_vars"), list) else []
    return options.environment((*_VARIABLES, *(name for name in named if isinstance(name, str))))


def thread_settings(host: SessionHost, env: Mapping[str, str], relay: CommandRelay | None) -> dict[str, Any]:
    """For a new thread and a resumed one alike: a resumed thread would otherwise keep its old level."""
    options = host.options
    trusted = options.loads_project_settings
    # Stated for this thread, or Codex would mark the project as trusted in the user's config.toml.
    trust = {"trust_level": "trusted" if trusted else "untrusted"}
    folders = folders_down_to(options) if trusted else (options.folder, *options.folder.parents)
    config: dict[str, Any] = {"projects": {str(folder): trust for folder in folders}}
    settings = {
        "cwd": str(options.folder),
        "model": options.model,
        "approvalsReviewer": "user",
        "config": config,
    }
    if options.mcp_servers:
        config["mcp_servers"] = options.mcp_settings(tool_timeout_sec=options.mcp_timeout)
    if options.offers_no_tools:  # It would run what it takes for a safe command without asking.
        config["features"] = dict.fromkeys(_TOOL_FEATURES, False)
        config["agents"] = {"enabled": False}
        config["mcp_servers"] = {name: {"enabled": False} for name in table(user_config(env), "mcp_servers")}
    if relay:
        config |= _through(relay, env)
    # Only "untrusted" asks about what the sandbox would allow anyway.
    narrowed = "untrusted" if options.allowed_tools is not None else None
    if options.access != "full" or not options.offers("websearch"):
        config["web_search"] = "disabled"  # It runs at the provider, where no sandbox reaches.
    if options.access == "full":
        return {**settings, "sandbox": "danger-full-access", "approvalPolicy": narrowed or "on-request"}
    profile = f"longrein-{os.urandom(4).hex()}"  # A name that no config file can add to.
    config["permissions"] = {profile: {"filesystem": _filesystem(host, env)}}
    return {**settings, "permissions": profile, "approvalPolicy": narrowed or _ASK}


def _through(relay: CommandRelay, env: Mapping[str, str]) -> dict[str, Any]:
    """Codex does not ask about a command in its sandbox, so its bash asks us."""
    policy: dict[str, Any] = {"set": {"BASH_ENV": str(relay.as_bash_env())}}
    if only := table(user_config(env), "shell_environment_policy").get("include_only"):
        policy["include_only"] = [*only, "BASH_ENV"]
    # A snapshot of the user's shell would wrap each script in another.
    return {"shell_environment_policy": policy, "features.shell_snapshot": False}


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    env = environment(options)
    trust = "trusted" if options.access == "full" else "untrusted"
    folders = (options.folder, *(() if options.access == "full" else options.folder.parents))
    settings: dict[str, object] = {
        "approval_policy": "never",
        "projects": {str(folder): {"trust_level": trust} for folder in folders},
    }
    if told := instructions(options):
        prompt = f"{told}\n\n{prompt}"
    if options.access == "full":
        args = ["--sandbox=danger-full-access"]
    else:
        profile = f"longrein-{os.urandom(4).hex()}"
        settings |= {"default_permissions": profile, f"permissions.{profile}.filesystem": _paths(options)}
        settings["web_search"] = "disabled"
        args = ["--ignore-rules"]
    args += [f"--config={key}={_toml(value)}" for key, value in settings.items()]
    args = ["exec", "--skip-git-repo-check", *args, *options.model_flag, "-"]
    return Command(program="codex", args=args, stdin=prompt, cwd=options.folder, env=env)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def instructions(options: LaunchOptions) -> str:
    return briefing(options, own=_INSTRUCTION_FILES, loaded=options.loads_project_settings)


def check_sandbox(options: LaunchOptions, thread: Mapping[str, Any]) -> None:
    """Never run with less protection than was asked for, whatever a version or a policy made of it."""
    sandbox = table(thread, "sandbox")
    roots = [Path(root) for root in sandbox.get("writableRoots", ())]
    wider = sandbox.get("networkAccess") or not all(root.is_relative_to(options.project) for root in roots)
    if options.access != "full" and (wider or sandbox.get("type") != _SANDBOX_TYPES[options.access]):
        raise AgentError(
            f"codex cannot hold {options.access} access here: it chose the sandbox {sandbox}.",
            "Upgrade it with `npm install -g @openai/codex@latest`, or use another agent.",
            code="access",
        )


def _filesystem(host: SessionHost, env: Mapping[str, str]) -> dict[str, str]:
    options = host.options
    nested = (
        ", and edit .env files and agent settings in subfolders" if options.access == "read-write" else ""
    )
    host.notice("access-gap", f"Codex's own sandbox lets it read files outside the project{nested}.")
    paths = _paths(options)
    if rules := _allow_rules(options, env):
        if options.access == "read-write" and (options.approve or options.allow_commands):
            message = f"Commands that {rules} allows run outside the sandbox, without asking."
            host.notice("access-gap", message)
        else:
            # Codex runs a command that a rule allows outside the sandbox, unless the sandbox hides
            # something. Then nothing leaves it, not even when approved, so hide only if nothing would be.
            paths[str(rules.resolve())] = "deny"
    return paths


def _paths(options: LaunchOptions) -> dict[str, str]:
    paths = {":root": "read"}
    if options.access == "read-write":
        paths[str(options.project)] = "write"
        paths |= {str((options.project / name).resolve()): "read" for name in _protected(options.project)}
    return paths


def _protected(project: Path) -> list[str]:
    return [*GUARDED, *(file.name for file in project.glob(".env.*") if is_protected(file.name))]


def _allow_rules(options: LaunchOptions, env: Mapping[str, str]) -> Path | None:
    folders = [config_folder(env)]
    if options.trusted:
        folders += [folder / ".codex" for folder in folders_down_to(options)]
    for folder in folders:
        for file in folder.glob("rules/*.rules"):
            # A rule with no decision allows, so any rule counts.
            if file.is_file() and re.search(rb"prefix_rule", file.read_bytes()):
                return file
    return None
