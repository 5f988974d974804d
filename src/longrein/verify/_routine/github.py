"""The steps of GitHub's workflows for a pull request. Gitea and Forgejo use the same form."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

from longrein._core.tables import table, tables
from longrein.verify._model.routine import UNKNOWN, Habits, ProjectFiles, RoutineStep
from longrein.verify._project import layout
from longrein.verify._routine.documents import document, is_true, strings, text_of, variables

WORKFLOWS = tuple(f".{forge}/workflows/*.y*ml" for forge in ("github", "gitea", "forgejo"))

_EXPRESSION = r"\$\{\{\s*([^\n]*?)\s*\}\}"
_EVENTS = ("pull_request", "pull_request_target", "merge_group")
_ELSEWHERE = (
    r"^(?:\$\{\{)?\s*false\b|(?<!!)(?:startsWith|contains)\((?:github|matrix)\.\w+, *'(?:refs/tags|windows)"
    r"|== *'(?:push|release|schedule|workflow_dispatch|refs/heads/|[wW]indows|mac[oO])|!= *'pull_request"
)
_SHOWS_REWRITES = r"git (?:--no-pager )?(?:diff[^\n]*--(?:exit-code|quiet)|status (?:--porcelain|-s))"
_MOST_VARIANTS = 32
_DEEPEST = 4

Values = Mapping[str, str]


def workflow_steps(path: str, files: ProjectFiles, habits: Habits) -> Iterator[RoutineStep]:
    workflow = document(path, files)
    if _is_for_pull_requests(workflow.get("on")):
        yield from _WorkflowReader(files, habits).jobs(workflow, RoutineStep(source=path), {}, 0)


def _is_for_pull_requests(events: object) -> bool:
    """A push to any branch is one to a pull request's, too."""
    named = table(events) or dict.fromkeys(strings(events))
    push = table(named, "push")
    branches = strings(push.get("branches")) or (
        [] if "tags" in push and "branches-ignore" not in push else ["*"]
    )
    kinds = [strings(table(named, event).get("types")) for event in _EVENTS if event in named]
    return any(not types or {"opened", "synchronize", "checks_requested"} & {*types} for types in kinds) or (
        "push" in named and not {"*", "**"}.isdisjoint(branches)
    )


class _WorkflowReader:
    def __init__(self, files: ProjectFiles, habits: Habits) -> None:
        self._files = files
        self._habits = habits

    def jobs(
        self, workflow: Mapping[str, Any], basis: RoutineStep, given: Values, depth: int
    ) -> Iterator[RoutineStep]:
        for job in map(table, table(workflow, "jobs").values()):
            defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
            env = variables(workflow.get("env")) | variables(job.get("env"))
            steps = tables(job.get("steps"))
            refuses = any(re.search(_SHOWS_REWRITES, text_of(step.get("run"))) for step in steps)
            for variant in _variants(table(job, "strategy", "matrix")):
                values = {**given, **variant}
                values |= {f"env.{name}": _filled(text, values) for name, text in env.items()}
                if not _counts(job, values):
                    continue
                # The variables of such a job lead to servers that only it has.
                own = {} if "services" in job else {name: values[f"env.{name}"] for name in env}
                start = replace(basis, env=own, refuses_rewrites=refuses)
                if (called := self._local(job.get("uses"), [""])) and depth < _DEEPEST:
                    inner = document(called, self._files)
                    inputs = _inputs(table(inner, "on", "workflow_call", "inputs"), job, values)
                    yield from self.jobs(inner, replace(basis, source=called), inputs, depth + 1)
                for step in steps:
                    unserved = {**step, "env": {}} if "services" in job else step
                    yield from self._step(defaults | unserved, start, values, depth)

    def _step(
        self, step: Mapping[str, Any], basis: RoutineStep, values: Values, depth: int
    ) -> Iterator[RoutineStep]:
        if not _counts(step, values):
            return
        env = {name: _filled(text, values) for name, text in variables(step.get("env")).items()}
        basis, uses = replace(basis, env={**basis.env, **env}), text_of(step.get("uses"))
        if "run" in step and re.match(r"(?:ba|z)?sh\b|$", text_of(step.get("shell"))):
            folder = layout.join(".", _filled(text_of(step.get("working-directory")), values))
            yield replace(basis, folder=folder).script(_filled(text_of(step["run"]), values))
        elif (file := self._local(uses, ["action.yml", "action.yaml"])) and depth < _DEEPEST:
            action = document(file, self._files)
            inputs = _inputs(table(action, "inputs"), step, values)
            for inner in tables(table(action, "runs").get("steps")):
                yield from self._step(inner, basis, inputs, depth + 1)
        elif command := self._habits.actions.get(uses.partition("@")[0].lower()):
            given = {key: _filled(text, values) for key, text in variables(step.get("with")).items()}
            yield replace(basis, folder=layout.join(".", given.get("working-directory", ""))).script(
                _with_inputs(command, given)
            )

    def _local(self, uses: object, names: Sequence[str]) -> str | None:
        paths = (layout.join(text_of(uses), name) for name in names if text_of(uses).startswith("./"))
        return next((path for path in paths if path in self._files.paths), None)


def _with_inputs(command: str, given: Values) -> str:
    """`{name:default}` stands for an input of the action."""
    return re.sub(r"\{([\w-]+):?([^}]*)\}", lambda found: given.get(found[1], found[2]), command)


def _counts(item: Mapping[str, Any], values: Values) -> bool:
    """Whether its failure would stop a pull request, as far as its text tells."""
    condition = text_of(item.get("if"))
    is_elsewhere = all(re.search(_ELSEWHERE, way.strip()) for way in condition.split("||"))
    may_fail = text_of(item.get("continue-on-error"))
    return not (is_elsewhere or is_true(may_fail) or is_true(_filled(may_fail, values)))


def _variants(matrix: Mapping[str, Any]) -> list[Values]:
    axes = {key: value for key, value in matrix.items() if isinstance(value, list)}
    extra = tables(axes.pop("include", None))
    axes.pop("exclude", None)
    rows = [dict(zip(axes, row, strict=True)) for row in islice(product(*axes.values()), _MOST_VARIANTS)]
    return [_flat(row) for row in (*(rows if axes else ()), *extra[:_MOST_VARIANTS])] or [{}]


def _flat(row: Mapping[str, Any]) -> Values:
    inner = {f"{key}.{name}": text for key, value in row.items() for name, text in variables(value).items()}
    return {f"matrix.{key}": text for key, text in (variables(row) | inner).items()} | {"matrix": ""}


def _inputs(declared: Mapping[str, Any], caller: Mapping[str, Any], values: Values) -> Values:
    defaults = {name: text_of(table(about).get("default")) for name, about in declared.items()}
    given = defaults | variables(caller.get("with"))
    return {f"inputs.{name}": _filled(text, values) for name, text in given.items()}


def _filled(text: str, values: Values) -> str:
    known = defaultdict(lambda: UNKNOWN, values, **{"github.workspace": "."})

    def value(found: re.Match[str]) -> str:
        is_unset = (
            "matrix" in values and re.fullmatch(r"matrix\.[\w.-]+", found[1]) and found[1] not in values
        )
        return "" if is_unset else known[found[1]]

    return re.sub(_EXPRESSION, value, text)
