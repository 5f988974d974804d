"""One verification: survey, choose, run, and conclude."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._process import environments
from longrein.verify._contract import Subject, Workspace
from longrein.verify._options import Options
from longrein.verify._registry import survey
from longrein.verify._results import ModuleResult, Verdict, Verification
from longrein.verify._runner import ModuleRun, Runner
from longrein.verify._selection import Choice, Graph
from longrein.verify._weakening import Audit, audit_tests


async def verify(subject: Subject, options: Options) -> Verification:
    trees, changed = subject.trees, subject.changed
    root = trees.repository.root
    runner = Runner(options)
    with tempfile.TemporaryDirectory(prefix="longrein-verify-", ignore_cleanup_errors=True) as scratch:
        workspace = Workspace(
            root=root,
            home=root,
            files=await trees.repository.files(),
            changed=changed,
            env={**environments.for_checks(), "CI": "true"},  # Keeps runners out of their watch modes.
            scratch=Path(scratch).resolve(),
            state=options.state,
            install=options.install,
            build_only=options.build_only,
        )
        graph = survey(workspace)
        if not options.everything and all(map(graph.is_inert, changed)):
            reason = Reason(code="inert", message=f"Nothing to test in {listing(changed)}.")
            return Verification(verdict="skipped", changed_files=tuple(changed), reasons=(reason,))
        choices = graph.choose_all("everything was chosen") if options.everything else graph.choose(changed)
        runs = await runner.run([choice.module for choice in choices], workspace)
        audit = Audit()
        decided = any(run.finding.verdict == "failed" or run.finding.infrastructure for run in runs)
        if not (decided or options.allow_test_changes or options.build_only):
            audit = await audit_tests(subject, workspace, graph, runs, runner)
    return _conclude(changed, graph, choices, runs, audit)


def _conclude(
    changed: Sequence[str], graph: Graph, choices: Sequence[Choice], runs: Sequence[ModuleRun], audit: Audit
) -> Verification:
    tested = {run.module.id for run in runs if run.finding.verdict == "passed"}
    reasons = [reason for _, reason in audit.doubts]
    modules = []
    for choice, run in zip(choices, runs, strict=True):
        module, finding = run.module, run.finding
        untested = finding.reason and not finding.infrastructure
        vouched_for = not choice.changed or any(user.id in tested for user in graph.dependents(module))
        if finding.reason and not (untested and vouched_for):
            reasons.append(finding.reason)
        doubted = any(module_id == module.id for module_id, _ in audit.doubts)
        modules.append(
            ModuleResult(
                id=module.id,
                toolchain=module.toolchain,
                path=module.path,
                name=module.name,
                because=choice.because,
                verdict="unverified" if doubted else finding.verdict,
                evidence=finding.evidence,
                tests=run.results.counts if run.results else None,
            )
        )
    if not runs:
        message = "Found no Python project, and no package.json with a build or test script."
        reasons.append(Reason(code="unsupported", message=message))
    failures = tuple(failure for run in runs for failure in run.finding.failures)
    verdict: Verdict = "failed" if failures else "unverified" if reasons else "passed"
    return Verification(
        verdict=verdict,
        changed_files=tuple(changed),
        reasons=tuple(dict.fromkeys(reasons)),
        modules=tuple(modules),
        commands=tuple(command for run in (*runs, *audit.runs) for command in run.commands),
        failures=failures,
    )
