"""Running a program in a project, for /run and for plugins."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from longrein import _process
from longrein._config import Settings
from longrein._git.repository import existing_folder
from longrein._process import environments
from longrein.plugins import Result

_KEPT = 1024 * 1024


async def run_program(
    argv: Sequence[str],
    folder: Path,
    settings: Settings,
    *,
    env: Mapping[str, str] | None = None,
    merge: bool = False,
) -> Result:
    outcome = await _process.run(
        argv,
        cwd=existing_folder(folder),
        env={**_environment(settings), **(env or {})},
        timeout=settings.limits.command_timeout,
        keep=_KEPT,
        merge=merge,
    )
    return Result(
        exit_code=outcome.exit_code,
        stdout=settings.without_secrets(outcome.stdout.decode(errors="replace")),
        stderr=settings.without_secrets(outcome.stderr.decode(errors="replace")),
        seconds=outcome.seconds,
    )


def _environment(settings: Settings) -> dict[str, str]:
    """Our secrets are withheld under whatever name the user keeps them."""
    secret = settings.webhooks and settings.webhooks.secret
    return {
        name: value
        for name, value in environments.for_checks().items()
        if not any(token in value for token in settings.tokens)
        and not (value == secret and secret in settings.secrets)
    }
