"""Answering what Codex asks: approvals and questions."""

import json
from collections.abc import Mapping

from longrein._core.tables import table, tables
from longrein.agents._access.paths import resolve
from longrein.agents._access.policy import Action
from longrein.agents._access.shell import unwrap
from longrein.agents._access.tools import new_text_in
from longrein.agents._adapters.codex.records import paths_of
from longrein.agents._session.host import NOBODY_TO_ASK, SessionHost
from longrein.agents._transport.wire import Record


async def answer(
    host: SessionHost, items: Mapping[str, Record], method: str, params: Record
) -> Record | None:
    folder = host.cwd
    reason = str(params.get("reason") or "")
    match method:
        case "item/commandExecution/requestApproval":
            return _decision(await host.allows(_command(params, host, reason)))
        case "item/fileChange/requestApproval":
            item = items.get(str(params.get("itemId")), {})
            paths = tuple(resolve(path, folder) for path in paths_of(item))
            detail = f"{reason}\n{new_text_in(*tables(item.get('changes')))}".strip("\n")
            once = bool(params.get("grantRoot"))
            edit = Action(kind="edit", tool="patch", paths=paths, detail=detail, once=once)
            return _decision(await host.allows(edit))
        case "item/permissions/requestApproval":
            wanted = table(params, "permissions")
            more = Action(kind="tool", tool="more permissions", detail=json.dumps(wanted), once=True)
            return {"permissions": wanted if await host.allows(more) else {}, "scope": "turn"}
        case "mcpServer/elicitation/request":
            if table(params, "requestedSchema", "properties") or params.get("mode") == "url":
                return {"action": "decline"}  # A form or a sign-in page, which we cannot show.
            accepted = await host.allows(_mcp_call(params, items))
            return {"action": "accept", "content": {}} if accepted else {"action": "decline"}
        case "item/tool/requestUserInput":
            answers = {}
            for asked in tables(params.get("questions")):
                choices = [str(choice.get("label")) for choice in tables(asked.get("options"))]
                reply = await host.ask(str(asked.get("question")), choices=choices)
                answers[str(asked.get("id"))] = {"answers": [reply or NOBODY_TO_ASK]}
            return {"answers": answers}
    return None


def _decision(accepted: bool) -> Record:
    return {"decision": "accept" if accepted else "decline"}


def _command(params: Record, host: SessionHost, reason: str) -> Action:
    match params:
        case {"networkApprovalContext": {"host": str(name)}}:
            return Action(kind="tool", tool="the network", target=name, detail=reason)
        case {"command": str(command)}:
            cwd = resolve(str(params.get("cwd") or "."), host.cwd)
            once = bool(params.get("additionalPermissions")) or params.get("kind", "command") != "command"
            return Action(
                kind="command",
                tool="shell",
                command=unwrap(command),
                cwd=cwd,
                detail=reason,
                once=once,
                call_id=str(params.get("itemId")),
                # Only bash reads the file that leads to the relay.
                can_be_diverted=unwrap(command) != command and command.split()[0].endswith("/bash"),
            )
    return Action(kind="tool", tool="shell", detail=reason, once=True)


def _mcp_call(params: Record, items: Mapping[str, Record]) -> Action:
    server, message = params.get("serverName"), str(params.get("message"))
    calls = [item for item in items.values() if item.get("server") == server]
    if len(calls) != 1:
        return Action(kind="tool", tool=f"mcp__{server}", detail=message, once=True)
    detail = json.dumps(calls[0].get("arguments"), ensure_ascii=False)
    return Action(kind="tool", tool=f"mcp__{server}__{calls[0].get('tool')}", detail=detail)
