"""The steps of GitLab's pipeline for a merge request."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from longrein._core.tables import table, tables
from longrein.verify._model.routine import Habits, ProjectFiles, RoutineStep
from longrein.verify._routine.documents import document, is_true, strings, text_of, variables

PIPELINE = ".gitlab-ci.yml"

_NO_JOBS = ("default", "variables", "workflow", "include", "stages")
_ELSEWHERE = (
    r"CI_COMMIT_TAG\b(?! *== *null)|== *\$CI_DEFAULT_BRANCH|== *.(?:main|master|schedule|web|trigger)\b"
)
_DEEPEST = 4
_MOST_PARENTS = 4
_MOST_LINES = 500


def pipeline_steps(path: str, files: ProjectFiles, habits: Habits) -> Iterator[RoutineStep]:
    pipeline = document(path, files)
    included = (*strings(pipeline.get("include")), *(i.get("local") for i in tables(pipeline.get("include"))))
    for name in (*included, table(pipeline, "include").get("local")):
        pipeline = document(text_of(name).lstrip("/"), files) | pipeline
    for name, written in pipeline.items():
        job = _inherited(table(written), pipeline, 0)
        if not (name.startswith(".") or name in _NO_JOBS) and _counts(job):
            before = {**pipeline, **table(pipeline, "default"), **job}.get("before_script")
            lines = islice(_lines([before, job.get("script")], pipeline, 0), _MOST_LINES)
            script = "\n".join(lines)
            env = variables(pipeline.get("variables")) | variables(job.get("variables"))
            refuses = "git diff" in script
            yield RoutineStep(
                source=path, env={} if "services" in job else env, refuses_rewrites=refuses
            ).script(script)


def _inherited(job: Mapping[str, Any], pipeline: Mapping[str, Any], depth: int) -> dict[str, Any]:
    named = [table(pipeline, name) for name in strings(job.get("extends"))]
    parents = [*named, table(job, "<<"), *tables(job.get("<<"))] if depth < _DEEPEST else []
    whole: dict[str, Any] = {}
    for parent in [*filter(None, parents)][:_MOST_PARENTS]:
        whole |= _inherited(parent, pipeline, depth + 1)
    return whole | dict(job)


def _counts(job: Mapping[str, Any]) -> bool:
    only = strings(job.get("only")) or strings(table(job, "only").get("refs"))
    rules = [rule for rule in tables(job.get("rules")) if rule.get("when") not in ("never", "manual")]
    rules = [rule for rule in rules if not is_true(rule.get("allow_failure"))]
    conditions = [way for rule in rules for way in text_of(rule.get("if")).split("||")]
    return not (
        is_true(job.get("allow_failure"))
        or job.get("when") in ("manual", "never")
        or "environment" in job
        or (only and {"merge_requests", "branches", "pushes"}.isdisjoint(only))
        or (tables(job.get("rules")) and all(re.search(_ELSEWHERE, way) for way in conditions))
    )


def _lines(script: object, pipeline: Mapping[str, Any], depth: int) -> Iterator[str]:
    """An anchor brings a list into a list, and `!reference` names one by its job and key."""
    match script:
        case str():
            yield script
        case [str(job), str(key)] if depth < _DEEPEST and key in table(pipeline, job):
            yield from _lines(pipeline[job][key], pipeline, depth + 1)
        case list() if depth < _DEEPEST:
            for part in script[:50]:
                yield from _lines(part, pipeline, depth + 1)
