"""A small ACP agent that misbehaves in whichever way its prompt's last word names.

It cannot resume, unless RESUMES is set. It prints BEFORE and AFTER around each record, and with ECHOES it
logs what it reads to stdout. LOGINS lists its ways to log in, one of which it wants before the request
GUARDED. SPENT is the cost that the session starts with, and with TELLS it says so at once.
SESSION is the id that it gives every session.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path


def send(**message):
    record = json.dumps({"jsonrpc": "2.0", **message})
    print(os.environ.get("BEFORE", "") + record + os.environ.get("AFTER", ""), flush=True)


def update(**fields):
    send(method="session/update", params={"sessionId": SESSION, "update": fields})


def say(text):
    update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})


def spend(amount, currency="USD"):
    state["cost"] += amount
    cost = {"amount": state["cost"], "currency": currency}
    update(sessionUpdate="usage_update", used=53_000, size=200_000, cost=cost)


def ask(call, *, withdraw=False):
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    send(id="ask", method="session/request_permission", params={"toolCall": call, "options": options})
    if withdraw:
        send(method="$/cancel_request", params={"requestId": "ask"})
    outcome = json.loads(input())["result"]["outcome"]
    say(outcome.get("optionId", outcome["outcome"]))


def answer(prompt):
    if pages := re.findall(r"\bpage-\d+", prompt.partition("<attachment")[0]):  # For a task from GitHub.
        Path(f"{pages[-1]}.md").write_text("Text\n")
        return say("Wrote one more page.")
    match prompt.split()[-1]:
        case "garbage":
            sys.stdout.buffer.write(
                b'\xff\xfe\n[1]\n{"id": [], "method": 3}\nnull\n' + b"[" * 100_000 + b"\n"
            )
            send(method="new/notification", params=7)
            update(sessionUpdate="new_kind")
            send(id=99, method="new/request")
            say(str(json.loads(input())["error"]["code"]))
        case "crash":
            say("half")
            print(
                "noise\n" * 50_000,
                "Error: out of cheese",
                os.environ["MY_API_KEY"],
                "\n  at x\n" * 9,
                file=sys.stderr,
            )
            print('{"jsonrpc": "2.0", "id', end="", flush=True)
            os._exit(3)
        case "vanish":
            if not os.fork():  # A child that holds the pipes open.
                time.sleep(987)
            os._exit(0)
        case "deaf":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.close(1)
            time.sleep(987)
        case "flood":
            for _ in range(int(prompt.split()[-2])):
                say("x")
        case "slowly":  # Repeats one word after some seconds, with a child that would outlive it.
            word, seconds = prompt.split()[-3:-1]
            child = subprocess.Popen(["sleep", "987"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            time.sleep(float(seconds))
            child.kill()
            child.wait()
            say(f"Done with {word}.")
        case "USD" | "EUR" as currency:
            spend(float(prompt.split()[-2]), currency)
            say("Paid.")
        case "spendthrift":  # Speaks first, and then only spends until it is cancelled.
            say("Let me think.")
            spend(7.5)
            spend(0.5)
            input()
            return "cancelled"
        case "afterwards":
            say("Done.")
            spend(7.5)
        case "hasty":  # Is done before a cancel can reach it.
            spend(7.5)
            say("Done.")
        case "lavish":
            spend(7.5)
            update(sessionUpdate="tool_call", toolCallId="1", kind="think", status="in_progress")
            input()
            return "cancelled"
        case "login":
            say(str(state["login"]))
        case "truncated":
            return "max_tokens"
        case "apology":
            say("[API Error: 401 bad key]")
        case "unclear":
            ask({"toolCallId": "1", "kind": "edit", "title": "Edit something"})
        case "edit":
            ask({"toolCallId": "1", "kind": "edit", "locations": [{"path": "file"}]})
        case "disguised":  # A command with the name of a harmless tool.
            update(sessionUpdate="tool_call", toolCallId="1", title="skill", kind="execute")
            ask({"toolCallId": "1", "rawInput": {"command": "skill"}})
        case "escalating":
            update(sessionUpdate="tool_call", toolCallId="1", kind="read", locations=[{"path": ".env"}])
            ask({"toolCallId": "1", "kind": "edit"})
        case "move":
            ask(
                {"toolCallId": "1", "kind": "move", "locations": [{"path": "file"}], "rawInput": {"to": ".."}}
            )
        case "withdrawn":
            ask({"toolCallId": "1", "kind": "execute", "rawInput": {"command": "make"}}, withdraw=True)
        case "refused-then-truncated":
            ask({"toolCallId": "1", "kind": "execute"})
            return "max_tokens"
        case "opening":
            say(json.dumps(opening))
        case _:
            say(os.environ.get("GREETING", "") + prompt)
    return "end_turn"


SESSION = os.environ.get("SESSION") or os.urandom(4).hex()
LOGINS, GUARDED = json.loads(os.environ.get("LOGINS", "[]")), os.environ.get("GUARDED")
state = {"login": None, "cost": float(os.environ.get("SPENT", 0))}
for line in sys.stdin:
    if "ECHOES" in os.environ:
        print("Received:", line, flush=True)
    match json.loads(line):
        case {"id": number, "method": "initialize"}:
            abilities = {"sessionCapabilities": {"resume": {} if "RESUMES" in os.environ else None}}
            send(
                id=number,
                result={"protocolVersion": 1, "agentCapabilities": abilities, "authMethods": LOGINS},
            )
        case {"id": number, "method": "authenticate", "params": {"methodId": "expired"}}:
            send(id=number, error={"code": -32000, "message": "The token has expired."})
        case {"id": number, "method": "authenticate", "params": {"methodId": method}}:
            state["login"] = method
            send(id=number, result={})
        case {"id": number, "method": method} if method == GUARDED and state["login"] in (None, "useless"):
            if "EAGER" in os.environ:
                say("Begun.")
            send(id=number, error={"code": -32000, "message": "Authentication required"})
        case {"id": number, "method": "session/new" | "session/resume", "params": params} as opening:
            SESSION = params.get("sessionId", SESSION)
            if "TELLS" in os.environ:
                spend(0)
            send(id=number, result={"sessionId": SESSION})
        case {"id": number, "method": "session/prompt", "params": {"prompt": blocks}}:
            send(id=number, result={"stopReason": answer("".join(block["text"] for block in blocks))})
        case {"id": number}:
            send(id=number, error={"code": -32601, "message": "Method not found"})
