"""Where a task came from."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Its channel gets the task's progress and report. Only that channel knows what the ids mean."""

    channel: str
    conversation: str
    message: str = ""
    sender: str = ""
    can_ask: bool = True
    """Whether a person is there to answer the agent. If not, the answer is no."""
    heading: str = ""
    """What is said together with its report, such as the name of its schedule."""
