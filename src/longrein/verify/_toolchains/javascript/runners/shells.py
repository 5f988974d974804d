"""Shells of our making, for the manager to run scripts through."""

import os
import shlex
from collections.abc import Mapping, Sequence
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


def with_stand_ins(
    programs: Mapping[str, str], shell: Mapping[str, str], workspace: Workspace
) -> dict[str, str]:
    """The variables that put scripts in the place of programs. `shell` has those of `replacing`."""
    if not are_possible(workspace):
        return dict(shell)
    (folder := new_report(workspace, "programs")).mkdir()
    for name, script in programs.items():
        write(f"#!/bin/sh\n{script}\n", workspace).rename(folder / name)
    inner = shlex.quote(shell.get("npm_config_script_shell", managers.shell(workspace)))
    text = f'#!/bin/sh\nPATH={shlex.quote(str(folder))}:$PATH exec {inner} "$@"\n'
    return {"npm_config_script_shell": str(write(text, workspace))}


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
