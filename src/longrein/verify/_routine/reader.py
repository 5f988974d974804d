"""From a project's workflows and task runners to every command that they come to."""

import contextlib
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from longrein._core.text import one_line
from longrein.verify._model.facts import resolved
from longrein.verify._model.routine import (
    UNKNOWN,
    Habits,
    ProjectFiles,
    Routine,
    RoutineStep,
    UnreadableError,
    after_flags,
    launching,
)
from longrein.verify._project import layout
from longrein.verify._routine import commit_hooks, github, gitlab, recipes, shell_scripts
from longrein.verify._toolchains.registry import each_language

_PIN = r"(?:.*/)?([\w.-]+)(?:\[\S*\])?(?:==|@)v?(\d+\.[\w.-]+)"
_DEEPEST = 16
_MOST_STEPS = 5000
_COMMON = Habits(
    followers={
        r"(?:ba|z|da)?sh|source|\.": shell_scripts.follow_shell,
        r"g?make|just": recipes.follow_recipes,
        r"xvfb-run|nice|nohup": launching(valued=["-n", "-s"]),
        r"timeout": lambda step, files: [step.running(*after_flags(step.words[1:], ["-k", "-s"])[1:])],
        r"xargs": lambda step, files: [step.running(*after_flags(step.words[1:], ["-n", "-P"]), UNKNOWN)],
    },
    offers={name: f"{tool} test" for tool, names in recipes.FILES.items() for name in names},
)


def habits_for(paths: Collection[str]) -> list[Habits]:
    called_for = (facts for facts in each_language() if any(path.endswith(facts.signs) for path in paths))
    return list({facts.habits: resolved(facts.habits) for facts in called_for if facts.habits}.values())


def read_routine(files: ProjectFiles) -> Routine:
    return _reader_of(files).read()


def steps_behind(step: RoutineStep, files: ProjectFiles) -> list[RoutineStep]:
    """All that one command comes to, itself first."""
    (reader := _reader_of(files)).take([step], step.source)
    return list(reader.steps.values())


def ends_of(
    step: RoutineStep, files: ProjectFiles, is_an_end: Callable[[RoutineStep], bool]
) -> list[RoutineStep]:
    """What one command comes to, once launchers, scripts and recipes are followed as far as `is_an_end`."""
    return list(islice(_reader_of(files).ends_of(step, is_an_end, 0), _MOST_STEPS))


def _reader_of(files: ProjectFiles) -> "_RoutineReader":
    every = [*habits_for(files.paths), _COMMON]
    tables = ("followers", "offers", "hooks", "actions")
    merged = {name: dict(ChainMap(*(getattr(habits, name) for habits in every))) for name in tables}
    return _RoutineReader(files, replace(_COMMON, **merged))  # type: ignore[arg-type]


class _RoutineReader:
    def __init__(self, files: ProjectFiles, habits: Habits) -> None:
        self._files = files
        self._habits = habits
        self.steps: dict[object, RoutineStep] = {}
        self._unread: dict[str, str] = {}

    def read(self) -> Routine:
        files, habits = self._files, self._habits
        readers = {
            **dict.fromkeys(github.WORKFLOWS, github.workflow_steps),
            gitlab.PIPELINE: gitlab.pipeline_steps,
            commit_hooks.CONFIG: commit_hooks.hook_steps,
        }
        hidden = sorted(path for path in files.paths if path.startswith("."))
        for pattern, steps_of in readers.items():
            for path in (path for path in hidden if layout.matches(path, [pattern])):
                self.take(steps_of(path, files, habits), path)
        for offer in self._offers():
            self.take([offer], offer.source)
        steps = list(self.steps.values())
        pins = (re.fullmatch(_PIN, word) for step in steps if step.in_ci for word in step.words)
        return Routine(steps=steps, pins={pin[1]: pin[2] for pin in pins if pin}, unread=self._unread)

    def take(self, steps: Iterable[RoutineStep], path: str) -> None:
        try:
            self._take(steps, 0)
        except Exception as error:  # Whatever a file holds, it must not cost the verdict.
            self._unread[path] = one_line(repr(error), 300)

    def ends_of(
        self, step: RoutineStep, is_an_end: Callable[[RoutineStep], bool], depth: int
    ) -> Iterator[RoutineStep]:
        inner: list[RoutineStep] = []
        if step.words and depth < _DEEPEST and not is_an_end(step):
            with contextlib.suppress(UnreadableError):
                inner = [*self._follower(step)(step, self._files)]
        for each in inner:
            yield from self.ends_of(each, is_an_end, depth + 1)
        if not inner:
            yield step

    def _offers(self) -> Iterator[RoutineStep]:
        offers = self._habits.offers
        found = [path for path in self._files.paths if path.rpartition("/")[2] in offers]
        for name, command in offers.items():
            for folder in layout.folders_with(found, [name]):
                yield RoutineStep(
                    source=layout.join(folder, name), folder=folder, in_ci=False, words=tuple(command.split())
                )

    def _take(self, steps: Iterable[RoutineStep], depth: int) -> None:
        try:
            for step in steps:
                if len(self.steps) >= _MOST_STEPS:
                    return
                key = (
                    *(
                        getattr(step, name)
                        for name in ("words", "folder", "in_ci", "is_run_anyway", "may_fail")
                    ),
                )
                key += (step.refuses_rewrites, step.hook and step.hook.takes, *sorted(step.env.items()))
                if step.words and key not in self.steps and depth < _DEEPEST:
                    self.steps[key] = step
                    self._take(self._follower(step)(step, self._files), depth + 1)
        except UnreadableError as error:
            self._unread[error.path] = one_line(str(error), 300)

    def _follower(self, step: RoutineStep) -> Callable[[RoutineStep, ProjectFiles], Iterable[RoutineStep]]:
        known = self._habits.followers.items()
        found = (follower for pattern, follower in known if re.fullmatch(pattern, step.program))
        return next(found, shell_scripts.follow_script)
