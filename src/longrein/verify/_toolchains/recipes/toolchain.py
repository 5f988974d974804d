"""A `test` or `check` target as a project's tests. Its exit code is all the evidence that there is."""

import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from longrein._core.values import Reason
from longrein.verify._model.contract import BuildJob, Check, Module, Workspace
from longrein.verify._model.readings import Results
from longrein.verify._model.routine import RoutineStep, UnreadableError
from longrein.verify._project import layout
from longrein.verify._project.named_scripts import CommandFiles
from longrein.verify._routine.base_files import BaseFiles
from longrein.verify._routine.reader import steps_behind
from longrein.verify._routine.recipes import FILES, TARGET, recipes_in

_TARGETS = ("test", "tests", "check")
_NO_TEST = r"(?:\w+-)?(?:deploy|publish|upload|release|(?:dist)?clean|(?:un)?install|push|sudo)(?:[-_]\w+)?"
_HARMLESS = r"(?s)(?:echo|printf|mkdir|cd) .*|(?:pip3?|npm|yarn|pnpm|bundle|composer) install"
_DOES_NOTHING = (TARGET, "make", "just", "echo", "printf", "true", ":")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".s", ".S")
_MOST_SOURCES = 2000


class RecipeRunner:
    settings_files = ()

    def __init__(self, name: str) -> None:
        self.name = name

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        targets = {
            folder: self._target(folder, workspace)
            for folder in layout.folders_with(workspace.files, FILES[self.name])
        }
        offering = [folder for folder, target in targets.items() if target]
        tops = [
            folder for folder in offering if not any(up in offering for up in [*layout.upwards(folder)][1:])
        ]
        return [self._module(folder, str(targets[folder]), workspace) for folder in tops]

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        if not workspace.build_only and (target := self._target(job.root, workspace)):
            idle = rf"(?m)^make: (?:Nothing to be done for .{target}.|.{target}. is up to date)"
            yield Check(
                kind="test",
                label=f"{self.name} {target}",
                argv=[self.name, *self._as_new(job.root, workspace), target],
                env={"MAKEFLAGS": "", "LC_MESSAGES": "C"},
                read=lambda output: Results.of([]) if re.search(idle, output) else None,
                known_runner=False,
                excuse=_excuse,
            )

    def is_test(self, path: str) -> bool:
        return False

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        return new

    def _as_new(self, folder: str, workspace: Workspace) -> list[str]:
        """A makefile seldom knows of every header, and times can mislead it.

        Not `--always-make`, which would also write a config.h or an .env anew, over the user's.
        """
        sources = [p for p in workspace.files if p.endswith(_COMPILED) and layout.contains(folder, p)]
        sources.sort(key=lambda path: path not in workspace.changed)
        return [
            f"--assume-new={layout.relative(p, folder)}"
            for p in sources[:_MOST_SOURCES]
            if self.name == "make"
        ]

    def _target(self, folder: str, workspace: Workspace) -> str | None:
        files = BaseFiles(workspace.root, workspace.files)
        path = next((p for name in FILES[self.name] if (p := layout.join(folder, name)) in files.paths), "")
        try:
            return next(filter(recipes_in(path, self.name, files).needs.__contains__, _TARGETS), None)
        except UnreadableError:
            return None

    def _module(self, folder: str, target: str, workspace: Workspace) -> Module:
        named = CommandFiles([[self.name, target]], folder, {*workspace.files, *workspace.changed}, workspace)
        start = RoutineStep(words=(self.name, target), folder=folder, source=folder)
        module = Module(
            toolchain=self.name,
            path=folder,
            name=workspace.name_of(folder) if folder == "." else folder,
            role="suite",
            is_last_resort=True,
            test_inputs=named.possible_tests(),
            command_words=named.words(),
            shell_scripts=frozenset(named.shell_scripts),
        )
        if why := _objection(steps_behind(start, BaseFiles(workspace.root, workspace.files))):
            message = f"longrein does not run `{self.name} {target}` in {folder} unasked: {why}."
            return replace(module, problem=Reason(code="unsupported", message=message))
        return module


def _objection(steps: Sequence[RoutineStep]) -> str | None:
    for step in steps:
        is_harmless = re.fullmatch(_HARMLESS, " ".join(step.words[:2]))
        for name in (PurePosixPath(word).stem for word in step.words[:2] if not is_harmless):
            if re.fullmatch(_NO_TEST, name) and "test" not in name:
                return f"it has a step that is no test, `{name}`"
    is_idle = all(step.program in _DOES_NOTHING or step.words[:2] == ("sh", "-c") for step in steps)
    return "it does nothing" if is_idle else None


def _excuse(exit_code: int, output: str) -> Reason | None:
    missing = re.search(
        r"(?m)^(?:make\S*|\S*sh(?:: \w*\s*\d+)?): ([\w+-]+): (?:No such file|(?:command )?not found)", output
    )
    if missing:
        return Reason(
            code="missing-tool", message=f"The test target needs {missing[1]}, which is not installed."
        )
    return None
