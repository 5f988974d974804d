"""The part of config.toml that every command reads. The file is optional."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from longrein._config import kinds
from longrein._config.run import RunTable
from longrein._config.schema import ByName, ConfigReader, Table
from longrein._core.allowances import Allowances
from longrein._core.disk.state import refuse_newer
from longrein._core.errors import UsageError

if TYPE_CHECKING:  # `longrein verify` reads the config too, and needs no agent.
    from longrein.agents import Access, Agent

_Confine = Literal["auto", "require", "off"]
LONGEST_HOOK = 3600


def _confine(reader: ConfigReader, value: object, key: str) -> object:
    if value not in get_args(_Confine):
        reader.fail(f"{key} is {value!r}.", 'Choose "auto", "require" or "off".')
    return value


def _hook_timeout(reader: ConfigReader, value: object, key: str) -> float:
    if (seconds := reader.number(value, key, least=1e-6)) > LONGEST_HOOK:
        reader.fail(f"{key} is {seconds:g}.", f"The agents wait at most {LONGEST_HOOK} s.")
    return seconds


def _program(reader: ConfigReader, value: object, key: str) -> tuple[str, ...]:
    words = reader.strings([value] if isinstance(value, str) else value, key)
    if not words or not words[0].strip():
        reader.fail(f"{key} is missing.", 'Name the program, as in command = "my-agent".')
    return words


def _variables(reader: ConfigReader, value: object, key: str) -> dict[str, str]:
    return {name: reader.text(item, f"{key}.{name}") for name, item in reader.table(value, key).items()}


@dataclass(frozen=True, kw_only=True)
class AgentTable:
    name: str
    command: Annotated[tuple[str, ...], "The program of another ACP agent, or a list of words.", _program]
    args: Annotated[tuple[str, ...], "Its arguments."] = ()
    env: Annotated[Mapping[str, str] | None, "A table of variables to set for it.", _variables] = None
    auth_method: Annotated[str, "Its way to log in, if it has several.", ConfigReader.text] = ""


@dataclass(frozen=True, kw_only=True)
class VerifyTable:
    confine: Annotated[
        _Confine, "Confine checks: auto, off, or require, which holds for verify too.", _confine
    ] = "auto"
    allow_sockets: Annotated[tuple[str, ...], "Sockets for confined checks: docker, ssh-agent or paths."] = ()
    allow_writes: Annotated[tuple[str, ...], "More folders that confined checks may write to."] = ()
    agent_runs_checks: Annotated[bool, "Whether an agent may run the project's checks unasked."] = True


@dataclass(frozen=True, kw_only=True)
class MemoryTable:
    sources: Annotated[tuple[str, ...], "Sources to sync besides the usual ones."] = ()


@dataclass(frozen=True, kw_only=True)
class HooksTable:
    timeout: Annotated[float, "For the checks at your own agent's stop. At most 3600.", _hook_timeout] = 600


@dataclass(frozen=True, kw_only=True)
class DelegationTable:
    access: Annotated["Access", "The most that a delegated task may do.", kinds.access] = "readonly"
    agents: Annotated[tuple[str, ...], "The agents that may be given one. Default: all."] = ()
    max_running: Annotated[int, "Tasks that one client may have running at once."] = 2


@dataclass(frozen=True, kw_only=True)
class Config:
    pass_env: Annotated[tuple[str, ...], "Variables added to a minimal environment. * matches anything."] = ()
    agents: Annotated[tuple["Agent", ...], ByName(Table(AgentTable))] = ()
    run: Annotated[RunTable, Table(RunTable)] = field(default_factory=RunTable)
    verify: Annotated[VerifyTable, Table(VerifyTable)] = field(default_factory=VerifyTable)
    memory: Annotated[MemoryTable, Table(MemoryTable)] = field(default_factory=MemoryTable)
    hooks: Annotated[HooksTable, Table(HooksTable)] = field(default_factory=HooksTable)
    delegation: Annotated[DelegationTable | None, Table(DelegationTable)] = None

    @property
    def confine(self) -> _Confine:
        return self.verify.confine

    @property
    def allowances(self) -> Allowances:
        return Allowances(sockets=self.verify.allow_sockets, writes=self.verify.allow_writes)

    @property
    def memory_sources(self) -> tuple[str, ...]:
        return self.memory.sources

    def installed_agents(self) -> list[str]:
        """The names of those that can run here, the configured ones last."""
        from longrein.agents import available_agents

        named = {agent.name for agent in self.agents}
        others = (agent for agent in available_agents() if agent.name not in named)
        return [agent.name for agent in (*others, *self.agents) if agent.installed()]


def config_file(state: Path) -> Path:
    return state / "config.toml"


def load_config(state: Path) -> Config:
    refuse_newer(state)
    if not (file := config_file(state)).is_file():
        return Config()
    reader = ConfigReader(file, {})
    return config_from(reader, reader.parse(file.read_bytes()), Config())


def config_from(reader: ConfigReader, document: Mapping[str, Any], base: Config) -> Config:
    """Whatever the document leaves out comes from `base`. Of the daemon's tables, only the names count."""
    from longrein._config.channels import CHANNELS
    from longrein._config.settings import Settings

    if "notifications" in document:  # DevBridge's word for the table.
        reader.fail("notifications is not a setting.", "Did you mean webhooks?")
    reader.check_keys(document, "", (*Table(Config).keys, *CHANNELS, *Table(Settings).keys))
    values = Table(Config).values(reader, document, base=base)
    named = values.pop("agents", {})
    kept = (agent for agent in base.agents if agent.name not in named)
    config = replace(base, **values, agents=(*kept, *(_agent(reader, entry) for entry in named.values())))
    if odd := next((path for path in config.run.projects if not path.startswith(("/", "~"))), None):
        reader.fail(f"run.projects.{odd} is not a whole path.", 'Write it as in [run.projects."~/src/app"].')
    try:
        _ = config.allowances
    except UsageError as error:
        reader.fail(f"verify.{error.cause}", error.remedy)
    return config


def _agent(reader: ConfigReader, entry: AgentTable) -> "Agent":
    from longrein.agents import AcpAgent
    from longrein.agents._internal import BUILT_IN, YIELDING

    if entry.name in ("builtin", *(agent.name for agent in BUILT_IN)) and entry.name not in YIELDING:
        reader.fail(f"agents.{entry.name} has the name of a built-in agent.", "Give it another.")
    return AcpAgent(
        name=entry.name,
        command=entry.command[0],
        args=(*entry.command[1:], *entry.args),
        env=entry.env or {},
        auth_method=entry.auth_method or None,
    )
