"""Writing a file so that a reader sees all of the old one or all of the new."""

import os
import tempfile
from pathlib import Path


def write_private(file: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Mode 0600 until it is whole. A link, as to a folder of dotfiles, stays a link."""
    target = Path(os.path.realpath(file))
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
