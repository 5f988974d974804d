"""Starting Pi."""

import json
from collections.abc import Mapping
from pathlib import Path

from longrein._core.text import listing
from longrein._process.environments import MODEL_KEYS, PROVIDER_VARIABLES
from longrein.agents._access.instructions import briefing, links_out
from longrein.agents._adapters.launch_files import launch_file
from longrein.agents._adapters.settings import home_of, read_settings
from longrein.agents._model.failures import no_one_shot, not_logged_in
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command

LOGIN_REMEDY = "Run `pi` and use /login, or set a provider's API key."

_VARIABLES = ("PI_*", *PROVIDER_VARIABLES)
_INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
_GATE = Path(__file__).with_name("gate.js")


def argv(options: LaunchOptions, resume: str | None) -> list[str]:
    tools = ["--no-tools", "--no-mcp"] if options.offers_no_tools else ["--tools", "+grep,+find,+ls"]
    words = ["pi", "--mode", "rpc", "--extension", str(_GATE), *tools, *_flags(options)]
    return [*words, "--session", resume] if resume else words


def environment(options: LaunchOptions) -> dict[str, str]:
    return {
        **options.environment(_VARIABLES),
        "LONGREIN_MCP_SERVERS": json.dumps(options.mcp_settings(timeout=options.mcp_timeout)),
    }


def one_shot(options: LaunchOptions, prompt: str) -> Command:
    if options.access == "read-write":
        raise no_one_shot("pi", options.access)
    reading = ["--no-mcp", "--tools", "read,grep,find,ls"] if options.access == "readonly" else []
    args = ["--print", *reading, *_flags(options)]
    return Command(
        program="pi", args=args, stdin=prompt, cwd=options.folder, env=options.environment(_VARIABLES)
    )


async def current_login(env: Mapping[str, str]) -> str | None:
    folder = config_folder(env)
    providers = [
        *read_settings(folder / "auth.json"),
        *read_settings(folder / "models.json").get("providers", ()),
    ]
    if found := providers + [name for name in MODEL_KEYS if env.get(name)]:
        return listing(found)
    raise not_logged_in("pi", LOGIN_REMEDY)


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("PI_CODING_AGENT_DIR") or home_of(env) / ".pi/agent")


def _flags(options: LaunchOptions) -> list[str]:
    flags = ["--approve" if options.loads_project_settings else "--no-approve"]
    loaded = options.loads_project_settings or not links_out(options, _INSTRUCTION_FILES)
    flags += [] if loaded else ["--no-context-files"]
    if told := briefing(options, own=_INSTRUCTION_FILES, loaded=loaded):
        flags += ["--append-system-prompt", launch_file(options.state, "instructions.md", told)]
    return [*flags, "--model", options.model] if options.model else flags
