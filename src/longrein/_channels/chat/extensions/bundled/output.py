"""Showing what a program said."""

from longrein.plugins import Call, Result

_SHOWN = 12_000


def show(call: Call, result: Result, *, if_empty: str = "No output.") -> None:
    output = result.stdout.rstrip()
    if result.timed_out:
        call.reply(f"⚠️ It timed out after {result.seconds:.0f} s.")
    elif result.exit_code != 0:
        call.reply(f"⚠️ Exit code {result.exit_code}. {(result.stderr.strip() or output)[:1000]}")
    elif output:
        call.reply(cut(output), code=True)
    else:
        call.reply(if_empty)


def cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}\n[... the rest is left out ...]"
