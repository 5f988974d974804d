"""Samples of what each agent sends, and what must hold of its translation."""

import json

from longrein.agents._adapters.acp import updates
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.claude import records as claude
from longrein.agents._adapters.claude.meter import ClaudeMeter
from longrein.agents._adapters.codex import records as codex
from longrein.agents._adapters.pi import records as pi
from longrein.agents._model.options import LaunchOptions
from longrein.agents._session.host import SessionHost
from longrein.agents._session.turn import Turn

CALL = {
    "toolCallId": "1",
    "title": "write",
    "kind": "edit",
    "locations": [{"path": "a"}],
    "rawInput": {"path": "a"},
}
ITEM = {
    "type": "fileChange",
    "id": "1",
    "changes": [{"path": "a", "kind": {"move_path": "b"}}],
    "status": "completed",
}
SHELL = {"type": "commandExecution", "id": "2", "command": "ls", "exitCode": 1, "aggregatedOutput": "x"}
TOOL_USE = {"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": "a"}}
TOKENS = {"inputTokens": 1, "outputTokens": 1}
SAMPLES = {
    "claude": [
        {"type": "system", "subtype": "init", "session_id": "s", "model": "m"},
        {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": "hi"}}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "hi"}, TOOL_USE]}},
        {
            "type": "user",
            "message": {"content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"text": "x"}]}]},
        },
        {"type": "system", "subtype": "api_retry", "attempt": 1, "retry_delay_ms": 5, "error_status": 429},
        {
            "type": "result",
            "is_error": True,
            "errors": ["x"],
            "total_cost_usd": 1,
            "usage": {"input_tokens": 1},
        },
        {"type": "result", "model_usage_since_last_result": {"m": {**TOKENS, "costUSD": 1}}},
    ],
    "codex": [
        {"method": "turn/started", "turn": {"id": "t"}},
        {"method": "item/agentMessage/delta", "delta": "hi", "itemId": "0"},
        *(
            {"method": method, "item": item}
            for method in ("item/started", "item/completed")
            for item in (ITEM, SHELL)
        ),
        {
            "method": "thread/tokenUsage/updated",
            "turnId": "t",
            "tokenUsage": {"total": TOKENS, "last": TOKENS},
        },
        {"method": "error", "willRetry": True, "error": {"codexErrorInfo": {"a": {"httpStatusCode": 500}}}},
    ],
    "acp": [
        {"sessionUpdate": "agent_message_chunk", "content": {"text": "hi"}, "_meta": {"usage": TOKENS}},
        {"sessionUpdate": "agent_thought_chunk", "content": {"text": "[Retry 1/9] 429. Retrying in 1s"}},
        {"sessionUpdate": "tool_call", **CALL, "status": "in_progress"},
        {
            "sessionUpdate": "tool_call",
            **CALL,
            "kind": "execute",
            "rawInput": {"command": "ls", "workdir": "a"},
        },
        {
            "sessionUpdate": "tool_call_update",
            **CALL,
            "status": "completed",
            "content": [{"content": {"text": "x"}}],
        },
    ],
    "pi": [
        {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": "hi"}},
        {
            "type": "tool_execution_start",
            "toolCallId": "1",
            "toolName": "write",
            "args": {"path": "file://a"},
        },
        {"type": "tool_execution_end", "toolCallId": "1", "result": {"content": [{"text": "x"}]}},
        {"type": "auto_retry_start", "attempt": 1, "delayMs": 1, "errorMessage": "429"},
        {
            "type": "message_end",
            "message": {"role": "assistant", "stopReason": "error", "usage": {"input": 1}},
        },
    ],
}


def reader(name, host):
    if name == "claude":
        parts = claude.ClaudeTranslator(host), ClaudeMeter(host, resumed=False)
        return lambda record: [
            (p.finish if record.get("type") == "result" else p.read)(record) for p in parts
        ]
    if name == "codex":
        translator = codex.CodexTranslator(host)
        return lambda record: translator.read(str(record.get("method")), record)
    if name == "acp":
        return updates.AcpTranslator(host, AcpLaunch(argv=[], env={}, login_remedy="")).read
    return pi.PiTranslator(host).read


def translate(name, records, project):
    """It neither raises nor emits an event that breaks its own types."""
    host = SessionHost(name, LaunchOptions(project=project))
    host.turn, read = Turn(), reader(name, host)
    for record in records:
        read(record)

    events = [host.events.get_nowait() for _ in range(host.events.qsize())]
    events += host.turn.closing_events("completed", None)
    json.dumps([event.to_dict() for event in events])
    started, ended = ([e.id for e in events if e.type == kind] for kind in ("tool.started", "tool.completed"))
    assert sorted(started) == sorted(ended)
    texts = [
        getattr(event, field, "")
        for event in events
        for field in ("text", "summary", "output", "path", "name")
    ]
    assert all(isinstance(text, str) for text in texts)
