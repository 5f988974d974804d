"""Choosing among the ways to log in that an ACP agent offers.

A wrong one may change who pays, or drop the login that the user has, so of several none is guessed.
"""

from collections.abc import Sequence

from longrein._core.tables import tables
from longrein._core.text import one_line
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._model.contract import AgentError
from longrein.agents._transport.wire import Record


def method_to_use(agent: str, offered: Sequence[Record], launch: AcpLaunch) -> str | None:
    """The one that the user named, else the only one that has its key, else the only one that needs none."""
    # The `terminal` kind is for a person to run, and is never sent.
    usable = [m for m in offered if isinstance(m.get("id"), str) and m.get("type") != "terminal"]
    if named := launch.auth_method:
        if all(method["id"] != named for method in usable):
            remedy = f"Choose one of: {_names(usable)}." if usable else "Leave auth_method out."
            raise AgentError(f"{agent} has no way to log in called {named!r}.", remedy, code="login")
        return named
    keyed = [method for method in usable if method.get("type") == "env_var" and _has_keys(method, launch)]
    ready = keyed or [method for method in usable if method.get("type") in (None, "agent")]
    if len(ready) > 1:
        remedy = f"{launch.login_remedy} Or set its auth_method to one of: {_names(ready)}."
        raise AgentError(f"{agent} is not logged in.", remedy, code="login")
    return str(ready[0]["id"]) if ready else None


def _has_keys(method: Record, launch: AcpLaunch) -> bool:
    needed = [variable for variable in tables(method.get("vars")) if not variable.get("optional")]
    return bool(needed) and all(launch.env.get(str(variable.get("name"))) for variable in needed)


def _names(methods: Sequence[Record]) -> str:
    return one_line(", ".join(method["id"] for method in methods))
