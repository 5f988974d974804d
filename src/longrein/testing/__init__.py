"""Fakes for testing code that uses longrein, and checks for code that extends it."""

from longrein._core.imports.lazy import exports_of

TYPE_CHECKING = False  # Not imported: pytest loads this package for its plugin.
if TYPE_CHECKING:
    from longrein.testing._agent_checks import AGENT_CHECKS, AgentCheck
    from longrein.testing._fake_agent import FakeAgent
    from longrein.testing._fake_ai import FakeAI, FakeReply, PromptRecord
    from longrein.testing._scripted_model.server import ModelRequest, ScriptedModel
    from longrein.testing._source_checks import check_source

__all__ = [
    "AGENT_CHECKS",
    "AgentCheck",
    "FakeAI",
    "FakeAgent",
    "FakeReply",
    "ModelRequest",
    "PromptRecord",
    "ScriptedModel",
    "check_source",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports_of(__name__, __all__)
