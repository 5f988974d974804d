"""What the agents send to a hook, and what they take for an answer. All six speak nearly the same."""

START, PROMPT, CALL, RESULT, STOP, INTERRUPT = "start", "prompt", "call", "result", "stop", "interrupt"
KINDS = {
    "SessionStart": START,
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent"), PROMPT),
    **dict.fromkeys(("PreToolUse", "BeforeTool"), CALL),
    **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "AfterTool"), RESULT),
    **dict.fromkeys(("Stop", "AfterAgent"), STOP),
    **dict.fromkeys(("Interrupt", "StopFailure"), INTERRUPT),
}
PULSE = 2.0
"""Seconds between the signs of life that a waiting hook gets."""

Reply = dict[str, object]


def to_the_user(*lines: str) -> Reply:
    return {"systemMessage": "\n".join(f"longrein: {line}" for line in lines)} if lines else {}


def to_the_model(event_name: str, context: str) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": context}}


def go_on(reason: str) -> Reply:
    return {"decision": "block", "reason": reason}


def nothing_verified(because: str) -> str:
    return f"? nothing was verified. {because}"
