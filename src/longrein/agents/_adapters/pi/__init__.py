"""Pi, over its RPC mode. It has no permission system, so gate.js gives it ours."""

from longrein.agents._adapters.pi.connection import connect
from longrein.agents._adapters.pi.launch import current_login, one_shot

__all__ = ["connect", "current_login", "one_shot"]
