"""The managers, script runners, hooks and actions of JavaScript projects."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longrein.verify._model.routine import (
    Habits,
    ProjectFiles,
    RoutineStep,
    UnreadableError,
    after_flags,
    launching,
    values_of,
)
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript import scripts
from longrein.verify._toolchains.javascript.automation.checkers import CHECKERS
from longrein.verify._toolchains.javascript.automation.parsing import parsing
from longrein.verify._toolchains.javascript.facts import JAVASCRIPT
from longrein.verify._toolchains.javascript.packages import parse_manifest

_FOLDER_FLAGS = ("--prefix", "--dir", "-C", "--cwd")
_VALUED = (*_FOLDER_FLAGS, "--filter", "-F", "--workspace", "--package", "-p")
_RUNNERS = ("vitest", "uvu", "tape")
_RUN_BY_US = ("build", "test")


def _follow_manager(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    step = replace(step, folder=layout.join(step.folder, "".join(values_of(step.words, *_FOLDER_FLAGS)[:1])))
    rest = after_flags(step.words[1:], _VALUED)
    if scripts.fans_out(step.words):
        yield from _follow_to_members(step, files)
    elif rest[:1] in (("exec",), ("x",), ("dlx",)):
        yield step.running(*after_flags(rest[1:], _VALUED))
    elif words := after_flags(rest[1:]) if rest[:1] in (("run",), ("run-script",)) else rest:
        passed = words[words.index("--") + 1 :] if "--" in words else words[1:] * (step.program != "npm")
        called = [*_scripts(step, ["test" if words[0] == "t" else words[0]], passed, files)]
        yield from called or [step.running(*words)] * (step.program != "npm")


def _follow_to_members(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    inside = (
        path for path in files.paths if path.endswith("/package.json") and layout.contains(step.folder, path)
    )
    chosen = values_of(step.words, "--filter", "-F", "--workspace", "-w", "workspace", "--scope")
    for folder in layout.folders_with(inside, ["package.json"]):
        manifest = files.text(layout.join(folder, "package.json"))
        is_named = any(
            re.search(r"[*!\[]|\.\.\.", n) or folder.endswith(n.lstrip("./")) or f'{n}"' in manifest
            for n in chosen
        )
        if folder != step.folder and (is_named or not chosen):
            yield from _scripts(replace(step, folder=folder), step.words[1:], (), files)


def _follow_caller(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    """Each word may name scripts, or be a command."""
    yield from _scripts(step, step.words[1:], (), files)
    yield from (step.script(word) for word in step.words[1:] if " " in word)


def _follow_node(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    yield from _scripts(step, values_of(step.words, "--run"), (), files)


def _scripts(
    step: RoutineStep, names: Sequence[str], passed: Sequence[str], files: ProjectFiles
) -> Iterator[RoutineStep]:
    text = files.text(path := layout.join(step.folder, "package.json"))
    try:
        own = scripts.of(parse_manifest(text.encode(errors="replace"))) if text else {}
    except ValueError as error:
        raise UnreadableError(path, error) from None
    for name in scripts.picked(own, names):
        # With members, a top's script may be one that we leave out.
        is_ours = name in _RUN_BY_US and not any(scripts.calls_to_members(own, name))
        basis = replace(step, is_run_anyway=step.is_run_anyway or is_ours)
        for part in (part for part in scripts.with_hooks(name) if part in own):
            yield basis.script(own[part], *(passed if part == name else ()), file=path)


HABITS = Habits(
    followers={
        r"npm|pnpm|yarn|bun": _follow_manager,
        r"turbo|lerna|nx": _follow_to_members,
        r"npx|pnpx|bunx|corepack|c8|nyc": launching(valued=_VALUED),
        r"cross-env": lambda step, files: [step.script("", *step.words[1:])],
        r"run-[sp]|npm-run-all|concurrently|nr": _follow_caller,
        r"node": _follow_node,
    },
    offers={"package.json": "npm test"},
    hooks={
        "eslint": "eslint",
        "prettier": "prettier --write --ignore-unknown",
        **{
            f"biome-{how}": f"biome {how} --files-ignore-unknown=true --no-errors-on-unmatched"
            for how in ("ci", "check", "lint", "format")
        },
    },
    is_test=lambda step: step.program in (*JAVASCRIPT.test_runners, *_RUNNERS) or "--test" in step.words,
    checkers=CHECKERS,
    compiling=parsing,
)
