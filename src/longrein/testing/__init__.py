"""Fakes for testing code that uses longrein, and checks for code that extends it."""

from longrein.testing._agent_checks import AGENT_CHECKS, AgentCheck
from longrein.testing._fake_agent import FakeAgent
from longrein.testing._scripted_model.server import ModelRequest, ScriptedModel
from longrein.testing._source_checks import check_source

__all__ = ["AGENT_CHECKS", "AgentCheck", "FakeAgent", "ModelRequest", "ScriptedModel", "check_source"]
