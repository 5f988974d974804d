"""What a service manager is told to run, in systemd's words and in launchd's."""

import os
import plistlib
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longrein._core.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Launch:
    argv: tuple[str, ...]
    folder: Path
    env: Mapping[str, str]


def launch_for(config: Path, state: Path) -> Launch:
    path = dict.fromkeys(entry for entry in os.get_exec_path() if Path(entry).is_absolute())
    launch = Launch(
        # Without -P, an httpx.py in the working folder would be imported.
        argv=(sys.executable, "-P", "-m", "longrein", "service", "run", "--config", str(config)),
        # The relative paths of DevBridge's file start from here.
        folder=Path.cwd() if config.suffix.lower() == ".json" else state,
        env={"LONGREIN_HOME": str(state), "PATH": os.pathsep.join(path)},
    )
    for text in (*launch.argv, str(launch.folder), *launch.env.values()):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
            raise UsageError(
                f"A service cannot have {text!a}.", "Use a UTF-8 path without control characters."
            )
    return launch


def systemd_unit(launch: Launch) -> bytes:
    # systemd refuses a program whose own path has one of these.
    argv = ("/usr/bin/env", *launch.argv) if re.search(r"""["'\\$]""", launch.argv[0]) else launch.argv
    # This one takes no quotes. The slash keeps a last space or backslash from ending the line.
    folder = f"{launch.folder}/".replace("%", "%%")
    lines = (
        "# Written by `longrein service install`. Keys belong in $LONGREIN_HOME/service.env.",
        "[Unit]",
        "Description=longrein",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in argv)}",
        f"WorkingDirectory={folder}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in launch.env.items()),
        "Restart=on-failure",
        "RestartSec=5",
        "# A wrong config stays wrong.",
        "RestartPreventExitStatus=2",
        "SuccessExitStatus=130",
        "# The daemon ends its agents itself, so that their tasks go on at the next start.",
        "KillMode=mixed",
        "TimeoutStopSec=30",
        "",
        "[Install]",
        "WantedBy=default.target",
    )
    return "".join(f"{line}\n" for line in lines).encode()


def launchd_plist(launch: Launch, label: str) -> bytes:
    return plistlib.dumps(
        {
            "Label": label,
            "ProgramArguments": [*launch.argv, "--launchd"],
            "WorkingDirectory": str(launch.folder),
            "EnvironmentVariables": dict(launch.env),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 10,
            "ExitTimeOut": 30,
        }
    )


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
