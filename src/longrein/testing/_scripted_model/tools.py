"""Turning a step into a call of whichever tool the client offers for it."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]
Step = Mapping[str, Any]
Tools = Mapping[str, list[str]]
Call = tuple[str, Any]
"""A tool's name, and its arguments or free-form input."""


class RawArguments(str):
    """Sent as they are, though they may not be JSON."""


def offered_tools(body: Json) -> Tools:
    """Map each offered tool's name to its parameter names."""
    found = {}
    entries = list(body.get("tools") or [])
    for item in body.get("input") or []:  # Codex declares its tools inside the input
        if isinstance(item, dict) and item.get("type") == "additional_tools":
            entries += [tool for group in item["tools"] for tool in group.get("tools", [group])]
    for entry in entries:
        for tool in entry.get("functionDeclarations") or [entry.get("function", entry)]:
            keys = ("input_schema", "parameters", "parametersJsonSchema")
            schema: Json = next((tool[key] for key in keys if tool.get(key)), {})
            if "name" in tool:
                found[tool["name"]] = list(schema.get("properties", {}))
    return found


def shell_call(command: str, tools: Tools) -> Call:
    if "run_commands" in tools:
        return "run_commands", {"commands": [command]}
    names = ("Bash", "bash", "run_shell_command", "exec_command", "shell_command", "shell")
    name = next((name for name in names if name in tools), "Bash")
    if name == "shell":
        return name, {"command": ["bash", "-lc", command]}
    args = {"cmd" if name == "exec_command" else "command": command}
    if "description" in tools.get(name, []):
        args["description"] = "scripted"
    return name, args


def write_call(path: str, text: str, tools: Tools) -> Call:
    if tools.get("apply_patch") == []:  # Codex's free-form patch: always ends the file in a newline
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
    if "exec_command" in tools or "shell_command" in tools:
        return shell_call(f"printf %s {shlex.quote(text)} > {shlex.quote(path)}", tools)
    for name, key in (("create", "file_text"), ("editor", "new_text")):
        if key in tools.get(name, []):
            return name, {"path": path, key: text}
    name = next((name for name in ("Write", "write_file", "write") if name in tools), "Write")
    key = next((key for key in ("filePath", "path") if key in tools.get(name, [])), "file_path")
    return name, {key: path, "content": text}


def tool_calls(step: Step, tools: Tools) -> list[Call]:
    return [call for part in step.get("calls", [step]) if (call := tool_call(part, tools))]


def tool_call(step: Step, tools: Tools) -> Call | None:
    if tools.get("exec") == [] and step.get("tool") not in tools:  # Codex calls tools from a script
        call = tool_call(step, {"exec_command": ["cmd"], "apply_patch": []})
        return call and ("exec", f"text(await tools.{call[0]}({json.dumps(call[1])}))")
    if "tool" in step:
        return step["tool"], RawArguments(step["raw_args"]) if "raw_args" in step else step.get("args", {})
    if "shell" in step:
        name, args = shell_call(step["shell"], tools)
        if step.get("escalate") and name == "exec_command":
            args |= {"sandbox_permissions": "require_escalated", "justification": "scripted"}
        return name, args
    if "write" in step:
        return write_call(step["write"], step.get("text", ""), tools)
    return None
