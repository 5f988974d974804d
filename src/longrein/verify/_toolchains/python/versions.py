"""Whether what is installed is what a project asks for."""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from longrein._core.tables import table
from longrein.verify._toolchains.python.requirements import archive_name, distribution_name


@dataclass(frozen=True, kw_only=True)
class Installed:
    """The mappings go by a distribution's normalised name."""

    versions: Mapping[str | None, str]
    origins: Mapping[str | None, str]
    """The record of where a distribution came from, if not from an index."""
    folders: Mapping[str | None, Path]
    """Of those that were installed from a folder."""
    editable: Mapping[str | None, Path]
    optional: Mapping[str | None, Sequence[str]]
    """The requirements of a distribution's extras."""
    markers: Mapping[str, str]
    search_path: Sequence[Path]

    def missing(self, requirements: Iterable[str]) -> list[str]:
        return [r for r in requirements if distribution_name(r) not in self.versions and self._applies(r)]

    def conflicting(self, requirements: Iterable[str]) -> list[str]:
        """Those that are installed, but at another version, from another place, or without their extras."""
        present = (r for r in requirements if distribution_name(r) in self.versions)
        return [r for r in present if self._applies(r) and not self._is_met(r, set())]

    def describe(self, requirement: str) -> str:
        """What there is in place of a conflicting requirement."""
        version = self.versions[distribution_name(requirement)]
        if "@" in requirement:
            return f"{version}, from elsewhere"
        plain = re.sub(r"\[.*?\]", "", requirement)
        return f"{version}, without those extras" if self._is_met(plain, set()) else version

    def _applies(self, requirement: str, extra: str = "") -> bool:
        if ";" not in requirement:
            return True
        from packaging.markers import Marker

        try:
            return Marker(requirement.rpartition(";")[2]).evaluate({**self.markers, "extra": extra})
        except (ValueError, KeyError):
            return True

    def _is_met(self, requirement: str, seen: set[str]) -> bool:
        name = distribution_name(requirement)
        if name not in self.versions:
            return False
        if requirement == name or requirement in seen:  # Extras may ask for one another.
            return True
        seen.add(requirement)
        from packaging.requirements import Requirement

        try:
            parsed = Requirement(requirement)
            if parsed.url and not self._came_from(name, parsed.url):
                return False
            if parsed.specifier and not parsed.specifier.contains(self.versions[name], prereleases=True):
                return False
        except ValueError:
            return False
        more = (r for extra in parsed.extras for r in self.optional[name] if self._applies(r, extra))
        return all(self._is_met(other, seen) for other in more)

    def _came_from(self, name: str | None, address: str) -> bool:
        url = urlsplit(address)
        if url.netloc:
            # The last part of a remote address is its revision, or a file name with the version in it.
            last = re.split(r"[@/]", url.path.removesuffix(".git"))[-1]
            return re.search(rf'["/]{re.escape(last)}(?:\.git)?["?]', self.origins[name]) is not None
        # By name alone: the path to a file of the project's is another in each checkout.
        place = Path(unquote(url.path))
        if archive := archive_name(place.name):
            return archive[1] == self.versions[name] or f'/{place.name}"' in unquote(self.origins[name])
        return name in self.folders and place.name == self.folders[name].name


def read_installed(answer: Mapping[str, Any]) -> Installed:
    """From what longrein_installed.py prints. Of two distributions with one name, the first is imported."""
    found = {distribution_name(entry["name"]): entry for entry in reversed(answer["distributions"])}
    folders, editable = {}, {}
    for entry in reversed(answer["distributions"]):
        name, record = distribution_name(entry["name"]), {}
        with contextlib.suppress(TypeError, ValueError):
            record = table(json.loads(entry["direct_url"]))
        if "dir_info" in record:
            folders[name] = Path(unquote(urlsplit(str(record.get("url"))).path)).resolve()
            if table(record, "dir_info").get("editable"):
                editable[name] = folders[name]
        elif not entry["folder"].endswith("-packages"):  # `setup.py develop` leaves its record in the source.
            folders[name] = editable[name] = Path(entry["folder"].removesuffix("/src")).resolve()
    return Installed(
        versions={name: entry["version"] for name, entry in found.items()},
        origins={name: entry["direct_url"] or "" for name, entry in found.items()},
        folders=folders,
        editable=editable,
        optional={name: entry["optional"] for name, entry in found.items()},
        markers=answer["markers"],
        search_path=[Path(entry) for entry in answer["search_path"]],
    )
