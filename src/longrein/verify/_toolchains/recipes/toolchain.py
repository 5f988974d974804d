"""A `test` or `check` target as a project's tests. Its exit code is all the evidence that there is."""

import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from longrein._core.text import decode
from longrein._core.values import Reason
from longrein.verify._model.contract import BuildJob, Check, Module, Results, Workspace
from longrein.verify._project import layout
from longrein.verify._project.named_scripts import CommandFiles
from longrein.verify._project.shell import commands
from longrein.verify._routine.recipes import FILES, Recipes, reached, read_recipes

_TARGETS = ("test", "tests", "check")
_NO_TEST = r"(?:\w+-)?(?:deploy|publish|upload|release|(?:dist)?clean|(?:un)?install)(?:[-_]\w+)?|push|sudo"
_DOES_NOTHING = ("echo", "printf", "true", ":")


class RecipeRunner:
    settings_files = ()

    def __init__(self, name: str, flags: Sequence[str]) -> None:
        self.name = name
        self._flags = flags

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
            yield Check(
                kind="test",
                label=f"{self.name} {target}",
                argv=[self.name, *self._flags, target],
                env={"MAKEFLAGS": "", "LC_MESSAGES": "C"},
                read=lambda output: (
                    Results.of([]) if f"Nothing to be done for '{target}'" in output else None
                ),
                known_runner=False,
                excuse=_excuse,
            )

    def is_test(self, path: str) -> bool:
        return False

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        return new

    def _recipes(self, folder: str, workspace: Workspace) -> Recipes:
        files = (workspace.root / folder / name for name in FILES[self.name])
        return read_recipes(
            self.name, next((decode(file.read_bytes()) for file in files if file.is_file()), "")
        )

    def _target(self, folder: str, workspace: Workspace) -> str | None:
        return next(filter(self._recipes(folder, workspace).needs.__contains__, _TARGETS), None)

    def _module(self, folder: str, target: str, workspace: Workspace) -> Module:
        named = CommandFiles([[self.name, target]], folder, {*workspace.files, *workspace.changed}, workspace)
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
        if why := _objection(self._recipes(folder, workspace), target):
            message = f"longrein does not run `{self.name} {target}` in {folder} unasked: {why}."
            return replace(module, problem=Reason(code="unsupported", message=message))
        return module


def make() -> RecipeRunner:
    """With all built anew: a makefile seldom knows of every header, and times can mislead it."""
    return RecipeRunner("make", ["--always-make"])


def just() -> RecipeRunner:
    return RecipeRunner("just", [])


def _objection(recipes: Recipes, target: str) -> str | None:
    targets = reached(recipes, [target])
    lines = (line.lstrip("@+-") for name in targets for line in recipes.lines[name])
    doing = [words for line in lines for words in commands(line) if words[0] not in _DOES_NOTHING]
    for word in (*targets, *(word for words in doing for word in words)):
        if re.fullmatch(_NO_TEST, PurePosixPath(word).stem):
            return f"it has a step that is no test, `{word}`"
    return None if doing else "it does nothing"


def _excuse(exit_code: int, output: str) -> Reason | None:
    missing = re.search(
        r"(?m)^(?:make\S*|\S*sh(?:: \w*\s*\d+)?): ([\w+-]+): (?:No such file|(?:command )?not found)", output
    )
    if missing:
        return Reason(
            code="missing-tool", message=f"The test target needs {missing[1]}, which is not installed."
        )
    return None
