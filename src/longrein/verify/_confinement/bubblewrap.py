"""Starting bubblewrap, and saying why it does not work on this machine."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from longrein import _process
from longrein._core.errors import LongreinError
from longrein._core.text import one_line

TIMEOUT = 30.0
INSTALL_IT = "On Linux, install bubblewrap to confine the builds and tests of tasks."
# As root, capabilities could undo the mounts; without a pid namespace, /proc leads past them.
_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_REMEDIES = {
    r"setting up uid map: Permission denied|RTM_NEWADDR|(?i:apparmor)": (
        "AppArmor does this, as on Ubuntu 24.04, until bubblewrap has a profile: install apparmor-profiles, "
        "copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d, "
        "and run `sudo systemctl reload apparmor`."
    ),
    r"namespace|mount proc|make / slave|pivot_root": (
        "Allow user namespaces: see the sysctls user.max_user_namespaces, kernel.unprivileged_userns_clone "
        "and kernel.apparmor_restrict_unprivileged_userns, or in a container its security options."
    ),
}


def command(env: Mapping[str, str]) -> list[str] | None:
    """What mounts and a program are added to. None if it is not installed."""
    program = _process.find_program("bwrap", env) if sys.platform == "linux" else None
    return [program, *_ISOLATION] if program else None


async def problem(env: Mapping[str, str]) -> str | None:
    """Why it can confine nothing here, with the remedy."""
    if (start := command(env)) is None:
        return INSTALL_IT
    if (error := await probe(start, env)) is None:
        return None
    remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, error)), "Reinstall it.")
    return f'bubblewrap is installed, but does not work: "{error}". {remedy}'


async def probe(start: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Its error, if it cannot run a program that does nothing."""
    argv = [*start, "--", "/bin/sh", "-c", ":"]  # The one program that every Linux has in the same place.
    try:
        outcome = await _process.run(argv, cwd=Path("/"), env=env, timeout=TIMEOUT, keep=4096, forks=False)
    except LongreinError as error:
        return error.cause
    if outcome.exit_code == 0:
        return None
    silence = "no answer" if outcome.exit_code is None else f"exit code {outcome.exit_code}"
    return one_line(outcome.output, 300) or silence
