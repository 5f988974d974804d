"""Where a path that an agent names really leads."""

import os
import re
from pathlib import Path


def resolve(path: str | os.PathLike[str], folder: Path) -> Path:
    """Where a path leads once its links are followed."""
    nameable = re.sub("[\0\ud800-\udc7f\udd00-\udfff]", "\ufffd", os.fspath(path))
    joined = folder / os.path.expanduser(nameable)  # noqa: PTH111
    real = os.path.realpath(joined)
    # The system takes `link/..` from the link's target, and Node from its name. Either may be meant.
    if ".." in joined.parts and real != os.path.realpath(os.path.normpath(joined)):
        return Path(f"/(ambiguous){joined}")
    return Path(real)


def glob_reach(pattern: str) -> str:
    """The folder below which a glob pattern searches."""
    fixed = re.split(r"[*?\[{]", pattern, maxsplit=1)[0]
    wild = pattern[fixed.rfind("/") + 1 :]
    return "/" if ".." in wild or re.search(r"[{,][/~]", wild) else fixed[: fixed.rfind("/") + 1] or "."


def shown(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)
