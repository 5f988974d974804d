"""A scripted model on loopback, so that real agent CLIs and SDKs run with no account.

`ScriptedModel` lists the steps that are public. longrein's own tests may add these keys:

    "delay": 1, "pause": 0.1       seconds before the answer, and between its words
    "until": event                 the answer waits for this `threading.Event`
    "cut": 5                       the stream ends after so many events
    "drop", "overloaded"           with "cut": the connection breaks there, or an error event comes
    "retry_after", "headers"       with "status": that header, and any others
    "error": {}                    with "status": the error in the body
    "raw_args": "text"             with "tool": sent in place of JSON
    "escalate": True               with "shell": ask to leave Codex's sandbox

And for all APIs but Gemini's:

    "calls": [step, step]          make several calls at once
    "refuse": "text"               refuse, with these words
    "think": "text"                reason first, with a signature or encrypted content
    "length": True                 end as if at the output limit
    "stop": "pause_turn"           end with this reason, in Anthropic's or the Responses API's words
    "cached", "cache_written"      so many of the input tokens; the second only for Anthropic
    "unescaped": True              stream characters beyond ASCII as they are
"""
