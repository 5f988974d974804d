"""`longrein demo`: the real loop on a sample project."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from longrein._cli.commands import completion
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.progress import Progress
from longrein._cli.views.summary import exit_code, show_report
from longrein._config import load_config
from longrein._core.disk.state import state_folder
from longrein._git.repository import initialize
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import make_request
from longrein._tasks.tasks import Tasks
from longrein.agents._internal import find_agent
from longrein.testing import FakeAgent

_PROMPT = "Fix bill.py: splitting 100 cents three ways loses a cent."
_SOURCE = '''\
def split(cents, people):
    """Share a bill as evenly as whole cents allow."""
{body}
'''
_BUGGY = "    return [cents // people] * people"
_FIRST_TRY = "    return [round(cents / people)] * people"
_FIXED = """\
    if people < 1:
        raise ValueError("nobody to pay")
    share, extra = divmod(cents, people)
    return [share + 1] * extra + [share] * (people - extra)"""
_TESTS = """\
import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_even_shares(self):
        self.assertEqual(split(90, 3), [30, 30, 30])

    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(100, 3)), 100)

    def test_shares_differ_by_a_cent_at_most(self):
        shares = split(101, 3)
        self.assertLessEqual(max(shares) - min(shares), 1)
"""
_NEW_TEST = """
    def test_someone_has_to_pay(self):
        self.assertEqual(split(100, 1), [100])
        self.assertRaises(ValueError, split, 100, 0)
"""
_PROOF_TIMEOUT = 120  # So that a busy machine shows the same.


@click.command()
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Let a real agent do the work. This spends a few tokens.",
)
@click.option("--model", metavar="NAME", help="Which model that agent uses.")
def demo(agent: str | None, model: str | None) -> int:
    """Watch the whole loop on a sample project in a temporary folder.

    \b
    Examples:
      longrein demo
      longrein demo --agent claude
    """
    console = Console(sys.stdout)
    chosen = find_agent(agent, load_config(state_folder()).agents) if agent else _scripted_agent()
    if not agent:
        console.line(("The agent's edits are scripted; git, the tests and the proof are real.", "dim"))
    console.line(("> ", "dim"), _PROMPT)
    console.gap()
    with tempfile.TemporaryDirectory(prefix="longrein-demo-") as folder:
        project = Path(folder, "bill")
        project.mkdir()
        approve = TerminalAsker().approve if at_terminal() else None
        request = make_request(
            _PROMPT,
            inherit_env=True,
            project=project,
            agent=chosen,
            model=model,
            approve=approve,
            close_gaps=True,
            proof_timeout=_PROOF_TIMEOUT,
        )

        async def work() -> Report:
            await _create_sample(project)
            return await Tasks(Path(folder, "state")).run(request, Progress(console))

        report = run_until_interrupted(work())
    show_report(console, replace(report, continue_command=None))
    console.gap()
    console.line('Now try it in a repository of your own: longrein run "…"')
    return exit_code(report)


def _scripted_agent() -> FakeAgent:
    return FakeAgent(
        edits=[
            *({"bill.py": _SOURCE.format(body=body)} for body in (_FIRST_TRY, _FIXED)),
            {"test_bill.py": _TESTS + _NEW_TEST},
        ],
        replies=[
            "Each share is now rounded instead of cut off. All tests pass.",
            "The first people now get one cent more, and a bill for nobody is refused.",
            "A new test shows that a bill for nobody is refused.",
        ],
        name="scripted",
    )


async def _create_sample(project: Path) -> None:
    (project / "bill.py").write_text(_SOURCE.format(body=_BUGGY))
    (project / "test_bill.py").write_text(_TESTS)
    await initialize(project)
