"""Starting `longrein` from a process that has its modules loaded, which are most of what a start costs.

Each is a process of its own that runs the real `main`, with the test's environment. Variables that Python
reads before that, such as PYTHONPATH, have no effect.
"""

import contextlib
import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
from importlib import import_module

_PRELOADED = (
    "longrein._cli.main",
    "longrein._cli.commands.serve",
    "longrein._service.daemon",
    "longrein._channels.chat.channel",
    "longrein._channels.telegram.messenger",
    "httpx",
    "httpcore",
    "dbos",
)


class Forker(contextlib.AbstractContextManager):
    def __init__(self):
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env={}, cwd="/")

    def __exit__(self, *exception):
        self._requests.close()
        self._process.wait()

    def start(self, arguments, *, env, output):
        """`output` is an open file, for both streams."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"."], [theirs.fileno(), output.fileno()])
        request = {"argv": ["longrein", *map(str, arguments)], "env": dict(env), "cwd": os.getcwd()}  # noqa: PTH109
        ours.sendall(json.dumps(request).encode())
        ours.shutdown(socket.SHUT_WR)
        return Forked(ours)


class Forked:
    """With what the tests use of `subprocess.Popen`."""

    def __init__(self, reports):
        self._reports = reports
        self.pid, self.returncode = self._read(), None

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._reports], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("longrein", timeout)
            with self._reports:
                self.returncode = self._read()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _read(self):
        return int(self._reports.recv(16, socket.MSG_WAITALL))


def _serve():
    """Returns only in a process that is to be longrein. Its parent reports its id, and then its exit code."""
    signal.signal(signal.SIGCHLD, lambda *_: os.wait())
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 2)[1]:
            if not os.fork():
                break
            for descriptor in descriptors:
                os.close(descriptor)
        else:
            os._exit(0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=descriptors[0]) as client, client.makefile("rb") as stream:
        request = json.load(stream)
        if pid := os.fork():
            with contextlib.suppress(OSError):
                client.sendall(b"%16d" % pid)
                client.sendall(b"%16d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    nothing, output = os.open(os.devnull, os.O_RDONLY), descriptors[1]
    for source, standard in ((nothing, 0), (output, 1), (output, 2)):
        os.dup2(source, standard)
    os.close(nothing)
    os.close(output)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["argv"]


if __name__ == "__main__":
    for name in _PRELOADED:
        import_module(name)
    gc.freeze()
    _serve()
    import_module("longrein._cli.main").main()
