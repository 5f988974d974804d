"""Telling the failures that confinement caused from those of the change."""

from collections.abc import Callable
from dataclasses import replace

from longrein._core.values import Reason
from longrein.verify._run.judge import Judgement


def without_obstructed(judgement: Judgement, output: str, obstacle: Callable[[str], str | None]) -> Judgement:
    """A test is judged by its own message, so that one which fails for another cause still counts."""
    if judgement.reason and judgement.infrastructure and (cause := obstacle(output)):
        return replace(
            judgement, reason=replace(judgement.reason, message=f"{judgement.reason.message} {cause}")
        )
    causes = {failure: obstacle(failure.message) for failure in judgement.failures}
    if not (cause := next(filter(None, causes.values()), None)):
        return judgement
    return judgement.without([*filter(causes.get, causes)], Reason(code="confined", message=cause))
