"""Shells of our making, for the manager to run scripts through."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from longrein.verify._contract import Workspace
from longrein.verify._javascript import managers
from longrein.verify._reports import new_report


def write(text: str, workspace: Workspace) -> Path:
    file = new_report(workspace, "shell")
    file.write_bytes(os.fsencode(text))
    file.chmod(0o700)
    return file


def are_possible(workspace: Workspace) -> bool:
    """Not where the scratch folder is mounted without the right to execute."""
    return os.access(write("", workspace), os.X_OK)


def appending(flags: Sequence[str], script: str, workspace: Workspace) -> dict[str, str]:
    """The variables that give flags to a script which another script calls."""
    if not are_possible(workspace):
        return {}
    text = f"""#!/bin/sh
flags=
[ "$npm_lifecycle_event" = {shlex.quote(script)} ] && flags={shlex.quote(" " + shlex.join(flags))}
exec {shlex.quote(managers.shell(workspace))} -c "$2$flags"
"""
    return {"npm_config_script_shell": str(write(text, workspace))}
