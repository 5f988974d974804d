"""The keys in the page's links. Only their hashes are stored, so an agent that reads the file learns none."""

import hashlib
import secrets
from pathlib import Path

_KEPT = 20


def new_key(state: Path) -> str:
    key, file = secrets.token_urlsafe(24), _file(state)
    file.touch(mode=0o600)
    file.write_text("\n".join([*file.read_text().split(), _hashed(key)][-_KEPT:]))
    return key


def is_a_key(state: Path, key: str) -> bool:
    return _file(state).is_file() and _hashed(key) in _file(state).read_text().split()


def _file(state: Path) -> Path:
    return state / "web.keys"


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
