"""Files that an agent is started with. They live in longrein's state, out of the agent's reach."""

import hashlib
import os
from pathlib import Path

from longrein._core.disk.state import prepare, unusable
from longrein._core.text import well_formed


def launch_file(state: Path, name: str, text: str) -> str:
    """The path of a file with this text. It is named after its content, so sessions can share it."""
    data = well_formed(text).encode()
    file = state / "launch" / f"{hashlib.sha256(data).hexdigest()[:16]}-{name}"
    try:
        if not file.is_file() or file.read_bytes() != data:
            (prepare(state) / "launch").mkdir(mode=0o700, exist_ok=True)
            partial = file.with_name(f"{file.name}.{os.urandom(4).hex()}")
            partial.write_bytes(data)
            partial.replace(file)
        os.utime(file)  # `tasks prune` goes by its last use.
    except OSError as error:
        raise unusable(state, str(error)) from None
    return str(file)
