"""Voice notes as text."""

import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from longrein import _process
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line
from longrein._process import environments
from longrein._service.settings import Voice

_TIMEOUT = 600


def require(settings: Voice | None) -> None:
    if settings is None or find_spec("faster_whisper") is None:
        remedy = (
            'Type it, or install the extra (pip install ".[voice]") and add a [voice] table to the config.'
        )
        raise UsageError("Voice notes are not set up.", remedy)


async def transcribe(sound: bytes, settings: Voice | None) -> str:
    """In a process of its own, which gives the model's memory back when it ends."""
    chosen = settings or Voice()
    model = os.path.expanduser(chosen.model)  # noqa: PTH111 - it may be a name, and no path
    with tempfile.TemporaryDirectory(prefix="longrein-voice-") as folder:
        outcome = await _process.run(
            [sys.executable, "-m", "longrein._chat.transcriber", model, chosen.language or ""],
            cwd=Path(folder),
            env=environments.minimal(["HF_*", "PYTHONPATH"]),
            stdin=sound,
            timeout=_TIMEOUT,
            keep=100_000,
        )
    if outcome.exit_code != 0:
        said = (
            one_line(outcome.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            or "it took too long"
        )
        raise LongreinError(f"The voice note could not be transcribed: {said}.", "Type it instead.")
    if not (text := outcome.stdout.decode(errors="replace").strip()):
        raise LongreinError("I heard no words in that voice note.", "Try again, or type it.")
    return text
