"""A patch in colours."""

from longrein._cli.terminal.console import Console, Style

_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def show_patch(console: Console, patch: bytes) -> None:
    for line in patch.decode(errors="replace").split("\n")[:-1]:
        console.line((line, _STYLES.get(line[:1], "plain")))
