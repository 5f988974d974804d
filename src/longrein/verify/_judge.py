"""What one check shows. An exit code of 0 is never enough for a runner that we know."""

import signal
from dataclasses import dataclass

from longrein._core.text import one_line, shorten
from longrein._core.values import Reason
from longrein.verify._contract import Check, Module, Results
from longrein.verify._results import Evidence, Failure, Verdict

_MESSAGE_LIMIT = 4000
_KILLED_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)


@dataclass(frozen=True, kw_only=True)
class Finding:
    verdict: Verdict
    evidence: Evidence = "none"
    reason: Reason | None = None
    failures: tuple[Failure, ...] = ()

    @property
    def infrastructure(self) -> bool:
        return self.reason is not None and self.reason.code != "no-tests"


def judge(
    check: Check,
    module: Module,
    *,
    exit_code: int | None,
    output: str,
    results: Results | None,
    disk_full: bool,
) -> Finding:
    if exit_code != 0 and disk_full:
        return unverified("disk", f"The disk filled up during {check.label}. Free some space.")
    if results and results.counts.failed:
        return _failed(module, results, output)
    if exit_code is None:
        return unverified("timeout", f"{check.label} ran out of time. Raise --timeout or --check-timeout.")
    if exit_code in _KILLED_FROM_OUTSIDE:
        return unverified("killed", f"{check.label} was killed by signal {-exit_code}. Was memory short?")
    if exit_code != 0:
        if check.kind == "install":
            return unverified("install", f"{check.label} failed: {one_line(output[-300:], 300)}")
        if excuse := check.excuse(exit_code, output):
            return Finding(verdict="unverified", reason=excuse)
        return _failed(module, results, output or f"{check.label} exited with code {exit_code}.")
    if check.kind != "test":
        return Finding(verdict="passed")
    if results is None:
        if check.known_runner:
            return unverified("no-tests", f"{check.label} exited with 0 but reported no test.")
        return Finding(verdict="passed", evidence="exit-code")
    if results.doubt:
        return Finding(verdict="unverified", reason=results.doubt)
    if not results.counts.passed:
        how = "skipped every test" if results.counts.skipped else "found no test"
        return unverified("no-tests", f"{check.label} {how}.")
    return Finding(verdict="passed", evidence="tests")


def unverified(code: str, message: str) -> Finding:
    return Finding(verdict="unverified", reason=Reason(code=code, message=message))


def _failed(module: Module, results: Results | None, output: str) -> Finding:
    failures = tuple(
        Failure(
            module=module.id, test=case.name, file=case.file, message=shorten(case.message, _MESSAGE_LIMIT)
        )
        for case in (results.cases if results else ())
        if case.outcome == "failed"
    )
    whole = Failure(module=module.id, test=None, file=None, message=shorten(output.strip(), _MESSAGE_LIMIT))
    ran = results and (results.counts.passed or results.counts.failed)
    return Finding(verdict="failed", evidence="tests" if ran else "none", failures=failures or (whole,))
