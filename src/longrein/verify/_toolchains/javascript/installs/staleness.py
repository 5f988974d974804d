"""Whether what is installed is what the lockfile says."""

import re
from collections.abc import Iterable
from pathlib import Path

from longrein._core.tables import table
from longrein.verify._toolchains.javascript.installs import managers
from longrein.verify._toolchains.reports.report_files import read_json


def is_stale(manager: managers.PackageManager, lockfile: Path, original: Path, used: Iterable[Path]) -> bool:
    """`original` is the same folder in the user's tree, and `used` the folders of the direct dependencies."""
    installed = lockfile.with_name("node_modules")
    match manager, lockfile.name:
        case managers.NPM, _:
            return _npm(lockfile, installed)
        case managers.PNPM, _:
            return _pnpm_entries(lockfile) != _pnpm_entries(installed / ".pnpm/lock.yaml")
        case managers.YARN, _:
            present = table(read_json(installed / ".yarn-integrity"), "lockfileEntries").values()
            locked = re.findall(r'(?m)^  resolved "?([^"\s]+)', _text(lockfile))
            return set(locked) != {address for address in present if address and isinstance(address, str)}
        case _, "bun.lock":
            return _bun(lockfile, installed, used)
    # The others keep no readable record, so their files' times have to do.
    records = [original / name for name in (".yarn/install-state.gz", *manager.markers, "node_modules")]
    latest = max((record.stat().st_mtime for record in records if record.exists()), default=0)
    source = original / lockfile.name
    return _text(source) != _text(lockfile) or source.stat().st_mtime > latest


def _npm(lockfile: Path, installed: Path) -> bool:
    present = table(read_json(installed / ".package-lock.json"), "packages")
    return bool(present) and any(
        table(present, path).get("version") != table(entry).get("version")
        for path, entry in table(read_json(lockfile), "packages").items()
        if "node_modules/" in path and not table(entry).get("optional")
    )


def _pnpm_entries(lockfile: Path) -> list[str]:
    """The lines about other people's packages. A first document, if there are two, is about pnpm itself."""
    return _text(lockfile).rpartition("\n---\n")[2].partition("\npackages:\n")[2].split()


def _bun(lockfile: Path, installed: Path, used: Iterable[Path]) -> bool:
    locked = re.findall(r'(?m)^    "([^"]+)": \["(@?[^"@]+)@(\d[^"]*)"(.*)', _text(lockfile))
    versions = {(name, version) for _, name, version, _ in locked}
    names = {name for name, _ in versions}
    for folder in used:
        manifest = table(read_json(folder / "package.json"))
        name, version = str(manifest.get("name")), str(manifest.get("version"))
        if name in names and (name, version) not in versions:
            return True
    if (store := installed / ".bun").is_dir():
        present = {re.sub(r"(?<=\w)\+[0-9a-f]{16}$", "", entry.name) for entry in store.iterdir()}
        return any(
            f"{name.replace('/', '+')}@{version}" not in present
            for _, name, version, details in locked
            if re.fullmatch(r"[\d.]+", version) and not re.search(r'"(?:os|cpu|bundled)":', details)
        )
    return any(
        table(read_json(installed / key / "package.json")).get("version", version) != version
        for key, name, version, _ in locked
        if key == name
    )


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""
