"""The commands that were found in a project's CI."""

from longrein._cli.terminal.console import Console
from longrein._core.text import one_line
from longrein.verify._internal import Overview


def show_project(console: Console, project: Overview) -> None:
    for heading, commands in (("Test commands", project.tests), ("Gates", project.gates)):
        if commands:
            console.gap()
            console.line((heading, "bold"))
        for found in commands:
            where = f" in {found.folder}" * (found.folder != ".")
            console.paragraph("  ", one_line(found.command + where), (f"  ({one_line(found.source)})", "dim"))
        if commands and commands is project.tests:
            console.paragraph(
                "  ", ("longrein starts the runner itself, with the options that choose tests.", "dim")
            )
    for problem in project.problems:
        console.gap()
        console.paragraph(("  ✗ ", "red"), one_line(problem, 500))
