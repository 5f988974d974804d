"""Cline's records, put into the protocol's usual terms.

Cline takes a tool's input in many shapes. Only the one that it shows to the model is understood here, since
any other might be judged as one thing and run as another.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein._core.tables import table, tables
from longrein.agents._transport.wire import Record

SUBAGENTS = ("spawn_agent", "ux_verifier")
_DEFINED_SUBAGENT = "subagent_"
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n]*?)\r?$"
_EDITOR_KEYS = {"path", "old_text", "new_text", "insert_line"}
_READ_KEYS = {"path", "start_line", "end_line"}


def standardize(record: Record, folder: Path, *, gated: bool) -> Iterator[Record]:
    match record:
        case {"result": {"agentCapabilities": dict(abilities)} as result}:
            # It says that it takes images, and drops them.
            yield {
                **record,
                "result": {**result, "agentCapabilities": {**abilities, "promptCapabilities": {}}},
            }
        case {"method": "session/request_permission", "params": {"toolCall": dict(call)} as params}:
            if gated and str(call.get("title")).startswith((*SUBAGENTS, _DEFINED_SUBAGENT)):
                # A subagent asks about nothing, so nobody may approve one. An unknown request is refused.
                yield {**record, "method": "subagents"}
            else:
                yield {**record, "params": {**params, "toolCall": _call(call, folder)}}
        case {"method": "session/update", "params": {"update": {"toolCallId": _} as update} as params}:
            if update.get("status") != "failed" or "rawOutput" in update:  # A refused call fails twice.
                call = _call(update, folder) if "title" in update else update
                yield {**record, "params": {**params, "update": {**call, **_outcome(update)}}}
        case _:
            yield record


def _call(call: Record, folder: Path) -> Record:
    tool, given = str(call.get("title")).partition(":")[0], call.get("rawInput")
    if understood := _understood(tool, given, folder):
        return {**call, **understood}
    # Without a name it needs approval each time, and the person is shown all of its input.
    return {**call, "kind": "other", "title": f"{tool} with this input", "rawInput": {"input": given}}


def _understood(tool: str, given: object, folder: Path) -> Record | None:
    arguments = table(given)
    match tool, arguments:
        # Each of several runs in a shell of its own, so no one line means the same as the list.
        case "run_commands", {"commands": [str(command)]} if len(arguments) == 1:
            return _as("bash", "execute", {"command": command})
        case "read_files", {"files": list(files)} if len(arguments) == 1:
            paths = [file.get("path") if set(table(file)) <= _READ_KEYS else None for file in tables(files)]
            return _at(paths, folder, _as("read", "read", arguments)) if len(paths) == len(files) else None
        case "search_codebase", {"queries": list(queries)} if len(arguments) == 1:
            # Cline hands each to ripgrep, which would take one with a dash for an option.
            if all(isinstance(query, str) and not query.lstrip().startswith("-") for query in queries):
                return _as("grep", "search", {"pattern": ", ".join(queries)})
        case "editor", {"path": path} if set(arguments) <= _EDITOR_KEYS:
            name = "write" if set(arguments) == {"path", "new_text"} else "edit"
            return _at([path], folder, _as(name, "edit", {k: v for k, v in arguments.items() if k != "path"}))
        case "apply_patch", {"input": str(patch)} if len(arguments) == 1:
            return _at(re.findall(_PATCHED_FILE, patch), folder, _as("patch", "edit", {"diff": patch}))
        case "fetch_web_content", {"requests": [{"url": str(url)}]} if len(arguments) == 1:
            return _as("webfetch", "fetch", {"url": url})
        case "skills", _:
            return _as("skill", "other", arguments)
        case _ if "__" in tool:  # SERVER__TOOL
            return _as(tool, "other", arguments)
    return None


def _as(name: str, kind: str, arguments: Record) -> Record:
    return {"kind": kind, "rawInput": arguments, "_meta": {"toolName": name}}


def _at(paths: Sequence[object], folder: Path, call: Record) -> Record | None:
    """JavaScript trims other characters than Python does, and to Cline `~` is a plain name."""
    plain = [path for path in paths if isinstance(path, str) and path.isprintable() and path == path.strip()]
    if not plain or len(plain) < len(paths):
        return None
    return {**call, "locations": [{"path": str(folder / path)} for path in plain]}


def _outcome(update: Record) -> Record:
    """Cline calls a call completed even if its command or its edit failed."""
    if (output := update.get("rawOutput")) is None:
        return {}
    parts = tables(output if isinstance(output, list) else [output])
    texts = (
        [output] if isinstance(output, str) else [part.get("result") or part.get("error") for part in parts]
    )
    text = "\n".join(text for text in texts if isinstance(text, str))
    failed = {"status": "failed"} if any(part.get("success") is False for part in parts) else {}
    return {"content": [{"type": "content", "content": {"type": "text", "text": text}}], **failed}
