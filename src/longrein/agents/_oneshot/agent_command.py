"""An agent's own command for a single prompt."""

import os
from pathlib import Path

from longrein._core.errors import UsageError
from longrein.agents._model.contract import Access
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.commands import Command
from longrein.agents._registry import BUILT_IN, MODEL_PREFIXES, parse_model


def one_shot_command(
    model: str, prompt: str, *, project: str | os.PathLike[str] = ".", access: Access = "readonly"
) -> Command:
    """The agent's own command for one prompt, from a model string such as `cli-claude/opus`.

    Nobody can be asked in such a run, so whatever is beyond the level is refused.
    """
    if (parsed := parse_model(model)) is None:
        prefixes = ", ".join(f"{prefix}/" for prefix in MODEL_PREFIXES)
        raise UsageError(f"The model {model!r} names no agent.", f"Start it with one of: {prefixes}.")
    if not prompt.strip():
        raise UsageError("The prompt is empty.", "Say what the agent should do.")
    name, own_model = parsed
    options = LaunchOptions(project=Path(project), access=access, model=own_model)
    return next(agent for agent in BUILT_IN if agent.name == name).driver.one_shot(options, prompt)
