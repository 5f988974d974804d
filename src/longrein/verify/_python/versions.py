"""Whether what is installed is what a project asks for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from longrein.verify._python.project import distribution_name


@dataclass(frozen=True, kw_only=True)
class Installed:
    versions: Mapping[str | None, str]
    origins: Mapping[str | None, str]
    """The record of where a distribution came from, if not from an index."""
    markers: Mapping[str, str]

    def missing(self, requirements: Iterable[str]) -> list[str]:
        return [r for r in requirements if distribution_name(r) not in self.versions and self._applies(r)]

    def conflicting(self, requirements: Iterable[str]) -> list[str]:
        """Those that are installed, at a version that they rule out."""
        present = (r for r in requirements if distribution_name(r) in self.versions)
        return [r for r in present if self._applies(r) and not self._is_met(r)]

    def _applies(self, requirement: str) -> bool:
        if ";" not in requirement:
            return True
        from packaging.markers import Marker

        try:
            return Marker(requirement.rpartition(";")[2]).evaluate(dict(self.markers))
        except (ValueError, KeyError):
            return True

    def _is_met(self, requirement: str) -> bool:
        name = distribution_name(requirement)
        if requirement == name:
            return True
        from packaging.requirements import Requirement

        try:
            parsed = Requirement(requirement)
            if not parsed.url:
                return not parsed.specifier or parsed.specifier.contains(
                    self.versions[name], prereleases=True
                )
            url = urlsplit(parsed.url)
        except ValueError:
            return False
        # The last part of a remote address is its revision, or a file name with the version in it.
        last = re.split(r"[@/]", url.path.removesuffix(".git"))[-1]
        return (
            not url.netloc
            or re.search(rf'["/]{re.escape(last)}(?:\.git)?["?]', self.origins[name]) is not None
        )
