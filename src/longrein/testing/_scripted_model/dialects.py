"""Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini."""

import json
import re
import time
from collections.abc import Generator, Iterable, Iterator, Sequence

from longrein.testing._scripted_model.tools import Call, Json, RawArguments, Step

Reply = Generator[Json | str, None, Json]

INPUT_TOKENS, OUTPUT_TOKENS, REASONING_TOKENS = 100, 10, 4


def words(step: Step) -> Iterator[str]:
    for word in re.findall(r"\s*\S+\s*", _text(step)):
        yield word
        if pause := step.get("pause"):
            time.sleep(pause)


def _text(step: Step) -> str:
    return str(step.get("refuse", step.get("say", "")))


def _speaks(step: Step, calls: Sequence[Call]) -> bool:
    return not calls or ("calls" in step and bool(_text(step)))


def _arguments(call: Call) -> str:
    return call[1] if isinstance(call[1], RawArguments) else json.dumps(call[1])


def _numbered(calls: Sequence[Call], n: int) -> Iterator[tuple[str, Call]]:
    return ((f"{n}_{index}" if index else str(n), call) for index, call in enumerate(calls))


# Each dialect yields its stream events, then returns the whole reply for a client not streaming.


def anthropic(step: Step, calls: Sequence[Call], model: str, n: int) -> Reply:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    if cached := step.get("cached"):
        usage |= {"input_tokens": INPUT_TOKENS - cached, "cache_read_input_tokens": cached}
    if written := step.get("cache_written"):
        usage |= {"input_tokens": usage["input_tokens"] - written, "cache_creation_input_tokens": written}
    message: Json = {
        "id": f"msg_{n}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": usage,
    }
    blocks: list[Json] = []

    def block(whole: Json, empty: Json, deltas: Iterable[Json]) -> Iterator[Json]:
        yield {"type": "content_block_start", "index": len(blocks), "content_block": whole | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": len(blocks), "delta": delta}
        yield {"type": "content_block_stop", "index": len(blocks)}
        blocks.append(whole)

    yield {"type": "message_start", "message": message}
    if "think" in step:
        thought = {"thinking": step["think"], "signature": f"sealed_{n}"}
        deltas = [{"type": f"{key}_delta", key: value} for key, value in thought.items()]
        yield from block({"type": "thinking", **thought}, dict.fromkeys(thought, ""), deltas)
    if _speaks(step, calls):
        said = ({"type": "text_delta", "text": word} for word in words(step))
        yield from block({"type": "text", "text": _text(step)}, {"text": ""}, said)
    for number, call in _numbered(calls, n):
        given = {} if isinstance(call[1], RawArguments) else call[1]
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": given}
        yield from block(use, {"input": {}}, [{"type": "input_json_delta", "partial_json": _arguments(call)}])
    reason = "refusal" if "refuse" in step else "tool_use" if calls else "end_turn"
    stop = {
        "stop_reason": "max_tokens" if step.get("length") else step.get("stop", reason),
        "stop_sequence": None,
    }
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}
    return {**message, **stop, "content": blocks}


def responses(step: Step, calls: Sequence[Call], model: str, n: int) -> Reply:
    response: Json = {
        "id": f"resp_{n}",
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "in_progress",
        "output": [],
        "tools": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
    }
    items: list[Json] = []

    def item(whole: Json, empty: Json, events: Iterable[Json]) -> Iterator[Json]:
        at = {"item_id": whole["id"], "output_index": len(items)}
        yield {"type": "response.output_item.added", **at, "item": whole | empty}
        yield from (event | at for event in events)
        yield {"type": "response.output_item.done", "output_index": len(items), "item": whole}
        items.append(whole)

    yield {"type": "response.created", "response": response}
    if "think" in step:
        summary = {"type": "summary_text", "text": step["think"]}
        thought = {
            "type": "reasoning",
            "id": f"rs_{n}",
            "summary": [summary],
            "encrypted_content": f"sealed_{n}",
        }
        added = {
            "type": "response.reasoning_summary_part.added",
            "summary_index": 0,
            "part": summary | {"text": ""},
        }
        delta = {"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": step["think"]}
        yield from item(thought, {"summary": [], "encrypted_content": None}, [added, delta])
    if _speaks(step, calls):
        part: Json = {"type": "output_text", "text": _text(step), "annotations": []}
        part = {"type": "refusal", "refusal": _text(step)} if "refuse" in step else part
        said = {
            "type": "message",
            "id": f"msg_{n}" if calls else f"item_{n}",
            "role": "assistant",
            "status": "completed",
        }
        yield from item(said | {"content": [part]}, {"content": []}, _content_events(step, part))
    for number, call in _numbered(calls, n):
        head = {"id": f"item_{number}", "call_id": f"call_{number}", "name": call[0], "status": "completed"}
        if type(call[1]) is str:
            yield from item({"type": "custom_tool_call", **head, "input": call[1]}, {"input": ""}, [])
            continue
        text, kind = _arguments(call), "response.function_call_arguments"
        events = [{"type": f"{kind}.delta", "delta": text}, {"type": f"{kind}.done", "arguments": text}]
        yield from item({"type": "function_call", **head, "arguments": text}, {"arguments": ""}, events)
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": step.get("cached", 0)},
        "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS if "think" in step else 0},
    }
    response = {**response, "status": "completed", "output": items, "usage": usage}
    if reason := "max_output_tokens" if step.get("length") else step.get("stop"):
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    yield {"type": f"response.{response['status']}", "response": response}
    return response


