"""The hook itself. It hands the event to its session's resident process, and prints the answer.

It always exits with 0, since agents take other codes for a block, each in its own way.
"""

import contextlib
import fcntl
import json
import os
import re
import socket
import sys
import time
from pathlib import Path

from longrein._core.disk.state import state_folder
from longrein._hooks import protocol
from longrein._hooks.consent import Consent, folder_in
from longrein._hooks.protocol import Reply

_SILENCE = 10 * protocol.PULSE
_LONGEST_STEP = 50.0  # Just short of what the agents are told to wait, for all but a stop.


def answer_event(agent: str = "agent") -> None:
    kind = None
    try:
        event = json.loads(sys.stdin.buffer.read())
        kind = protocol.KINDS.get(event["hook_event_name"])
        # Inside `longrein run`, the task verifies.
        reply = _reply(agent, kind, event) if kind and "LONGREIN_LINEAGE" not in os.environ else {}
    except Exception as error:
        because = f"Its hook failed: {str(error).rstrip('.')}. `longrein verify` checks the change."
        reply = protocol.to_the_user(protocol.nothing_verified(because)) if kind == protocol.STOP else {}
    print(json.dumps(reply))


def _reply(agent: str, kind: str, event: dict[str, object]) -> Reply:
    state, folder = state_folder(), str(event["cwd"])
    name = re.sub(r"[^\w-]", "_", f"{agent}-{event['session_id']}", flags=re.ASCII)[:90]
    is_welcome = Consent(state).project_at(folder) is not None
    if not (is_welcome or (folder_in(state) / f"{name}.sock").exists()):  # It may have left its project.
        return {}
    os.chdir(folder_in(state))  # A socket's whole path can be too long.
    event.pop("tool_response", None)
    message = json.dumps({"pid": os.getpid(), "event": event}).encode() + b"\n"
    deadline = time.monotonic() + _SILENCE
    while time.monotonic() < deadline:
        try:
            return _ask(name, kind, message)
        except (FileNotFoundError, ConnectionRefusedError):
            if not is_welcome or kind == protocol.INTERRUPT:
                return {}
            _start_resident(name, agent, str(event["session_id"]), state)
        except ConnectionError:  # It may have been leaving just then. A new one finds what it left undone.
            deadline = min(deadline, time.monotonic() + 1)
    raise ConnectionError(f"its process ended early; see {state / 'logs/hooks.log'}")


def _ask(name: str, kind: str, message: bytes) -> Reply:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SILENCE)
        connection.connect(f"{name}.sock")
        connection.sendall(message)
        if kind == protocol.START:  # It need not wait for the resident to load.
            return {}
        began = time.monotonic()
        for line in connection.makefile("rb"):
            if line.strip():
                return dict(json.loads(line))
            if kind != protocol.STOP and time.monotonic() - began > _LONGEST_STEP:
                raise TimeoutError
    raise ConnectionResetError


def _start_resident(name: str, agent: str, session_id: str, state: Path) -> None:
    """Unless another hook is doing so. The socket listens before the process loads, so no event is lost."""
    with Path(f"{name}.lock").open("w") as lock, socket.socket(socket.AF_UNIX) as listener:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(lock.fileno()), Path(lock.name).stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            time.sleep(0.01)
            return
        Path(f"{name}.sock").unlink(missing_ok=True)
        listener.bind(f"{name}.sock")
        listener.listen(64)
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            _detach(state, keep=(lock.fileno(), listener.fileno()))
            from longrein._hooks.resident import serve

            serve(listener, folder_in(state) / name, agent, session_id)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            sys.stderr.flush()
        finally:
            os._exit(0)


def _detach(state: Path, keep: tuple[int, ...]) -> None:
    """The agent waits for its hook's pipes to close, and ends the hook's process group."""
    os.setsid()
    if os.fork():
        os._exit(0)
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    with contextlib.suppress(OSError):
        (state / "logs").mkdir(exist_ok=True)
        os.dup2(os.open(state / "logs/hooks.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), 2)
    for descriptor in {*map(int, os.listdir("/dev/fd"))} - {0, 1, 2, *keep}:  # noqa: PTH208
        with contextlib.suppress(OSError):
            os.close(descriptor)
    os.chdir("/")
