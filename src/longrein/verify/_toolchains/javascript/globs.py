"""The patterns that name a workspace's members, or a package's scripts."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence

from longrein._core.tables import table
from longrein.verify._toolchains.reports.report_files import parse_yaml


def matching(patterns: Sequence[str], folders: Iterable[str]) -> list[str]:
    """The last pattern that matches a folder decides. Raises `ValueError` for one that cannot be read."""
    rules = [(_of_folders(p.removeprefix("!")), not p.startswith("!")) for p in reversed(patterns)]
    return [f for f in folders if next((keep for rule, keep in rules if rule(f"{f}/")), False)]


def of_pnpm(text: str) -> list[str]:
    """The `packages` of a pnpm-workspace.yaml. Raises `ValueError` for anything but a plain list."""
    problem = "pnpm-workspace.yaml has no plain list of patterns under `packages`"
    try:
        patterns = table(parse_yaml(text)).get("packages") or []
    except ValueError as error:
        raise ValueError(f"{problem}: {error}") from None
    if not isinstance(patterns, list) or not all(isinstance(item, str) and item for item in patterns):
        raise ValueError(problem)
    return patterns


def matcher(pattern: str) -> Callable[[str], bool]:
    """As minimatch reads it. Raises `ValueError`."""
    from wcmatch import glob

    try:
        return glob.compile(pattern, flags=glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.DOTGLOB).match
    except Exception:  # Its error for too many alternatives has no public name.
        raise ValueError(f"the pattern {pattern} cannot be read") from None


def _of_folders(pattern: str) -> Callable[[str], bool]:
    if re.search(r"\.\.|^/|\\", pattern):
        raise ValueError(f"the pattern {pattern} leaves the workspace, or has a range or an escape")
    return matcher(f"{posixpath.normpath(pattern)}/")
