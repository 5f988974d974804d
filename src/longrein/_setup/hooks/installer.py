"""`hook install` and `hook uninstall`. Every file is read and checked before any is written."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein._config import load_config
from longrein._core.disk.state import prepare, unusable
from longrein._core.errors import UsageError
from longrein._hooks.consent import Consent, folder_in, main_checkout
from longrein._setup.files import write_private
from longrein._setup.hooks.settings import AgentFile
from longrein._setup.hooks.targets import TARGETS, HookTarget, own_launcher


@dataclass(frozen=True, kw_only=True)
class HooksChanged:
    files: Sequence[AgentFile]
    consent: Consent


def install(state: Path, project: Path | None, names: Sequence[str]) -> HooksChanged:
    """With no project, the hooks act everywhere."""
    load_config(state)  # Wrong, it would cost every turn its verdict.
    if not (targets := named(names) or on_this_machine()):
        remedy = "Run `longrein doctor` for the commands that install one, or name one with --agent."
        raise UsageError("No agent that has hooks is installed.", remedy, code="missing-tool")
    consent = read_consent(state)
    files = _opened(targets, consent)
    for file in files:
        if file.target.has_plugin:
            file.take_out()
        else:
            file.put_in(own_launcher(state))
    if project is None:
        consent.everywhere = True
    elif not consent.lists(project):
        consent.projects.append(str(main_checkout(project)))
    return _save(state, files, consent)


def uninstall(state: Path, project: Path | None, names: Sequence[str]) -> HooksChanged:
    """Named agents lose their hooks. Otherwise the project is dropped, and the hooks go with the last one."""
    consent = read_consent(state)
    if not names:
        dropped = consent.projects if project is None else [str(project), str(main_checkout(project))]
        consent.projects = [path for path in consent.projects if path not in dropped and Path(path).is_dir()]
        consent.everywhere = False
    mentions_us = (target for target in TARGETS if not consent.projects and _mentions_us(target.file))
    files = _opened(named(names) or [*mentions_us], consent)
    for file in files:
        file.take_out()
    return _save(state, files, consent)


def on_this_machine() -> list[HookTarget]:
    return [target for target in TARGETS if shutil.which(target.name)]


def named(names: Sequence[str]) -> list[HookTarget]:
    known = {target.name: target for target in TARGETS}
    if unknown := next((name for name in names if name not in known), None):
        remedy = f"Choose one of: {', '.join(known)}."
        raise UsageError(f"There are no hooks for an agent called {unknown!r}.", remedy, code="unknown-agent")
    return [known[name] for name in dict.fromkeys(names)]


def read_consent(state: Path) -> Consent:
    try:
        return Consent(state)
    except (OSError, ValueError):
        remedy = "Delete it, and run `longrein hook install` in each project again."
        raise UsageError(f"{folder_in(state)}/projects.json cannot be read.", remedy, code="state") from None


def _mentions_us(file: Path) -> bool:
    """A broken file that we never wrote to is no reason to refuse."""
    try:
        return b"longrein" in file.read_bytes()
    except OSError:
        return file.exists()


def _opened(targets: Sequence[HookTarget], consent: Consent) -> list[AgentFile]:
    return [AgentFile(target, consent.made.get(str(target.file), ())) for target in targets]


def _save(state: Path, files: Sequence[AgentFile], consent: Consent) -> HooksChanged:
    for file in files:
        file.check_writable()
        consent.made[str(file.target.file)] = file.made
    consent.made = {path: places for path, places in consent.made.items() if places}
    try:
        folder_in(prepare(state)).mkdir(mode=0o700, exist_ok=True)
        write_private(consent.file, bytes(consent))
    except OSError as error:
        raise unusable(state, error.strerror or str(error)) from None
    for file in files:
        file.save()
    return HooksChanged(files=files, consent=consent)
