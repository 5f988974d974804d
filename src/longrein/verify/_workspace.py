"""Setting a tree up for its checks, and taking that down again."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import uninterrupted
from longrein._core.text import one_line, printable
from longrein._process import environments
from longrein.verify._confinement import make_sandbox
from longrein.verify._contract import Subject, UnverifiableError, Workspace
from longrein.verify._executor import ProcessExecutor
from longrein.verify._options import Options
from longrein.verify._project_file import parse_project_file
from longrein.verify._results import Command

_TEARDOWN_TIMEOUT = 60.0


@contextlib.asynccontextmanager
async def opened(subject: Subject, options: Options) -> AsyncIterator[tuple[Workspace, bool]]:
    """The workspace, and whether its commands are confined."""
    repository, settings = subject.trees.repository, parse_project_file(subject.project_file)
    env = {**environments.for_checks(), "CI": "true"}  # Keeps runners out of their watch modes.
    with tempfile.TemporaryDirectory(prefix="longrein-verify-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        files = await repository.files()
        sandbox = await make_sandbox(repository.root, files, scratch, options, env)
        failed_last = [failure for setback in subject.setbacks[-1:] for failure in setback.failures]
        hopeless = {failure.file for failure in failed_last if failure.preexisting}
        workspace = Workspace(
            root=repository.root,
            project=repository.root,
            files=files,
            changed=subject.changed,
            env=env,
            scratch=scratch,
            state=options.state,
            install=options.install,
            build_only=options.build_only,
            first_tests=[
                failure.file for failure in failed_last if failure.file and failure.file not in hopeless
            ],
            coverage=options.coverage or options.fail_under is not None,
            custom_checks=settings.checks,
            executor=ProcessExecutor(replace(options, serial=settings.serial), sandbox),
            on_event=options.on_event,
        )
        yield workspace, sandbox is not None


@contextlib.asynccontextmanager
async def prepared(subject: Subject, workspace: Workspace) -> AsyncIterator[list[Command]]:
    """Between longrein.toml's `setup` and its `teardown`, which runs whatever happened."""
    settings = parse_project_file(subject.project_file)
    commands: list[Command] = []
    try:
        if settings.setup:
            commands.append(setup := await _run(settings.setup, workspace))
            if setup.infrastructure:
                cause = f"The setup command failed: {one_line(setup.output[-300:], 300)}"
                remedy = workspace.executor.obstacle(setup.output) or ""
                raise UnverifiableError(cause, remedy, code="install")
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
