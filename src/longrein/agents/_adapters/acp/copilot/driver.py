"""Starting Copilot so that it asks."""

import contextlib
import json
import re
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path

from longrein._core.text import decode
from longrein.agents._access.instructions import briefing, settings_folders
from longrein.agents._adapters.acp.connection import connect_acp
from longrein.agents._adapters.acp.copilot.home import SESSIONS, own_folder, read_commented, without_grants
from longrein.agents._adapters.acp.copilot.records import CopilotRecords
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.acp.shipped import TRUST_REMEDY, refuse_links_out
from longrein.agents._model.contract import AgentError
from longrein.agents._model.failures import no_one_shot
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost

_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
# The last two tokens open far more than Copilot, so a minimal environment has them only by `pass_env`.
_VARIABLES = ("COPILOT_*", "GH_HOST")
_APPROVING = ("COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL", "COPILOT_PLAN_THEN_AUTOPILOT")
_LOGIN_REMEDY = "Run `copilot login`, or set COPILOT_PROVIDER_BASE_URL and COPILOT_MODEL."
_AGENT_MODE = "https://agentclientprotocol.com/protocol/session-modes#agent"
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
_MORE_INSTRUCTIONS = (".github/instructions", ".claude/CLAUDE.md", ".claude/rules")
# Listed, since any other might act unasked. Subagents, SQL and language servers do.
_TOOLS = {
    "read": ("view",),
    "grep": ("grep", "rg"),
    "glob": ("glob",),
    "write": ("create", "apply_patch"),
    "edit": ("edit", "apply_patch"),
    "bash": ("bash", "read_bash", "stop_bash", "list_bash"),
    "webfetch": ("web_fetch",),
}
_USER_HOOKS = ("config.json", "settings.json", "hooks/**/*.json", "installed-plugins/**/hooks.json")
_PROJECT_HOOKS = (".github/hooks/**/*.json", ".github/copilot/settings*.json", ".claude/settings*.json")


@contextlib.asynccontextmanager
async def connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    options = host.options
    env = {name: value for name, value in options.environment(_VARIABLES).items() if name not in _APPROVING}
    own = own_folder(env)
    if not options.loads_project_settings:
        _refuse_project_hooks(options)
        # Over ACP, --no-custom-instructions has no effect.
        refuse_links_out("copilot", options, (*_INSTRUCTIONS, *_MORE_INSTRUCTIONS))
    if options.gated:
        _name_gaps(host, own)
    with without_grants(options, own) as home, tempfile.TemporaryDirectory(prefix="copilot-") as scratch:
        if options.gated:  # It reads all of this folder unasked: --disallow-temp-dir has no effect over ACP.
            env["TMPDIR"] = scratch
        launch = AcpLaunch(
            argv=["copilot", "--acp", *_flags(options, home), *options.model_flag],
            env={**env, "COPILOT_HOME": str(home)},
            login_remedy=_LOGIN_REMEDY,
            billing=_billing(env),
            preamble=briefing(options, own=_INSTRUCTIONS, loaded=True),
            model_is_set=True,
            mode=_AGENT_MODE,
            config={"allow_all": "off"},  # A loaded session comes back as it was left.
            standardize=CopilotRecords(host, _LOGIN_REMEDY).standardize,
            offers_mcp=False,  # It takes no program through the protocol.
            readable=[(own / "skills").resolve()],
        )
        async with connect_acp(host, resume, launch) as connection:
            yield connection


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    raise no_one_shot("copilot", options.access)


async def current_login(env: Mapping[str, str]) -> str | None:
    """Finding none proves nothing: it also borrows the login of `gh`."""
    return _billing(env)


def _flags(options: LaunchOptions, home: Path) -> list[str]:
    flags = [f"--available-tools={','.join(_tools(options)) or 'none'}"]
    if options.gated:
        flags.append("--disable-builtin-mcps")
        # It may edit its session's folder unasked, and a resumed session takes its grants from there.
        flags += [f"--deny-tool=write({path}/**)" for path in (home / SESSIONS, (home / SESSIONS).resolve())]
    if options.mcp_servers:
        servers = options.mcp_settings(tools=["*"], timeout=options.mcp_timeout * 1000)
        (file := home / "longrein-mcp.json").write_text(json.dumps({"mcpServers": servers}))
        flags.append(f"--additional-mcp-config=@{file}")
    return flags


def _tools(options: LaunchOptions) -> list[str]:
    """It reads the project unasked, so `allowed_tools` holds only by what it is offered."""
    if options.offers_no_tools:
        return []
    tools = [tool for name, own in _TOOLS.items() if options.offers(name) for tool in own]
    if options.loads_project_settings or not _found(settings_folders(options), [".*/skills"]):
        tools.append("skill")
    return [*dict.fromkeys(tools), "mcp:*"]


def _refuse_project_hooks(options: LaunchOptions) -> None:
    """Over ACP, Copilot runs these even in a folder that it does not trust."""
    for folder in settings_folders(options):
        if any((hooks := folder / ".github/hooks").glob("**/*.[jJ][sS][oO][nN]")):
            cause = f"copilot would run this repository's code: {hooks}."
            raise AgentError(cause, TRUST_REMEDY, code="untrusted")


def _name_gaps(host: SessionHost, own: Path) -> None:
    options = host.options
    folders = settings_folders(options) if options.loads_project_settings else []
    for file in (*_found([own], _USER_HOOKS), *_found(folders, _PROJECT_HOOKS)):
        if re.search(r'(?i)"(?:preToolUse|permissionRequest)"', _text_of(file)):
            host.notice(
                "access-gap", f"copilot does not ask longrein about a call that a hook in {file} allows."
            )
            break
    has_servers = options.mcp_servers or (own / "mcp-config.json").exists() or _found(folders, [".mcp.json"])
    if has_servers and not options.offers_no_tools:
        host.notice(
            "access-gap", "copilot does not ask before it calls an MCP tool that is marked read-only."
        )


def _found(folders: Iterable[Path], patterns: Iterable[str]) -> list[Path]:
    return [file for folder in folders for pattern in patterns for file in folder.glob(pattern)]


def _text_of(file: Path) -> str:
    try:
        return decode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return ""


def _billing(env: Mapping[str, str]) -> str | None:
    if env.get("COPILOT_PROVIDER_BASE_URL"):
        return "your own provider (COPILOT_PROVIDER_BASE_URL)"
    if token := next((name for name in _TOKENS if env.get(name)), None):
        return f"GitHub token ({token})"
    logged_in = read_commented(own_folder(env) / "config.json").get("loggedInUsers")
    return "subscription login (GitHub)" if logged_in else None
