"""The check to suggest for a project that no toolchain can model."""

import json
import shlex

from longrein.verify._model.contract import Workspace
from longrein.verify._project import layout
from longrein.verify._project.named_scripts import runs_tests
from longrein.verify._toolchains.registry import each_language

_TO_FILL_IN = "YOUR-TEST-COMMAND"


def name_a_check(folder: str, workspace: Workspace) -> str:
    name = "tests" if folder == "." else f"tests of {folder}"
    keys = {"name": name, "path": folder, "command": _command(folder, workspace), "replace": True}
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())  # TOML too.
    return "\n".join(["Name its test command in longrein.toml:", "[[checks]]", *lines])


def _command(folder: str, workspace: Workspace) -> str:
    """That of its build tool, or else the first of its CI's that looks the part."""
    names = [layout.relative(path, folder) for path in workspace.files if layout.folder_of(path) == folder]
    # If a toolchain could have checked it, it would have, so the others come first.
    for pattern, command in (
        pair for facts in reversed(each_language()) for pair in facts.test_commands.items()
    ):
        if any(layout.named(name, [pattern]) for name in names):
            return command
    steps = (
        step for step in workspace.routine.steps if step.in_ci and step.folder == folder and step.is_known
    )
    commands = (shlex.join(step.words) for step in steps if "-c" not in step.words[:2])
    return next((text for text in commands if runs_tests(text) and " install" not in text), _TO_FILL_IN)
