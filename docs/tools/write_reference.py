"""Write the manual's lists of flags, keys and codes from the code: `make reference`."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import click

from longrein._cli.main import longrein
from longrein._config import all_keys
from longrein._config.schema import Key
from longrein._core.codes import CODES

DOCS = Path(__file__).parents[1]
_PLACE = re.compile(r"(?s)(<!-- make reference -->\n).*?(<!-- end -->)")


def commands() -> Iterator[str]:
    """A flag is explained where it first comes."""
    explained = set[tuple[str, str]]()
    for context in _leaves(click.Context(longrein, info_name="longrein")):
        command, name = context.command, context.command_path.removeprefix("longrein ")
        arguments = " ".join(command.collect_usage_pieces(context)[1:])
        yield f"\n## `{f'{name} {arguments}'.strip()}`\n\n{_marked(command.get_short_help_str(200))}\n"
        again = []
        for option in command.params:
            if not (isinstance(option, click.Option) and (record := option.get_help_record(context))):
                continue
            if record in explained:
                again.append(f"`{option.opts[0]}`")
            else:
                explained.add(record)
                yield f"- `{record[0]}`: {_marked(_with_default(record[1]))}"
        if again:
            yield f"- As above: {', '.join(again)}."


def _leaves(context: click.Context) -> Iterator[click.Context]:
    if not isinstance(group := context.command, click.Group):
        yield context
        return
    for name in group.list_commands(context):
        if (command := group.get_command(context, name)) and not command.hidden:
            yield from _leaves(click.Context(command, info_name=name, parent=context))


def _with_default(text: str) -> str:
    text, _, aside = text.partition("  [")
    default = re.match(r"default: ([\w-]+)", aside)
    return text + (f" Default: {default[1]}." if default else " Required." * aside.startswith("required"))


def keys() -> Iterator[str]:
    seen = dict[str, list[Key]]()
    for table, group in itertools.groupby(all_keys().items(), lambda item: item[0].rpartition(".")[0]):
        entries = {name.rpartition(".")[2]: key for name, key in group}
        yield f"\n### `[{table}]`\n" if table else "\n### Before the first table\n"
        described = [key.description for key in entries.values()]
        if twin := next(
            (name for name in seen if [key.description for key in seen[name]] == described), None
        ):
            yield f"The keys of `[{twin}]`, for the folder with the path `NAME` and those inside it."
        else:
            yield from (
                f"- `{name}`{_default_of(key)}: {_marked(key.description)}" for name, key in entries.items()
            )
        seen[table] = [*entries.values()]


def _default_of(key: Key) -> str:
    match key.default:
        case None | "" | ():
            return " (required)" * key.is_required
        case tuple(values):
            return f" ({', '.join(values)})"
        case value:
            return f" ({str(value).lower() if isinstance(value, bool) else value})"


def codes() -> Iterator[str]:
    for heading, meanings in CODES.items():
        yield f"\n## {heading}\n"
        yield from (f"- `{'`, `'.join(names.split())}`: {_marked(text)}." for names, text in meanings.items())


def _marked(text: str) -> str:
    return re.sub(r"(?<![`\w-])(--[a-z][a-z-]*)", r"`\1`", text)


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    written = {}
    for name, lines in (("commands", commands), ("configuration", keys), ("codes", codes)):
        before, start, end, after = _PLACE.split((page := DOCS / f"{name}.md").read_text())
        listed = re.sub(r"\n{3,}", "\n\n", "\n".join(lines()))
        written[page] = f"{before}{start}{listed}\n\n{end}{after}"
    return written


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
