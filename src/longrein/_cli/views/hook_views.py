"""What `hook` and `doctor` say of the hooks."""

import shlex
from collections.abc import Sequence

from longrein._cli.terminal.console import Console, Span
from longrein._setup.hooks.installer import HooksChanged
from longrein._setup.hooks.status import HookStatus


def show_hooks(console: Console, statuses: Sequence[HookStatus]) -> None:
    for status in statuses:
        sign: Span = ("✓", "green") if status.fires else ("✗", "red") if status.installed else ("-", "dim")
        fires: Span = (f"fires here, from {status.file or 'the plugin'}", "dim")
        console.paragraph(["  ", sign, f" {status.agent:<9}"], status.problem or fires)


def show_installation(console: Console, done: HooksChanged, launcher: Sequence[str]) -> None:
    for file in done.files:
        target, lead = file.target, f"{file.target.name:<9}"
        if file.text == file.before:
            has = (
                "has the plugin"
                if target.has_plugin
                else "has the hooks already"
                if file.has_ours
                else "had none"
            )
            console.paragraph(lead, (has, "dim"))
        elif not file.has_ours:
            console.paragraph(
                lead, f"{'Deleted' if file.text is None else 'Removed its hooks from'} {target.file}"
            )
        else:
            what = f"hooks for {', '.join(target.events)} in " if target.events else ""
            console.paragraph(lead, f"Wrote {what}{target.file}")
            console.line(" " * len(lead), (shlex.join(target.command(launcher)), "dim"))
    console.gap()
    show_projects(console, done.consent.projects, everywhere=done.consent.everywhere)


def show_projects(console: Console, projects: Sequence[str], *, everywhere: bool) -> None:
    places = [*projects, *["every project that is trusted, or whose checks can be confined"] * everywhere]
    console.line("The hooks act in:" if places else "The hooks act in no project.")
    for place in places:
        console.line(f"  {place}")
