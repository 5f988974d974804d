"""Shells of our making, for the manager to run scripts through."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._toolchains.javascript.installs import managers
from longrein.verify._toolchains.reports.report_files import new_report


def write(text: str, workspace: Workspace) -> Path:
    file = new_report(workspace, "shell")
    file.write_bytes(os.fsencode(text))
    file.chmod(0o700)
    return file


def are_possible(workspace: Workspace) -> bool:
    """Not where the scratch folder is mounted without the right to execute."""
    return os.access(write("", workspace), os.X_OK)


def replacing(script: str, new: str, flags: Sequence[str], workspace: Workspace) -> dict[str, str]:
    """The variables that have npm run other text for a script, then what its caller adds, then the flags."""
    if not are_possible(workspace):
        return {}
    text = f"""#!/bin/sh
old={shlex.quote(script)} new={shlex.quote(new)} flags={shlex.quote(shlex.join(flags))}
case $2 in
"$old" | "$old "*) set -- -c "$new${{2#"$old"}} $flags" ;;
esac
exec {shlex.quote(managers.shell(workspace))} "$@"
"""
    return {"npm_config_script_shell": str(write(text, workspace))}
