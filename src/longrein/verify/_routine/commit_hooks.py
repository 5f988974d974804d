"""The steps of pre-commit's config."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from longrein._core.tables import tables
from longrein.verify._model.routine import CommitHook, Habits, ProjectFiles, RoutineStep, UnreadableError
from longrein.verify._routine.documents import document, is_false, is_true, strings, text_of

CONFIG = ".pre-commit-config.yaml"

_STAGES = ("commit", "pre-commit", "push", "pre-push")
_ENDINGS: dict[str, str | tuple[str, ...]] = {
    "markdown": ".md",
    "yaml": (".yml", ".yaml"),
    "json": ".json",
    "toml": ".toml",
    "css": ".css",
}


def hook_steps(path: str, files: ProjectFiles, habits: Habits) -> Iterator[RoutineStep]:
    config = document(path, files)
    for repository in tables(config.get("repos")):
        for hook in tables(repository.get("hooks")):
            stages = strings(hook.get("stages", config.get("default_stages")))
            known = habits.hooks.get(text_of(hook.get("id")), "") * (repository.get("repo") != "local")
            command, _, default = known.partition(" | ")  # What follows stands until the config gives `args`.
            entry = text_of(hook.get("entry")) or command
            if entry and (not stages or any(stage in _STAGES for stage in stages)):
                arguments = strings(hook["args"]) if "args" in hook else shlex.split(default)
                about = _hook(hook, repository, config, files)
                yield RoutineStep(source=path, refuses_rewrites=True, hook=about).script(entry, *arguments)


def _hook(
    hook: Mapping[str, Any], repository: Mapping[str, Any], config: Mapping[str, Any], files: ProjectFiles
) -> CommitHook:
    try:
        wanted = [re.compile(text_of(each.get("files"))) for each in (config, hook)]
        unwanted = [re.compile(text_of(each.get("exclude")) or "^$") for each in (config, hook)]
    except (re.error, RecursionError, OverflowError) as error:
        raise UnreadableError(CONFIG, f"a pattern is wrong: {error}") from None
    kinds = {*strings(hook.get("types")), *strings(hook.get("types_or"))} - {"file", "text"}
    others = [ending for kind, ending in _ENDINGS.items() if kinds and kind not in kinds]

    def takes(path: str) -> bool:
        is_of_its_kind = not any(map(path.endswith, others)) and (
            not kinds or not kinds <= _ENDINGS.keys() or any(path.endswith(_ENDINGS[kind]) for kind in kinds)
        )
        is_named = all(p.search(path) for p in wanted) and not any(p.search(path) for p in unwanted)
        return is_true(hook.get("always_run")) or (is_named and is_of_its_kind)

    revision = re.escape(text_of(repository.get("rev")))
    frozen = re.search(rf"{revision}\W*frozen: *(\S+)", files.text(CONFIG)) if revision else None
    version = re.fullmatch(r"v?(\d+\.[\w.-]+)", frozen[1] if frozen else text_of(repository.get("rev")))
    return CommitHook(
        takes=takes,
        gets_files=not is_false(hook.get("pass_filenames")),
        version=version[1] if version else None,
        packages=strings(hook.get("additional_dependencies")),
        is_isolated=repository.get("repo") != "local" and hook.get("language") != "system",
    )
