"""Forgetting sessions."""

from longrein._core.disk.state import refuse_newer, state_folder
from longrein._core.errors import UsageError
from longrein.agents._model.contract import Agent
from longrein.agents._registry import get_agent
from longrein.agents._session import ledger


async def clear_session(agent: str | Agent, session_id: str) -> None:
    """Forget a session that is closed, and have its agent clean up after it."""
    owner = get_agent(agent) if isinstance(agent, str) else agent
    entry = ledger.LedgerEntry(state_folder(), owner.name, session_id)
    refuse_newer(state_folder())
    entry.check_version()
    await owner.clear_session(session_id)
    entry.delete()


async def expire_sessions(idle_seconds: float) -> list[str]:
    """Clear the sessions that have had no turn for that long, and return their ids.

    It leaves those of an agent that this process does not know, and those of a newer longrein.
    """
    expired = []
    for entry in ledger.idle_entries(state_folder(), idle_seconds):
        try:
            await clear_session(entry.agent, entry.session_id)
        except UsageError:
            continue
        expired.append(entry.session_id)
    return expired
