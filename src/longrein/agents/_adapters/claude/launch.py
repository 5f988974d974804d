"""Starting Claude Code so that, below `full`, every tool call comes to longrein for a decision."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longrein._core.protected import PROTECTED
from longrein._core.tables import table
from longrein.agents._access.instructions import briefing
from longrein.agents._adapters.claude.login import config_folder, preferring_login, user_state
from longrein.agents._adapters.launch_files import launch_file
from longrein.agents._adapters.settings import read_settings
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command

_VARIABLES = ("ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", "MAX_THINKING_TOKENS", "MCP_*", "API_TIMEOUT_MS")
_CLOUD_VARIABLES = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": ("GOOGLE_APPLICATION_CREDENTIALS", "CLOUD_ML_REGION", "VERTEX_REGION_*"),
}
# Set when longrein itself runs under Claude Code; they describe that session, not ours.
_NESTING_VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT")
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**/*.md")

# Left out: plan mode, worktrees, schedules and workflows, which change the mode or outlive the turn.
_TOOLS = (
    *("Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "Bash", "WebFetch", "WebSearch"),
    *("Agent", "Skill", "AskUserQuestion", "ToolSearch", "ListMcpResourcesTool", "ReadMcpResourceTool"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
)
# An ask rule outranks every allow rule, whoever wrote it.
_ALWAYS_ASK = {"permissions": {"ask": ["*", *_TOOLS]}, "sandbox": {"autoAllowBashIfSandboxed": False}}
_HOOK_TIMEOUT = 7 * 24 * 3600  # A person may be thinking; our own timeouts end the wait.


def environment(options: LaunchOptions) -> dict[str, str]:
    env = options.environment(_VARIABLES)
    clouds = [name for switch, names in _CLOUD_VARIABLES.items() if env.get(switch) for name in names]
    env = options.environment((*_VARIABLES, *clouds))
    if "ANTHROPIC_API_KEY" not in (*options.pass_env, *options.env):
        env = preferring_login(env)
    for name in _NESTING_VARIABLES:
        env.pop(name, None)
    # A background task would go on changing files while they are being verified.
    return {**env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


def argv(options: LaunchOptions, *, session_id: str, resume: bool) -> list[str]:
    words = [
        *("claude", "--print", "--verbose", "--include-partial-messages"),
        *("--input-format=stream-json", "--output-format=stream-json"),
        # Also at `full`, where we approve everything: Claude refuses to bypass its checks as root.
        *("--permission-mode=default", "--permission-prompt-tool=stdio"),
        # Otherwise a resumed session would keep the access level and instructions of its first turn.
        "--system-prompt-snapshot=off",
        f"--{'resume' if resume else 'session-id'}={session_id}",
        *options.model_flag,
    ]
    if options.gated:
        bare = options.offers_no_tools
        words += ["--tools=", "--strict-mcp-config"] if bare else [f"--tools={','.join(_TOOLS)}"]
        words.append(f"--settings={json.dumps(_ALWAYS_ASK)}")
    if not options.loads_project_settings:
        words.append("--setting-sources=user")
    return words


def initialize(options: LaunchOptions) -> dict[str, Any]:
    told = briefing(options, own=_INSTRUCTION_FILES, loaded=options.loads_project_settings)
    request: dict[str, Any] = {"appendSystemPrompt": told} if told else {}
    if options.gated:
        # A PermissionRequest hook can answer in our place; nothing overrules a refusal by this hook.
        request["hooks"] = {"PreToolUse": [{"hookCallbackIds": ["access"], "timeout": _HOOK_TIMEOUT}]}
    return request


def mcp_servers(options: LaunchOptions, env: Mapping[str, str]) -> dict[str, Any]:
    """The session's, and those the user added for this project, which go with the project's settings."""
    if options.offers_no_tools:
        return {}
    dropped = (
        {} if options.loads_project_settings else table(user_state(env), "projects", str(options.project))
    )
    return {**table(dropped, "mcpServers"), **options.mcp_settings(timeout=options.mcp_timeout * 1000)}


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    env, model = environment(options), options.model
    args = ["--print", "--permission-mode=bypassPermissions"]
    if options.access != "full":
        # Only --restricted keeps the user's allow rules out, and it drops their login settings too.
        settings = read_settings(config_folder(env) / "settings.json")
        env |= {name: str(value) for name, value in table(settings, "env").items()}
        model = model or settings.get("model")
        tools, mode = ("", "dontAsk") if options.access == "readonly" else (",Edit,Write", "acceptEdits")
        denied = [f"Edit(**/{name}{below})" for name in (*PROTECTED, ".env.*") for below in ("", "/**")]
        ours = {"permissions": {"deny": denied}, **{k: v for k, v in settings.items() if k == "apiKeyHelper"}}
        args = ["--print", "--restricted", "--strict-mcp-config", f"--tools=Read,Glob,Grep{tools}"]
        args += [f"--permission-mode={mode}", f"--settings={json.dumps(ours)}"]
    if told := briefing(options, own=_INSTRUCTION_FILES, loaded=options.access == "full"):
        args.append(f"--append-system-prompt-file={launch_file(options.state, 'instructions.md', told)}")
    args += [f"--model={model}"] if model else []
    return Command(program="claude", args=args, stdin=prompt, cwd=options.folder, env=env)


def own_folders(options: LaunchOptions, env: Mapping[str, str]) -> list[Path]:
    """What Claude must read outside the project: the user's skills, and its notes on this project."""
    config = config_folder(env)
    slugs = {re.sub(r"[^a-zA-Z0-9]", "-", str(folder)) for folder in (options.project, options.folder)}
    folders = [config / "skills", *config.glob("skills/*"), config / "plugins"]
    return [folder.resolve() for folder in (*folders, *(config / "projects" / slug for slug in slugs))]
