"""Results in words, the same on every face."""

from longrein._core.text import listing, one_line
from longrein.verify._model.results import Coverage, Failure, ModuleResult, TestCounts


def describe_counts(counts: TestCounts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def describe_module(module: ModuleResult) -> str:
    if module.evidence == "exit-code":
        return f"{module.verdict} on its exit code alone"
    if module.verdict == "failed" and not (module.tests and module.tests.failed):
        return "the build or the test command failed"
    if module.tests:
        return describe_counts(module.tests)
    return "passed, but counts as no test" if module.verdict == "passed" else "no test ran"


def name_of(failure: Failure) -> str:
    toolchain, _, place = failure.module.partition(":")
    if toolchain == "custom":
        return failure.test or place
    return failure.test or f"the {toolchain} checks{f' of {place}' * (place != '.')}"


def describe_failure(failure: Failure) -> str:
    return name_of(failure) + (" (already failing before)" if failure.preexisting else "")


def describe_coverage(coverage: Coverage) -> list[str]:
    percent = coverage.percent
    lines = ["no changed line has data" if percent is None else f"{int(percent)}% of the changed lines ran"]
    for file in coverage.files:
        if file.no_data or file.missed:
            missed = "no data" if file.no_data else f"missed line {listing([*map(str, file.missed)], 12)}"
            lines.append(f"{one_line(file.path)}: {missed}")
    return lines
