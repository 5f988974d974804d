"""Options that several commands share."""

import click

folder = click.option("-C", "folder", default=".", metavar="DIR", help="Work as if started in DIR.")
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document; progress goes to stderr."
)
allow_test_changes = click.option(
    "--allow-test-changes",
    is_flag=True,
    help="Accept a change that removes or skips tests, or edits how they run.",
)
timeout = click.option(
    "--timeout",
    type=float,
    default=3600.0,
    show_default=True,
    metavar="S",
    help="Seconds for the whole command.",
)
allow_preexisting = click.option(
    "--allow-preexisting",
    is_flag=True,
    help="Exit with 0 if every failing test failed before the change too.",
)
coverage = click.option("--coverage", is_flag=True, help="Show which of the changed lines the tests ran.")
