"""Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini."""

import json
import re
import time
from collections.abc import Generator, Iterator

from longrein.testing._scripted_model.tools import Call, Json, Step

Reply = Generator[Json | str, None, Json]

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


def words(step: Step) -> Iterator[str]:
    for word in re.findall(r"\s*\S+\s*", step.get("say", "")):
        yield word
        time.sleep(step.get("pause", 0))


# Each dialect yields its stream events, then returns the whole reply for a client not streaming.


def anthropic(step: Step, call: Call | None, model: str, n: int) -> Reply:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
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
    yield {"type": "message_start", "message": message}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{n}", "name": call[0], "input": call[1]}
        yield {"type": "content_block_start", "index": 0, "content_block": {**block, "input": {}}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    else:
        block = {"type": "text", "text": step.get("say", "")}
        yield {"type": "content_block_start", "index": 0, "content_block": {**block, "text": ""}}
        for word in words(step):
            yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
    stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}
    return {**message, **stop, "content": [block]}


def responses(step: Step, call: Call | None, model: str, n: int) -> Reply:
    response = {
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
    yield {"type": "response.created", "response": response}
    item: Json
    at: Json = {"item_id": f"item_{n}", "output_index": 0}
    if call and isinstance(call[1], str):
        item = {
            "type": "custom_tool_call",
            "id": at["item_id"],
            "call_id": f"call_{n}",
            "name": call[0],
            "input": call[1],
            "status": "completed",
        }
        yield {"type": "response.output_item.added", **at, "item": {**item, "input": ""}}
    elif call:
        item = {
            "type": "function_call",
            "id": at["item_id"],
            "call_id": f"call_{n}",
            "name": call[0],
            "arguments": json.dumps(call[1]),
            "status": "completed",
        }
        yield {"type": "response.output_item.added", **at, "item": {**item, "arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]}
        yield {"type": "response.function_call_arguments.done", **at, "arguments": item["arguments"]}
    else:
        part = {"type": "output_text", "text": step.get("say", ""), "annotations": []}
        item = {
            "type": "message",
            "id": at["item_id"],
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        at["content_index"] = 0
        yield {"type": "response.output_item.added", **at, "item": {**item, "content": []}}
        yield {"type": "response.content_part.added", **at, "part": {**part, "text": ""}}
        for word in words(step):
            yield {"type": "response.output_text.delta", **at, "delta": word, "logprobs": []}
        yield {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    response = {**response, "status": "completed", "output": [item], "usage": usage}
    yield {"type": "response.completed", "response": response}
    return response


def chat_completions(step: Step, call: Call | None, model: str, n: int) -> Reply:
    head = {"id": f"chatcmpl-{n}", "created": int(time.time()), "model": model}

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {
            **head,
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }

    message: Json = {"role": "assistant", "content": None if call else step.get("say", "")}
    yield chunk({"role": "assistant"})
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"index": 0, "id": f"call_{n}", "type": "function", "function": function}]
        yield chunk({"tool_calls": message["tool_calls"]})
    for word in words(step):
        yield chunk({"content": word})
    finish = "tool_calls" if call else "stop"
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield {**chunk({}, finish), "usage": usage}
    yield "[DONE]"
    return {
        **head,
        "object": "chat.completion",
        "usage": usage,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }


def gemini(step: Step, call: Call | None, model: str, n: int) -> Reply:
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


DIALECTS = (
    ("/messages", anthropic),
    ("/responses", responses),
    ("/chat/completions", chat_completions),
    ("enerateContent", gemini),
)
