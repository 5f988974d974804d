"""`longrein service`."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from longrein._cli.commands.serve import config_option, require_serve_extra, serve
from longrein._cli.terminal.console import Console
from longrein._core.disk.state import prepare, state_folder
from longrein._core.errors import LongreinError, UsageError
from longrein._service.instance import log_file, running_daemon
from longrein._setup.environment import environment_file, left_behind, read_environment
from longrein._setup.logs import note_failure, read_log

if TYPE_CHECKING:
    from longrein._config import Settings
    from longrein._setup.managers import ServiceManager

_NOT_RUNNING = 3
_PATIENCE = 35
_SEE_LOGS = "See `longrein service logs`."


@click.group()
def service() -> None:
    """Keep the daemon running, with systemd or launchd.

    \b
    Example:
      longrein service install && longrein service start
    """


@service.command()
@config_option
def install(config: str | None) -> None:
    """Have the daemon start at login, with this shell's PATH.

    \b
    Example:
      longrein service install --config devbridge.config.json
    """
    from longrein._config import find_config
    from longrein._setup.managers import find_manager
    from longrein._setup.units import invocation_for
    from longrein.agents._internal import BUILT_IN

    state = prepare(state_folder())
    if (file := find_config(state, config)) is None:
        raise UsageError("There is no config yet.", "Run `longrein init`, or give --config FILE.")
    require_serve_extra()
    env = read_environment(state)
    settings = _as_the_service_reads(file, state, env)
    manager = find_manager(state)
    manager.install(invocation_for(file, state))
    agents = [agent.name for agent in (*BUILT_IN, *settings.config.agents) if agent.installed()]
    _say(f"Installed {manager.file}, for {file}.", *settings.warnings)
    _say(f"Agents on its PATH: {', '.join(agents) or 'none'}. Install again if they move.")
    _say(f"Keys and other variables go in {environment_file(state)}, as NAME=value, with mode 600.")
    if names := left_behind(env, settings.config.pass_env):
        _say(f"Set in this shell, but not there: {', '.join(names)}.")
    _say(manager.hint)
    restart = "" if running_daemon(state) is None else "stop the daemon that is running, then "
    _say(f"Next: {restart}longrein service start")


@service.command()
def uninstall() -> None:
    """Stop the service and remove it. The config and the state stay.

    \b
    Example:
      longrein service uninstall
    """
    from longrein._setup.managers import find_manager

    if (manager := find_manager(state_folder())).file.exists():
        manager.uninstall()
        _say(f"Removed {manager.file}.")
    else:
        _say("The service is not installed.")


@service.command()
def start() -> None:
    """Start the service, and wait until the daemon is up.

    \b
    Example:
      longrein service start
    """
    manager = _in_charge(state := state_folder())
    manager.start()
    began = time.monotonic()
    while (pid := running_daemon(state)) is None:
        waited = time.monotonic() - began
        if waited > _PATIENCE or (waited > 1 and manager.pid() is None):
            raise LongreinError("The daemon did not start.", _SEE_LOGS, code="service")
        time.sleep(0.2)
    _say(f"Running as process {manager.pid() or pid}. {_SEE_LOGS}")


@service.command()
def stop() -> None:
    """Stop the service until the next login. Running tasks go on at the next start.

    \b
    Example:
      longrein service stop
    """
    manager = _in_charge(state := state_folder())
    manager.stop()
    deadline = time.monotonic() + _PATIENCE
    while running_daemon(state) is not None:
        if time.monotonic() > deadline:
            raise LongreinError("The daemon has not stopped.", _SEE_LOGS, code="service")
        time.sleep(0.1)
    _say("Stopped.")


@service.command()
def status() -> int:
    """Say whether the daemon runs, as a service or by hand. Exits with 0 if so, else with 3.

    \b
    Example:
      longrein service status
    """
    from longrein._setup.managers import find_manager

    pid, managed = running_daemon(state := state_folder()), None
    try:
        manager = find_manager(state)
        if manager.file.exists():
            managed, about = manager.pid(), f"installed, as {manager.file}"
        else:
            about = "not installed"
    except LongreinError as error:
        about = error.cause
    if pid is None:
        _say("Starting." if managed else "Not running.")
    else:
        _say(f"Running as process {pid}, {f'under {manager.name}' if managed else 'started by hand'}.")
    _say(f"Service: {about}", f"Log: {log_file(state)}")
    return _NOT_RUNNING if pid is None else 0


@service.command()
@click.option("-f", "--follow", is_flag=True, help="Go on with new lines, until Ctrl-C.")
def logs(follow: bool) -> None:
    """Show the last 50 lines of the daemon's log.

    \b
    Example:
      longrein service logs -f
    """
    if not (file := log_file(state_folder())).exists():
        Console(sys.stderr).line(f"There is no {file} yet.")
    for line in read_log(file, follow=follow):
        click.echo(line, nl=False)


# Installed units name this command and its flags, so they must go on working after an upgrade.
@service.command(hidden=True)
@click.option("--config", required=True)
@click.option("--launchd", is_flag=True)
@click.pass_context
def run(context: click.Context, config: str, launchd: bool) -> int:
    """Internal: what the service runs. It is `serve`, with service.env, and with a fatal error in the log.

    \b
    Example:
      longrein service run --config ~/.longrein/config.toml
    """
    state = state_folder()
    try:
        os.environ.update(read_environment(state))
        context.invoke(serve, config=config)
    except click.Abort:
        raise
    except UsageError as error:
        note_failure(log_file(state), f"{error} Then run `longrein service start`.")
        if not launchd:  # It restarts after every exit code but 0.
            raise
    except (LongreinError, OSError) as error:
        note_failure(log_file(state), str(error))
        return 1
    except Exception:
        import traceback

        note_failure(log_file(state), traceback.format_exc())
        return 1
    return 0


def _as_the_service_reads(file: Path, state: Path, env: dict[str, str]) -> "Settings":
    """Refuses a service that would lack a secret which only this shell has."""
    from longrein._config import load_settings

    here = load_settings(file, {**os.environ, **env})
    try:
        there = load_settings(file, env)
    except UsageError:  # Nothing else that the environment gives is required.
        name = "LONGREIN_TELEGRAM_TOKEN"
    else:
        if not (here.webhooks and here.webhooks.secret) or (there.webhooks and there.webhooks.secret):
            return there
        name = "LONGREIN_WEBHOOK_SECRET"
    raise UsageError(
        f"{name} is set only in this shell, and the service would not have it.",
        f"Put {name}=... in {environment_file(state)}, with mode 600.",
    )


def _in_charge(state: Path) -> "ServiceManager":
    """Raises unless the service is installed, and no daemon runs beside it."""
    from longrein._setup.managers import find_manager

    if not (manager := find_manager(state)).file.exists():
        raise UsageError("The service is not installed.", "Run `longrein service install`.")
    if (pid := running_daemon(state)) is not None and manager.pid() is None:
        cause = f"A daemon that was started by hand is running, as process {pid}."
        raise LongreinError(cause, "End that one first, with Ctrl-C or kill.", code="already-running")
    return manager


def _say(*lines: str) -> None:
    for line in lines:
        Console(sys.stdout).line(line)
