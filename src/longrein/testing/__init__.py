"""Fakes for testing code that uses longrein."""

from longrein.testing._fake_agent import FakeAgent

__all__ = ["FakeAgent"]
