"""Stands in for the agent's shell, and asks longrein to run the script. It uses nothing of longrein's.

    relay_client.py FOLDER SCRIPT         exits with NOT_OURS if the agent's own shell should go on
    relay_client.py FOLDER SCRIPT SHELL...    runs that shell then

It speaks through named pipes, since Codex's sandbox lets nothing connect to a socket.
"""

import json
import os
import select
import sys
import time

NOT_OURS = 199
_FAILED = 126
_PATIENCE = 30.0


def ask(folder: str, script: str) -> int | None:
    token = os.urandom(8).hex()
    try:
        os.write(os.open(f"{folder}/calls", os.O_WRONLY | os.O_NONBLOCK), f"{token}\n".encode())
    except PermissionError:  # Only the agent's own sandbox refuses this, and that then holds the script.
        return None
    deadline = time.monotonic() + _PATIENCE
    while not os.path.exists(f"{folder}/{token}.out"):  # noqa: PTH110
        if time.monotonic() > deadline:
            raise TimeoutError("no answer")
        time.sleep(0.001)
    output = os.open(f"{folder}/{token}.out", os.O_RDONLY | os.O_NONBLOCK)
    with open(f"{folder}/{token}.in", "w") as request:  # noqa: PTH123 - while it is open, the script may run
        print(json.dumps({"script": script, "cwd": os.getcwd()}), file=request, flush=True)  # noqa: PTH109
        while select.select([output], [], []) and (data := os.read(output, 65536)):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        with open(f"{folder}/{token}.code") as answer:  # noqa: PTH123
            code: int | None = json.load(answer)
    return code


def main(folder: str, script: str, *shell: str) -> int:
    try:
        code = ask(folder, script)
    except (OSError, ValueError) as error:
        print(f"longrein could not run this command: {error}", file=sys.stderr)
        return _FAILED
    if code is not None:
        return 1 if code == NOT_OURS else code
    if shell:
        os.execv(shell[0], shell)
    return NOT_OURS


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
