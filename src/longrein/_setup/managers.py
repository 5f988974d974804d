"""systemd's user manager and launchd, behind one face."""

import asyncio
import os
import re
import time
from pathlib import Path
from typing import Protocol

from longrein import _process
from longrein._core.disk.state import folder_key
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line
from longrein._process import environments
from longrein._setup.files import write_private
from longrein._setup.units import Invocation, launchd_plist, systemd_unit

_PATIENCE = 60
_STILL_STOPPING = 36  # EINPROGRESS on macOS.
_BY_HAND = "Run `longrein serve` under a supervisor of your own, such as tmux or a container's."


class ServiceManager(Protocol):
    name: str
    file: Path
    hint: str
    """How to keep it running after logging out."""

    def install(self, invocation: Invocation) -> None: ...

    def uninstall(self) -> None: ...

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def pid(self) -> int | None: ...


def find_manager(state: Path) -> ServiceManager:
    """Each state folder has a service of its own."""
    name = "longrein" if state == Path.home() / ".longrein" else f"longrein-{folder_key(state)}"
    if _process.find_program("launchctl", os.environ):
        return _Launchd(name)
    if not _process.find_program("systemctl", os.environ):
        raise UsageError("There is neither systemd nor launchd here.", _BY_HAND, code="no-service-manager")
    if (outcome := _run("systemctl", "--user", "show", "--property=Version")).exit_code != 0:
        raise UsageError(
            f"systemd has no user manager here ({one_line(outcome.output)}).",
            f"Log in as this user directly, not through su or sudo. Or: {_BY_HAND}",
            code="no-service-manager",
        )
    return _Systemd(name)


class _Systemd:
    name = "systemd"
    hint = "To keep it running after you log out, and to start it at boot: loginctl enable-linger"

    def __init__(self, name: str) -> None:
        folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        self._unit = f"{name}.service"
        self.file = (
            (folder if folder.is_absolute() else Path.home() / ".config") / "systemd/user" / self._unit
        )

    def install(self, invocation: Invocation) -> None:
        write_private(self.file, systemd_unit(invocation))
        _demand("systemctl", "--user", "daemon-reload")
        _demand("systemctl", "--user", "enable", self._unit)

    def uninstall(self) -> None:
        _demand("systemctl", "--user", "disable", "--now", self._unit)
        self.file.unlink(missing_ok=True)
        _demand("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        _demand("systemctl", "--user", "start", self._unit)

    def stop(self) -> None:
        _demand("systemctl", "--user", "stop", self._unit)

    def pid(self) -> int | None:
        said = _demand("systemctl", "--user", "show", "--property=MainPID", self._unit)
        return int(found[1]) if (found := re.search(r"MainPID=([1-9][0-9]*)", said)) else None


class _Launchd:
    name = "launchd"
    hint = "It runs while you are logged in to the desktop, and pauses while the Mac sleeps."

    def __init__(self, name: str) -> None:
        self._label = f"local.{name}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self.file = Path.home() / "Library/LaunchAgents" / f"{self._label}.plist"

    def install(self, invocation: Invocation) -> None:
        write_private(self.file, launchd_plist(invocation, self._label))

    def uninstall(self) -> None:
        self.stop()
        self.file.unlink()

    def start(self) -> None:
        if self.pid() is None:
            self.stop()  # launchd reads the file only when it loads it.
            _demand("launchctl", "enable", self._target)
            _demand("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        """launchctl returns before a slow daemon has gone, and until then it refuses to load it again."""
        if self._is_loaded():
            _demand("launchctl", "bootout", self._target, also_fine=_STILL_STOPPING)
            deadline = time.monotonic() + _PATIENCE
            while self._is_loaded() and time.monotonic() < deadline:
                time.sleep(0.2)

    def pid(self) -> int | None:
        found = re.search(r"(?m)^\s*pid = ([0-9]+)", _run("launchctl", "print", self._target).output)
        return int(found[1]) if found else None

    def _is_loaded(self) -> bool:
        return _run("launchctl", "print", self._target).exit_code == 0


def _run(*argv: str) -> _process.Outcome:
    return asyncio.run(_process.run(argv, cwd=Path("/"), env=environments.for_checks(), timeout=_PATIENCE))


def _demand(*argv: str, also_fine: int = 0) -> str:
    if (outcome := _run(*argv)).exit_code not in (0, also_fine):
        why = one_line(outcome.output, 500) or "it gave no reason"
        raise LongreinError(f"`{' '.join(argv)}` failed: {why}", "Run it yourself for more.", code="service")
    return outcome.output
