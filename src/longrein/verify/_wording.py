"""Results in words, the same on every face."""

from longrein._core.text import listing, one_line
from longrein.verify._results import Coverage, Failure, TestCounts


def describe_counts(counts: TestCounts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def describe_failure(failure: Failure) -> str:
    return (failure.test or failure.module) + (" (already failing before)" if failure.preexisting else "")


def describe_coverage(coverage: Coverage) -> list[str]:
    percent = coverage.percent
    lines = ["no changed line has data" if percent is None else f"{int(percent)}% of the changed lines ran"]
    for file in coverage.files:
        if file.no_data or file.missed:
            missed = "no data" if file.no_data else f"missed line {listing([*map(str, file.missed)], 12)}"
            lines.append(f"{one_line(file.path)}: {missed}")
    return lines
