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


class SentenceCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A sentence that starts with a dash is the argument, since no option has a space in its name."""
        takes_value = {
            name for p in self.params if isinstance(p, click.Option) and not p.is_flag for name in p.opts
        }
        for index, word in enumerate(args if "--" not in args else ()):
            is_sentence = (
                word.startswith("-") and len(word.split()) > 1 and word.split("=")[0] not in takes_value
            )
            if (
                is_sentence
                and not word.startswith("-C/")
                and (index == 0 or args[index - 1] not in takes_value)
            ):
                return super().parse_args(ctx, [*args[:index], *args[index + 1 :], "--", word])
        return super().parse_args(ctx, args)
