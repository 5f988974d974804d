"""What one check shows. An exit code of 0 is never enough for a runner that we know."""

import signal
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein.verify._model.contract import Check, Module
from longrein.verify._model.readings import Results
from longrein.verify._model.results import Evidence, Failure, Verdict
from longrein.verify._run.causes import cause_of, shortened

_KILLED_FROM_OUTSIDE = (
    128 + signal.SIGKILL,
    -signal.SIGKILL,
    -signal.SIGTERM,
    -signal.SIGINT,
    -signal.SIGHUP,
)


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: Verdict
    evidence: Evidence = "none"
    reason: Reason | None = None
    failures: tuple[Failure, ...] = ()
    doubted: bool = False
    """Tests exist, but their run cannot be relied on."""
    incomplete: Reason | None = None
    """Of a failed run: why it may have missed other failures."""

    @property
    def blocked(self) -> bool:
        """By the failure of another module."""
        return self.verdict == "unverified" and self.reason is None

    @property
    def merely_untested(self) -> bool:
        """Which is no harm if a dependent's tests ran."""
        return self.reason is not None and self.reason.code == "no-tests" and not self.doubted

    @property
    def infrastructure(self) -> bool:
        return self.reason is not None and self.reason.code != "no-tests"

    def without(self, void: Collection[Failure], reason: Reason) -> "Judgement":
        """These failures say nothing about the change, and so those tests are unproven."""
        if rest := tuple(failure for failure in self.failures if failure not in void):
            return replace(self, failures=rest, incomplete=self.incomplete or reason)
        return Judgement(verdict="unverified", reason=reason, doubted=True)


def judge(
    check: Check,
    modules: Sequence[Module],
    *,
    exit_code: int | None,
    output: str,
    results: Results | None,
    disk_full: bool,
) -> dict[str, tuple[Judgement, Results | None]]:
    """For each module of the check, its judgement and its share of the results."""
    shares: dict[str, Results | None] = {module.id: results for module in modules}
    if results and any(case.module for case in results.cases):
        cases = defaultdict(list)
        for case in results.cases:
            cases[case.module or modules[0].id].append(case)
        # A module that was only to be built counts if it failed, and is otherwise of no interest.
        strays = [
            case
            for key, group in cases.items()
            if key not in shares
            for case in group
            if case.outcome == "failed"
        ]
        cases[modules[0].id] += strays
        shares = {module.id: Results.of(cases[module.id], results.doubt) for module in modules}
    reported_failure = exit_code is not None and exit_code > 0 and exit_code not in _KILLED_FROM_OUTSIDE
    explained = reported_failure and bool(results and results.counts.failed)
    judged, told = {}, False
    for module in modules:
        share = shares[module.id]
        judgement = _judge_one(
            check,
            module,
            exit_code=0 if explained else exit_code,
            output=output,
            results=share,
            disk_full=disk_full,
        )
        if judgement.merely_untested and exit_code and not explained and len(modules) > 1:
            judgement = replace(judgement, doubted=True)  # An excuse for one module is none for the others.
        if judgement.verdict == "failed" and share is results and told:
            judgement = Judgement(verdict="unverified")  # One failure of the whole command is told once.
        elif explained and judgement.merely_untested:  # Another's failure may have kept them from running.
            judgement = Judgement(verdict="unverified")
        told |= judgement.verdict == "failed"
        judged[module.id] = judgement, share
    return judged


def worse(first: Judgement | None, second: Judgement) -> Judgement:
    """Two judgements as one. Having no tests in one command is outweighed by passing them in another."""
    if first is None:
        return second
    if first.verdict == second.verdict == "failed":
        failures = (*first.failures, *second.failures)
        return replace(second, failures=failures, incomplete=first.incomplete or second.incomplete)
    return max(first, second, key=_weight)


def _weight(judgement: Judgement) -> int:
    if judgement.verdict == "failed":
        return 5
    if judgement.verdict == "passed":
        return {"none": 0, "exit-code": 2, "tests": 3}[judgement.evidence]
    return 1 if judgement.merely_untested else 4


def _judge_one(
    check: Check,
    module: Module,
    *,
    exit_code: int | None,
    output: str,
    results: Results | None,
    disk_full: bool,
) -> Judgement:
    if disk_full and (exit_code != 0 or (results and results.counts.failed)):
        return unverified("disk", f"The disk filled up during {check.label}. Free some space.")
    interruption = _interruption(check, exit_code)
    if results and results.counts.failed:
        return replace(
            _failed(module, results, output),
            incomplete=interruption or results.doubt or _hiding(module, results),
        )
    if interruption:
        return Judgement(verdict="unverified", reason=interruption)
    if exit_code:
        if check.kind == "install":
            return unverified("install", f"{check.label} failed: {cause_of(output)}")
        if excuse := check.excuse(exit_code, output):
            has_tests = bool(results and (results.counts.passed or results.doubt))
            return Judgement(verdict="unverified", reason=excuse, doubted=has_tests)
        return _failed(module, results, output or f"{check.label} exited with code {exit_code}.")
    if check.kind != "test":
        return Judgement(verdict="passed")
    if results is None:
        if check.known_runner:
            return replace(
                unverified("no-tests", f"{check.label} exited with 0 but reported no test."), doubted=True
            )
        return Judgement(verdict="passed", evidence="exit-code")
    if results.doubt:
        return Judgement(verdict="unverified", reason=results.doubt, doubted=True)
    if not results.counts.passed:
        how = "skipped every test" if results.counts.skipped else "found no test"
        where = "" if check.label_names_module else f" in {module.name}"
        return unverified("no-tests", f"{check.label} {how}{where}.")
    return Judgement(verdict="passed", evidence="tests")


def _hiding(module: Module, results: Results) -> Reason | None:
    """Some failures take the place of tests. A file that does not load goes by its own name."""
    failed = [case for case in results.cases if case.outcome == "failed" and case.name]
    if fatal := [str(case.name) for case in failed if case.fatal or case.name == case.file]:
        message = f"The failure of {listing(fatal)} keeps other tests from running."
    elif module.goes_on_after_tests:
        message = f"A failing test may keep the rest of the test script of {module.name} from running."
    else:
        return None
    return Reason(code="no-tests", message=message)


def _interruption(check: Check, exit_code: int | None) -> Reason | None:
    if exit_code is None:
        message = f"{check.label} ran out of time. Raise --timeout or --check-timeout."
        return Reason(code="timeout", message=message)
    if exit_code in _KILLED_FROM_OUTSIDE:
        return Reason(code="killed", message=f"{check.label} was killed from outside. Was memory short?")
    return None


def unverified(code: str, message: str) -> Judgement:
    return Judgement(verdict="unverified", reason=Reason(code=code, message=message))


def _failed(module: Module, results: Results | None, output: str) -> Judgement:
    failures = tuple(
        Failure(
            module=case.module or module.id,
            test=case.name,
            file=case.file,
            message=shortened(case.message),
        )
        for case in (results.cases if results else ())
        if case.outcome == "failed"
    )
    whole = Failure(module=module.id, test=None, file=None, message=shortened(output.strip()))
    ran = results and (results.counts.passed or results.counts.failed)
    return Judgement(verdict="failed", evidence="tests" if ran else "none", failures=failures or (whole,))
