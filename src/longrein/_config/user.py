"""The user's config.toml, in the state folder. It is optional."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from longrein._core.allowances import Allowances
from longrein._core.disk.state import refuse_newer
from longrein._core.errors import UsageError
from longrein._core.settings_reader import SettingsReader

if TYPE_CHECKING:  # `longrein verify` reads the config too, and needs no agent.
    from longrein.agents import Agent

KEYS = (
    "pass_env",
    "agents.NAME.command",
    "agents.NAME.args",
    "agents.NAME.env",
    "agents.NAME.auth_method",
    "verify.confine",
    "verify.allow_sockets",
    "verify.allow_writes",
    "memory.sources",
    # Only the daemon reads the rest.
    "telegram.bot_token",
    "telegram.allowed_users",
    "telegram.allowed_groups",
    "telegram.max_message_length",
    "projects.NAME.path",
    "projects.NAME.description",
    "projects.NAME.agent",
    "projects.NAME.model",
    "projects.NAME.access",
    "projects.NAME.allowed_tools",
    "projects.NAME.allow_commands",
    "projects.NAME.verify",
    "projects.NAME.fix_rounds",
    "projects.NAME.allow_test_changes",
    "projects.NAME.memory",
    "projects.NAME.worktree",
    "commands.NAME",
    "plugins.NAME",
    "webhooks.enabled",
    "webhooks.bind",
    "webhooks.port",
    "webhooks.secret",
    "webhooks.github_events",
    "webhooks.watched_branches",
    "webhooks.max_per_minute",
    "voice.model",
    "voice.language",
    "limits.timeout",
    "limits.idle_timeout",
    "limits.command_timeout",
    "limits.approval_timeout",
    "limits.session_ttl_hours",
    "limits.max_running",
    "limits.max_queued",
    "limits.warm_sessions",
    "limits.warm_minutes",
)
"""Every key that config.toml may have. The user chooses each NAME."""


@dataclass(frozen=True, kw_only=True)
class Config:
    agents: tuple["Agent", ...] = ()
    pass_env: tuple[str, ...] = ()
    confine: Literal["auto", "require", "off"] = "auto"
    allowances: Allowances = field(default_factory=Allowances)
    memory_sources: tuple[str, ...] = ()
    """Those that are synced besides the usual ones."""

    def installed_agents(self) -> list[str]:
        """The names of those that can run here, the configured ones last."""
        from longrein.agents import available_agents

        return [agent.name for agent in (*available_agents(), *self.agents) if agent.installed()]


def config_file(state: Path) -> Path:
    return state / "config.toml"


def load_config(state: Path) -> Config:
    refuse_newer(state)
    if not (file := config_file(state)).is_file():
        return Config()
    reader = SettingsReader(file)
    return config_from(reader, reader.parse(file.read_bytes()), Config())


def config_from(reader: SettingsReader, document: Mapping[str, Any], base: Config) -> Config:
    """Whatever the document leaves out comes from `base`."""
    if "notifications" in document:  # DevBridge's word for the table.
        reader.fail("notifications is not a setting.", "Did you mean webhooks?")
    checked_table(reader, document, "")
    memory = checked_table(reader, document.get("memory", {}), "memory")
    verify = checked_table(reader, document.get("verify", {}), "verify")
    if (confine := verify.get("confine", base.confine)) not in ("auto", "require", "off"):
        reader.fail(f"verify.confine is {confine!r}.", 'Choose "auto", "require" or "off".')
    named = reader.table(document.get("agents", {}), "agents")
    return Config(
        agents=(
            *(agent for agent in base.agents if agent.name not in named),
            *(_agent(reader, name, entry) for name, entry in named.items()),
        ),
        pass_env=reader.strings(document.get("pass_env", [*base.pass_env]), "pass_env"),
        confine=confine,
        allowances=_allowances(reader, verify, base.allowances),
        memory_sources=reader.strings(memory.get("sources", [*base.memory_sources]), "memory.sources"),
    )


def checked_table(reader: SettingsReader, value: object, key: str) -> dict[str, Any]:
    """The table at `key`, such as "limits" or "projects.app", if `KEYS` has all that is in it."""
    section, has_name, _ = key.partition(".")
    prefix = f"{section}.NAME." if has_name else section and f"{section}."
    known = (name.removeprefix(prefix).partition(".")[0] for name in KEYS if name.startswith(prefix))
    table = reader.table(value, key)
    reader.check_keys(table, key and f"{key}.", tuple(dict.fromkeys(known)))
    return table


def _allowances(reader: SettingsReader, verify: Mapping[str, Any], base: Allowances) -> Allowances:
    sockets = reader.strings(verify.get("allow_sockets", [*base.sockets]), "verify.allow_sockets")
    writes = reader.strings(verify.get("allow_writes", [*base.writes]), "verify.allow_writes")
    try:
        return Allowances(sockets=sockets, writes=writes)
    except UsageError as error:
        reader.fail(f"verify.{error.cause}", error.remedy)


def _agent(reader: SettingsReader, name: str, value: object) -> "Agent":
    from longrein.agents import AcpAgent
    from longrein.agents._internal import BUILT_IN

    key = f"agents.{name}"
    if name == "builtin" or any(agent.name == name for agent in BUILT_IN):
        reader.fail(f"{key} has the name of a built-in agent.", "Give it another.")
    entry = checked_table(reader, value, key)
    command = entry.get("command", [])
    words = reader.strings([command] if isinstance(command, str) else command, f"{key}.command")
    if not words or not words[0].strip():
        reader.fail(f"{key}.command is missing.", 'Name the program, as in command = "my-agent".')
    env = reader.table(entry.get("env", {}), f"{key}.env")
    return AcpAgent(
        name=name,
        command=words[0],
        args=(*words[1:], *reader.strings(entry.get("args", []), f"{key}.args")),
        env={variable: reader.text(item, f"{key}.env.{variable}") for variable, item in env.items()},
        auth_method=reader.text(entry.get("auth_method", ""), f"{key}.auth_method") or None,
    )
