"""Pi, over its RPC mode. It has no permission system, so gate.js gives it ours."""

from longrein.agents._pi.connection import connect
from longrein.agents._pi.launch import current_login, one_shot

__all__ = ["connect", "current_login", "one_shot"]
