"""Setting a tree up for its checks, and taking that down again."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import uninterrupted
from longrein._core.disk import locks
from longrein._core.text import printable
from longrein._git.repository import Repository
from longrein._process import environments
from longrein.verify._confinement.sandbox import make_sandbox
from longrein.verify._lab import neighbours
from longrein.verify._model.contract import Subject, UnverifiableError, Workspace
from longrein.verify._model.options import Options
from longrein.verify._model.results import Command
from longrein.verify._project.project_file import ProjectFile, parse_project_file
from longrein.verify._routine.base_files import BaseFiles
from longrein.verify._routine.reader import read_routine
from longrein.verify._run.causes import cause_of
from longrein.verify._run.executor import ProcessExecutor

_TEARDOWN_TIMEOUT = 60.0


@contextlib.asynccontextmanager
async def opened(subject: Subject, options: Options) -> AsyncIterator[tuple[Workspace, bool]]:
    """The workspace, and whether its commands are confined."""
    repository, settings = subject.trees.repository, parse_project_file(subject.project_file)
    async with contextlib.AsyncExitStack() as stack:
        if repository.origin or settings.serial:
            options = await stack.enter_async_context(_in_turn(repository, options))
        yield await stack.enter_async_context(_opened(subject, settings, options))


@contextlib.asynccontextmanager
async def _in_turn(repository: Repository, options: Options) -> AsyncIterator[Options]:
    """With the time that is left. Checkouts of one project share its ports, databases and containers.

    Side by side, their tests could fail on a port that is taken, or pass against the other's server.
    """
    deadline = time.monotonic() + options.timeout
    async with contextlib.AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(options.timeout):
                await stack.enter_async_context(
                    locks.working_tree(repository.objects, options.state, options.on_wait)
                )
        except TimeoutError:
            cause = "The time ran out while another checkout of this project was being tested."
            raise UnverifiableError(cause, "Raise the timeout.", code="timeout") from None
        yield replace(options, timeout=max(deadline - time.monotonic(), 0.001))


@contextlib.asynccontextmanager
async def _opened(
    subject: Subject, settings: ProjectFile, options: Options
) -> AsyncIterator[tuple[Workspace, bool]]:
    repository = subject.trees.repository
    files = await repository.files()
    links = _link_neighbours(repository, files, options.state)
    given = environments.for_checks() if options.env is None else options.env
    env = {**given, "CI": "true"}  # Keeps runners out of their watch modes.
    with tempfile.TemporaryDirectory(prefix="longrein-verify-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        sandbox = await make_sandbox(repository, files, scratch, options, env)
        if sandbox:
            sandbox = replace(sandbox, links=links)
        accepted = options.allow_test_changes
        before = BaseFiles(repository.root, files, () if accepted else subject.changes, subject.trees)
        workspace = Workspace(
            root=repository.root,
            project=repository.root,
            has_base=bool(subject.base),
            files=files,
            changed=subject.changed,
            env=env,
            scratch=scratch,
            state=options.state,
            install=options.install,
            build_only=options.build_only,
            routine=await before.read_by(read_routine),
            coverage=options.coverage or options.fail_under is not None,
            custom_checks=settings.checks,
            executor=ProcessExecutor(replace(options, serial=settings.serial), sandbox),
            on_event=options.on_event,
        )
        yield workspace, sandbox is not None


def _link_neighbours(repository: Repository, files: Sequence[str], state: Path) -> list[Path]:
    """For each verification, since the change may name a new one."""
    root, origin, worktrees = repository.root, repository.origin, state.resolve() / "worktrees"
    if origin is None or not root.is_relative_to(worktrees):
        return []
    top = worktrees / root.relative_to(worktrees).parts[0]
    return neighbours.link(origin, neighbours.neighbours(origin, files, read_in=root), root, top)


@contextlib.asynccontextmanager
async def prepared(subject: Subject, workspace: Workspace) -> AsyncIterator[list[Command]]:
    """Between longrein.toml's `setup` and its `teardown`, which runs whatever happened."""
    settings = parse_project_file(subject.project_file)
    commands: list[Command] = []
    try:
        if settings.setup:
            commands.append(setup := await _run(settings.setup, workspace))
            if setup.infrastructure:
                cause = f"The setup command failed: {cause_of(setup.output)}"
                if obstacle := workspace.executor.obstacle(setup.output):
                    raise UnverifiableError(f"{obstacle} {cause}", code="confined")
                raise UnverifiableError(cause, code="install")
        yield commands
    finally:
        if settings.teardown:
            spare = workspace.executor.with_timeout(_TEARDOWN_TIMEOUT)
            commands.append(await uninterrupted(_run(settings.teardown, replace(workspace, executor=spare))))


async def _run(argv: Sequence[str], workspace: Workspace) -> Command:
    try:
        outcome = await workspace.executor.execute(argv, cwd=workspace.root, env=workspace.env)
    except _process.CannotStartError as error:
        outcome = _process.Outcome(exit_code=None, stdout=str(error).encode(), stderr=b"", seconds=0)
    return Command(
        kind="install",
        argv=tuple(argv),
        toolchain="custom",
        root=".",
        modules=(),
        exit_code=outcome.exit_code,
        seconds=round(outcome.seconds, 3),
        infrastructure=outcome.exit_code != 0,
        output=printable(outcome.output),
    )