def _content_events(step: Step, part: Json) -> Iterator[Json]:
    key, kind = "refusal" if "refuse" in step else "text", f"response.{part['type']}"
    yield {"type": "response.content_part.added", "content_index": 0, "part": {**part, key: ""}}
    for word in words(step):
        yield {"type": f"{kind}.delta", "content_index": 0, "delta": word, "logprobs": []}
    yield {"type": f"{kind}.done", "content_index": 0, key: part[key], "logprobs": []}


def chat_completions(step: Step, calls: Sequence[Call], model: str, n: int) -> Reply:
    head = {"id": f"chatcmpl-{n}", "created": int(time.time()), "model": model}

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {
            **head,
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }

    key = "refusal" if "refuse" in step else "content"
    message: Json = {"role": "assistant", "content": None, key: _text(step) if _speaks(step, calls) else None}
    yield chunk({"role": "assistant"})
    if "think" in step:
        message["reasoning_content"] = step["think"]
        yield chunk({"reasoning_content": step["think"]})
    for index, (number, call) in enumerate(_numbered(calls, n)):
        function = {"name": call[0], "arguments": _arguments(call)}
        entry = {"index": index, "id": f"call_{number}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(entry)
        yield chunk({"tool_calls": [entry]})
    for pieces in step.get("call_chunks", ()):
        yield chunk({"tool_calls": pieces})
    for word in words(step):
        yield chunk({key: word})
    finish = "length" if step.get("length") else step.get("stop", "tool_calls" if calls else "stop")
    usage: Json = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    if "cached" in step:
        usage["prompt_tokens_details"] = {"cached_tokens": step["cached"]}
    if "think" in step:
        usage["completion_tokens_details"] = {"reasoning_tokens": REASONING_TOKENS}
    yield {**chunk({}, finish), "usage": usage}
    yield "[DONE]"
    return {
        **head,
        "object": "chat.completion",
        "usage": usage,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }


def gemini(step: Step, calls: Sequence[Call], model: str, n: int) -> Reply:
    call = calls[0] if calls else None

    def candidate(part: Json, **more: str) -> Json:
        return {
            "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, **more}],
            "modelVersion": model,
            "responseId": f"resp-{n}",
        }

    usage = {
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        }
    }
    for word in words(step):
        yield candidate({"text": word})
    part: Json = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ""}
    yield {**candidate(part, finishReason="STOP"), **usage}
    whole = part if call else {"text": step.get("say", "")}
    return {**candidate(whole, finishReason="STOP"), **usage}


def overload_event(path: str) -> Json:
    """How each API tells of an overload once its stream has begun."""
    if path.endswith("/messages"):
        return {"type": "error", "error": {"type": "overloaded_error", "message": "scripted failure"}}
    error = {"type": "server_error", "code": "server_error", "message": "scripted failure"}
    if path.endswith("/responses"):
        failed = {"id": "resp_failed", "object": "response", "status": "failed", "output": [], "error": error}
        return {"type": "response.failed", "response": failed}
    return {"error": error}


DIALECTS = (
    ("/messages", anthropic),
    ("/responses", responses),
    ("/chat/completions", chat_completions),
    ("enerateContent", gemini),
)
