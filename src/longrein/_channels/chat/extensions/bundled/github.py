"""/pr and /issue, through `gh`."""

import functools
import json
import re
from collections.abc import Callable
from typing import Any

from longrein._channels.chat.extensions.bundled.output import cut, show
from longrein._version import __version__
from longrein.plugins import Call, Command, Plugin

_ENV = {"GH_PAGER": "", "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_FORCE_TTY": ""}
_LISTED = "number,title,author,url"
_VIEWED = {
    "pr": f"{_LISTED},state,labels,body,headRefName,baseRefName,additions,deletions",
    "issue": f"{_LISTED},state,labels,body",
}


def _list(kind: str, noun: str, call: Call) -> str | None:
    if call.args:
        return f"Use /{kind} list."

    def describe(items: Any) -> str:
        return "\n\n".join(map(_heading, items)) or f"No {noun} is open."

    return _gh(call, describe, kind, "list", "--limit", "10", "--json", _LISTED)


def _view(kind: str, call: Call) -> str | None:
    if not (number := re.fullmatch(r"#?([0-9]{1,10})", call.text)):
        return f"Give its number, as in /{kind} view 12."
    return _gh(call, _details, kind, "view", number[1], "--json", _VIEWED[kind])


def _gh(call: Call, describe: Callable[[Any], str], *arguments: str) -> str | None:
    result = call.exec("gh", *arguments, env=_ENV)
    try:
        if result.exit_code == 0:
            return cut(describe(json.loads(result.stdout)))
    except (ValueError, LookupError, TypeError, AttributeError):
        pass  # It is shown as gh wrote it.
    show(call, result)
    return None


def _heading(item: Any) -> str:
    author = (item.get("author") or {}).get("login") or "ghost"
    return f"#{item['number']} {item['title']} ({author})\n{item.get('url', '')}".strip()


def _details(item: Any) -> str:
    facts = [item["state"].lower(), *(label["name"] for label in item.get("labels") or ())]
    if "headRefName" in item:
        facts += (
            f"{item['headRefName']} → {item['baseRefName']}",
            f"+{item['additions']} -{item['deletions']}",
        )
    return f"{_heading(item)}\n{' · '.join(facts)}\n\n{item.get('body') or ''}".strip()


def _command(kind: str, noun: str) -> Command:
    return Command(
        name=kind,
        description=f"GitHub {noun}s: list, or view N",
        subcommands=[
            Command(name="list", description="The latest 10", handler=functools.partial(_list, kind, noun)),
            Command(name="view", description="One, by its number", handler=functools.partial(_view, kind)),
        ],
    )


plugin = Plugin(
    name="github",
    version=__version__,
    description="Reads pull requests and issues with gh.",
    commands=[_command("pr", "pull request"), _command("issue", "issue")],
)
