"""Telling the failures that confinement caused from those of the change."""

from collections.abc import Callable
from dataclasses import replace

from longrein._core.values import Reason
from longrein.verify._judge import Finding


def without_obstructed(finding: Finding, output: str, obstacle: Callable[[str], str | None]) -> Finding:
    """A test is judged by its own message, so that one which fails for another cause still counts."""
    if finding.reason and finding.infrastructure and (cause := obstacle(output)):
        return replace(finding, reason=replace(finding.reason, message=f"{finding.reason.message} {cause}"))
    causes = {failure: obstacle(failure.message) for failure in finding.failures}
    if not (cause := next(filter(None, causes.values()), None)):
        return finding
    reason = Reason(code="confined", message=cause)
    if others := tuple(failure for failure in finding.failures if not causes[failure]):
        return replace(finding, failures=others, incomplete=finding.incomplete or reason)
    return Finding(verdict="unverified", reason=reason, doubted=True)
