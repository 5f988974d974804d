"""Running a package's test script so that its runner writes a report."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from longrein._core.values import Reason
from longrein.verify._contract import Check, Results, Workspace
from longrein.verify._javascript import results, scripts
from longrein.verify._reports import new_report

_NODE_REPORTER = Path(__file__).with_name("node_reporter.mjs")
_NOT_FOUND = 127

Reader = Callable[[Path, Workspace], Results | None]


def test_check(package_scripts: Mapping[str, str], env: Mapping[str, str], workspace: Workspace) -> Check:
    everything = list(scripts.expanded(package_scripts, "test"))
    running = [(runner, words) for words in everything if (runner := scripts.runner_of(words))]
    report = new_report(workspace, "report.json")
    reader: Reader | None = None
    flags: list[str] = []
    if running and all(runner == "node" for runner, _ in running):
        if options := _node_options([words for _, words in running]):
            inherited = workspace.env.get("NODE_OPTIONS", "")
            env = {
                **env,
                "NODE_OPTIONS": f"{inherited} {options}".strip(),
                "LONGREIN_NODE_REPORT": str(report),
            }
            reader = results.read_node
    # Appended flags reach only the script's last command.
    elif len(running) == 1 and running[0][1] == scripts.commands(package_scripts["test"])[-1]:
        flags, reader = _report_flags(*running[0], report)
    return Check(
        kind="test",
        label="npm test",
        argv=["npm", "test", *(["--", *flags] if flags else [])],
        env=env,
        read=lambda output: (reader and reader(report, workspace)) or results.read_summary(output),
        known_runner=bool(running),
        excuse=excuse,
    )


def excuse(exit_code: int, output: str) -> Reason | None:
    if exit_code == _NOT_FOUND and (missing := re.search(r"(\S+): (?:command )?not found", output)):
        return Reason(code="missing-tool", message=f"A script needs {missing[1]}, which is not installed.")
    if re.search(r"^(?:Error: )?No test(?:s| files) found", output, re.MULTILINE):
        return Reason(code="no-tests", message="npm test found no test.")
    return None


def _node_options(commands: Sequence[Sequence[str]]) -> str | None:
    """Node wants as many destinations as reporters, so leave a script's own reporters alone."""
    if any("--test-reporter" in word for words in commands for word in words):
        return None
    reporters = {"spec": "stdout", _NODE_REPORTER.as_uri(): "stderr"}
    return " ".join(
        f"--test-reporter={name} --test-reporter-destination={to}" for name, to in reporters.items()
    )


def _report_flags(
    runner: scripts.Runner, words: Sequence[str], report: Path
) -> tuple[list[str], Reader | None]:
    if runner == "jest":
        return ["--json", f"--outputFile={report}"], results.read_jest
    if runner == "vitest":
        return ["--reporter=default", "--reporter=json", f"--outputFile.json={report}"], results.read_jest
    if any(word.startswith(("-R", "--reporter")) for word in words):
        return [], None
    return ["--reporter=json", f"--reporter-option=output={report}"], results.read_mocha
