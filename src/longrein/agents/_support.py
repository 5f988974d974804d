"""Files that an agent is started with. They live in longrein's state, out of the agent's reach."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from longrein._core.state import prepare, unusable
from longrein._core.text import decode, well_formed


def support_file(state: Path, name: str, text: str) -> str:
    """The path of a file with this text. It is named after its content, so sessions can share it."""
    data = well_formed(text).encode()
    file = state / "launch" / f"{hashlib.sha256(data).hexdigest()[:16]}-{name}"
    try:
        if not file.is_file() or file.read_bytes() != data:
            (prepare(state) / "launch").mkdir(mode=0o700, exist_ok=True)
            partial = file.with_name(f"{file.name}.{os.urandom(4).hex()}")
            partial.write_bytes(data)
            partial.replace(file)
    except OSError as error:
        raise unusable(state, str(error)) from None
    return str(file)


def read_dotenv(file: Path) -> Mapping[str, str]:
    try:
        text = decode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return {}
    entry = r"""(?m)^\s*(?:export\s+)?([\w.-]+)(?:\s*=|:\s)[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))"""
    found = re.findall(entry, re.sub(r"\r\n?|[\u2028\u2029]", "\n", text).replace("\ufeff", " "))
    return {name: double or single or bare.strip() for name, double, single, bare in found}
