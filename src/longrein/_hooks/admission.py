"""On what terms a project's code may be run at a hook."""

import os
from dataclasses import replace
from pathlib import Path

from longrein._config import Config, load_config
from longrein._hooks.consent import Consent
from longrein._tasks.store.database import State
from longrein._tasks.store.projects import ProjectFacts


async def config_for(state: Path, project: Path) -> Config | None:
    """None in a project that the user never named, unless it is trusted or its checks can be confined."""
    config = load_config(state)
    if Consent(state).lists(project):
        return config
    with State(state) as opened:
        if ProjectFacts(opened, project).trusted:
            return config
    from longrein.verify._internal import bubblewrap

    if config.confine == "off" or await bubblewrap.problem(os.environ):
        return None
    return replace(config, verify=replace(config.verify, confine="require"))
