"""Voice notes as text."""

import os
import sys
import tempfile
from pathlib import Path

from longrein import _process
from longrein._config import Voice
from longrein._core.errors import LongreinError, UsageError
from longrein._core.imports.extras import require_extra
from longrein._core.text import one_line
from longrein._process import environments

_TIMEOUT = 600


def require(settings: Voice | None) -> Voice:
    if settings is None:
        raise UsageError("Voice notes are not set up.", "Type it, or add a [voice] table to the config.")
    require_extra("voice", "faster_whisper")
    return settings


async def transcribe(sound: bytes, settings: Voice) -> str:
    """In a process of its own, which gives the model's memory back when it ends."""
    model = os.path.expanduser(settings.model)  # noqa: PTH111 - it may be a name, and no path
    with tempfile.TemporaryDirectory(prefix="longrein-voice-") as folder:
        outcome = await _process.run(
            [sys.executable, "-m", f"{__package__}.transcriber", model, settings.language or ""],
            cwd=Path(folder),
            env=environments.minimal(["HF_*", "PYTHONPATH"]),
            stdin=sound,
            timeout=_TIMEOUT,
            keep=100_000,
        )
    if outcome.exit_code != 0:
        last_line = outcome.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        why = "it took too long" if outcome.exit_code is None else one_line(last_line) or "it crashed"
        raise LongreinError(
            f"The voice note could not be transcribed: {why.rstrip('.')}.", "Type it instead."
        )
    if not (text := outcome.stdout.decode(errors="replace").strip()):
        raise LongreinError("I heard no words in that voice note.", "Try again, or type it.")
    return text
