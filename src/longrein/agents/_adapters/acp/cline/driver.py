"""Starting Cline. Over ACP it asks about every call, whatever the user has allowed in it."""

import contextlib
import json
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from longrein._core.disk.state import prepare
from longrein._core.tables import table
from longrein._core.values import Usage
from longrein.agents._access.instructions import briefing, settings_folders
from longrein.agents._adapters.acp.cline.records import SUBAGENTS, standardize
from longrein.agents._adapters.acp.connection import connect_acp
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.acp.shipped import TRUST_REMEDY, refuse_links_out
from longrein.agents._adapters.settings import home_of, read_settings
from longrein.agents._model.contract import AgentError
from longrein.agents._model.failures import no_one_shot, not_logged_in
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost

_LOGIN_REMEDY = "Run `cline auth` and sign in, or set CLINE_PROVIDER and CLINE_API_KEY."
_SIGN_INS = ("cline", "cline-pass", "openai-codex")  # In the order in which Cline tries them.
_CODE = (".cline/hooks", ".cline/plugins", ".clinerules/hooks")
_INSTRUCTIONS = ("AGENTS.md", ".clinerules", ".cline", ".agents", ".claude/skills")
_ONE_COMMAND = "Give run_commands one command at a time: a list of several always needs approval."
_LONGEST_MCP_CALL = 3600


@contextlib.asynccontextmanager
async def connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    options = host.options
    env = options.environment(("CLINE_*",))
    if not options.loads_project_settings:
        _refuse_what_it_would_load(options)
    told = briefing(options, own=("AGENTS.md",), loaded=True)
    model = options.model or _usual_model(env)
    with tempfile.TemporaryDirectory(prefix="cline-", dir=prepare(options.state)) as folder:
        launch = AcpLaunch(
            argv=["cline", "--acp", "--auto-approve=false"],
            env={
                **env,
                **_settings_files(options, env, Path(folder)),
                "CLINE_SESSION_BACKEND_MODE": "local",  # Or a daemon runs the tools, and outlives the task.
                "BUN_CONFIG_VERBOSE_FETCH": "true",  # The one place where it tells a failure's HTTP status.
            },
            login_remedy=_LOGIN_REMEDY,
            billing=_billing(env),
            preamble=f"{told}\n\n{_ONE_COMMAND}".strip() if options.gated else told,
            config={"model": model} if model and not options.model else {},
            standardize=lambda record: standardize(record, host.cwd, gated=options.gated),
            offers_mcp=False,  # It ignores those of the protocol.
            readable=[(_own_folder(env) / "skills").resolve()],
            stderr_noise=r"\[fetch\]|[<>]? ",  # Those requests' headers, credentials and all.
            session_usage=lambda session_id: _session_usage(env, session_id),
        )
        async with connect_acp(host, resume, launch) as connection:
            yield connection


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    raise no_one_shot("cline", options.access)


async def current_login(env: Mapping[str, str]) -> str | None:
    if billing := _billing(env):
        return billing
    raise not_logged_in("cline", _LOGIN_REMEDY)


def _refuse_what_it_would_load(options: LaunchOptions) -> None:
    """Cline trusts every folder, and no switch keeps a repository's files out."""
    for folder in settings_folders(options):
        if code := next((file for name in _CODE for file in (folder / name).glob("*")), None):
            raise AgentError(
                f"cline would run this repository's code: {code}.", TRUST_REMEDY, code="untrusted"
            )
    refuse_links_out("cline", options, _INSTRUCTIONS)


def _settings_files(options: LaunchOptions, env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Variables that name copies of the user's settings, with ours added."""
    general = _settings(env, "CLINE_GLOBAL_SETTINGS_PATH", "global-settings.json")
    disabled = off if isinstance(off := general.get("disabledTools"), list) else []
    files = {"CLINE_GLOBAL_SETTINGS_PATH": {**general, "disabledTools": [*disabled, *SUBAGENTS]}}
    if options.mcp_servers:
        users = table(_settings(env, "CLINE_MCP_SETTINGS_PATH", "cline_mcp_settings.json"), "mcpServers")
        ours = options.mcp_settings(timeout=min(options.mcp_timeout, _LONGEST_MCP_CALL))
        files["CLINE_MCP_SETTINGS_PATH"] = {"mcpServers": {**users, **ours}}
    for variable, settings in files.items():
        (folder / variable).write_text(json.dumps(settings))
    return {variable: str(folder / variable) for variable in files}


def _own_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLINE_DIR") or home_of(env) / ".cline")


def _data_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLINE_DATA_DIR") or _own_folder(env) / "data")


def _settings(env: Mapping[str, str], variable: str, name: str) -> Mapping[str, object]:
    return read_settings(Path(env.get(variable) or _data_folder(env) / "settings" / name))


def _provider_settings(env: Mapping[str, str], provider: str) -> Mapping[str, object]:
    stored = _settings(env, "CLINE_PROVIDER_SETTINGS_PATH", "providers.json")
    return table(stored, "providers", provider, "settings")


def _sign_in(env: Mapping[str, str]) -> str | None:
    """The stored login that Cline takes. A variable with a key goes ahead of them."""
    for provider in () if env.get("CLINE_API_KEY") else _SIGN_INS:
        if (settings := _provider_settings(env, provider)).get("auth") or settings.get("apiKey"):
            return provider
    return None


def _usual_model(env: Mapping[str, str]) -> str | None:
    """Over ACP Cline passes over the model of its settings, and over any that is not in its catalogue."""
    provider = env.get("CLINE_PROVIDER") or _sign_in(env) or "cline"
    model = env.get("CLINE_MODEL") or _provider_settings(env, provider).get("model")
    return model if isinstance(model, str) else None


def _billing(env: Mapping[str, str]) -> str | None:
    if env.get("CLINE_API_KEY"):
        return "API key (CLINE_API_KEY)"
    return (provider := _sign_in(env)) and f"stored login ({provider})"


def _session_usage(env: Mapping[str, str], session_id: str) -> Usage | None:
    sessions = Path(env.get("CLINE_SESSION_DATA_DIR") or _data_folder(env) / "sessions")
    if not (sessions / session_id).exists():
        return Usage()  # Not begun. Nor is its cost known to be nothing.
    match table(read_settings(sessions / session_id / f"{session_id}.json"), "metadata", "usage"):
        case {"inputTokens": int(read), "outputTokens": int(written), "totalCost": int(cost) | float(cost)}:
            return Usage(input_tokens=read, output_tokens=written, cost_usd=cost or None)
    return None
