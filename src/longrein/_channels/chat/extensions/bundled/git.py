"""/git. An agent may have written the repository's settings, so none of them may start a program."""

import re

from longrein._channels.chat.extensions.bundled.output import show
from longrein._version import __version__
from longrein.plugins import Call, Command, Plugin, Result

_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "safe.bareRepository=explicit"),
    "core.quotePath=false",
)
_OFF = {"filter": ("clean=", "smudge=", "process=", "required=false"), "hook": ("enabled=false",)}
# A partial clone fetches what it lacks, with whatever program its settings name.
_ENV = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
# To look inside a submodule, git would go by that one's own settings.
_NOT_IN_SUBMODULES = "--ignore-submodules=dirty"
_MOST_COMMITS = 50


def _status(call: Call) -> str | None:
    if call.args:
        return "Use /git status."
    show(call, _git(call, "status", "--porcelain", "--branch", _NOT_IN_SUBMODULES))
    return None


def _log(call: Call) -> str | None:
    if not re.fullmatch(r"([1-9][0-9]{0,8})?", call.text):
        return f"Use /git log, or /git log N for up to {_MOST_COMMITS} commits."
    count = min(int(call.text or 10), _MOST_COMMITS)
    plain = ("--no-show-signature", "--no-color", "--format=%h %s (%an, %ar)")
    show(call, _git(call, "log", f"--max-count={count}", *plain, "--"))
    return None


def _diff(call: Call) -> str | None:
    if call.text not in ("", "--full", "—full"):  # Phones make one dash of two.
        return "Use /git diff or /git diff --full."
    head = _git(call, "rev-parse", "--verify", "--quiet", "HEAD")
    if head.exit_code not in (0, 1):
        show(call, head)
        return None
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", _NOT_IN_SUBMODULES)
    base = "--cached" if head.exit_code else "HEAD"
    result = _git(call, "diff", *plain, "--patch" if call.text else "--stat", base, "--")
    show(call, result, if_empty="No tracked file has changed.")
    return None


def _branch(call: Call) -> str | None:
    if call.text.lower() not in ("", "current"):
        return "Use /git branch or /git branch current."
    if call.text:
        show(call, _git(call, "branch", "--show-current"), if_empty="HEAD is on no branch.")
    else:
        listed = _git(call, "branch", "--list", "--no-color", "--no-column", "--sort=refname")
        show(call, listed, if_empty="There is no branch yet.")
    return None


def _git(call: Call, *arguments: str) -> Result:
    drivers = call.exec("git", "config", "--null", "--name-only", "--get-regexp", r"^(filter|hook)\..*\.")
    if drivers.exit_code not in (0, 1):
        return drivers
    settings: list[str] = [*_SETTINGS]
    for key in filter(None, drivers.stdout.split("\0")):
        if not (found := re.fullmatch(r"(filter|hook)\.([\w. -]*)\.[\w-]+", key, re.ASCII)):
            refusal = f"git was not run: its setting {key!r} has a name that cannot be turned off."
            return Result(exit_code=128, stdout="", stderr=refusal, seconds=0)
        settings += (f"{found[1]}.{found[2]}.{off}" for off in _OFF[found[1]])
    options = [word for setting in dict.fromkeys(settings) for word in ("-c", setting)]
    return call.exec("git", "--no-pager", *options, *arguments, env=_ENV)


plugin = Plugin(
    name="git",
    version=__version__,
    description="Looks at the project's repository.",
    commands=[
        Command(
            name="git",
            description="status, log [N], diff [--full] or branch [current]",
            subcommands=[
                Command(name="status", description="The branch and the changed files", handler=_status),
                Command(name="log", description="The last 10 commits, or N", handler=_log),
                Command(
                    name="diff", description="What is not committed; --full for the patch", handler=_diff
                ),
                Command(name="branch", description="The branches, or the current one", handler=_branch),
            ],
        )
    ],
)
