"""Starting `longrein` from a process that has its modules loaded, which are most of what a start costs.

Each is a process of its own that runs the real `main`, with the test's environment. Variables that Python
reads before that, such as PYTHONPATH, have no effect.
"""

import atexit
import contextlib
import functools
import gc
import json
import os
import pkgutil
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

_LIBRARIES = ("httpx", "httpcore", "dbos", "psutil", "psycopg", "sqlalchemy.dialects.sqlite")
# Scripts, and what would load the large libraries that few commands need.
_LEFT_OUT = r"longrein\.(__main__|_mcp|ai|testing)\b|.*\.(injected|builtin)\b"
NO_PROOF = "TEST_WITHOUT_PROOF"
WITHOUT_PROOF = ("longrein.verify._proof.scope._is_source", lambda path, lab: False)


@functools.cache
def shared():
    """The one of this process. It ends with us."""
    return Forker()


class Forker:
    def __init__(self):
        self._requests, theirs = socket.socketpair()
        atexit.register(self._requests.close)
        with theirs:
            command = [sys.executable, "-P", __file__]
            subprocess.run(command, stdin=theirs, env={"LANG": "C.UTF-8"}, cwd="/", check=True)

    def start(self, arguments, *, env, output):
        """`output` is an open file, for both streams."""
        with open(os.devnull) as nothing:  # noqa: PTH123
            return self._start(arguments, env, ".", (nothing.fileno(), output.fileno(), output.fileno()))

    def start_with_pipes(self, arguments):
        """Its `stdout` and `stderr` are text, and the caller's to close."""
        (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe()
        with open(os.devnull) as nothing:  # noqa: PTH123
            process = self._start(arguments, os.environ, ".", (nothing.fileno(), their_out, their_err))
        os.close(their_out)
        os.close(their_err)
        process.stdout, process.stderr = os.fdopen(our_out), os.fdopen(our_err)
        return process

    def start_at(self, terminal, arguments):
        return self._start(arguments, os.environ, ".", (terminal,) * 3)

    def run(self, arguments, *, stdin, cwd):
        """Like `subprocess.run`, with three pipes."""
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
        process = self._start(arguments, os.environ, cwd or ".", (their_in, their_out, their_err))
        for descriptor in (their_in, their_out, their_err):
            os.close(descriptor)
        with ThreadPoolExecutor(3) as pool:
            try:
                pool.submit(_feed, our_in, stdin)
                output = list(pool.map(_drain, (our_out, our_err)))
                return subprocess.CompletedProcess(arguments, process.wait(), *output)
            finally:
                process.send_signal(signal.SIGKILL)  # If the test's time has run out.

    def _start(self, arguments, env, cwd, streams):
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"."], [theirs.fileno(), *streams])
        request = {"argv": ["longrein", *map(str, arguments)], "env": dict(env), "cwd": os.path.realpath(cwd)}
        ours.sendall(json.dumps(request).encode())
        ours.shutdown(socket.SHUT_WR)
        return Forked(ours)


def _feed(descriptor, data):
    with contextlib.suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _drain(descriptor):
    with os.fdopen(descriptor, "rb") as pipe:
        return pipe.read()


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

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self):
        with ThreadPoolExecutor(1) as pool:
            errors = pool.submit(self.stderr.read)
            try:
                output = self.stdout.read()
                self.wait()
            finally:
                self.kill()  # If the test's time has run out.
        return output, errors.result()

    def _read(self):
        return int(self._reports.recv(16, socket.MSG_WAITALL))


def _load(package):
    for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if not re.match(_LEFT_OUT, found.name):
            (_load if found.ispkg else import_module)(found.name)


def _reap(*signalled):
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _serve():
    """Returns only in a process that is to be longrein. Its parent reports its id, and then its exit code."""
    signal.signal(signal.SIGCHLD, _reap)
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 4)[1]:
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
    for standard, descriptor in enumerate(descriptors[1:]):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    sys.stdout.reconfigure(line_buffering=sys.stdout.isatty())
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    if NO_PROOF in os.environ:
        module, _, name = WITHOUT_PROOF[0].rpartition(".")
        setattr(import_module(module), name, WITHOUT_PROOF[1])
    tempfile.tempdir = None
    sys.argv = request["argv"]


def _main():
    """Ends as Python would, but for taking each module apart, which would copy every page that it shares."""
    try:
        import_module("longrein._cli.main").main()
    except SystemExit as end:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(end.code or 0)


if __name__ == "__main__":
    _load("longrein")
    for name in _LIBRARIES:
        import_module(name)
    gc.freeze()
    if os.fork():  # Tests count their children, and kill them.
        os._exit(0)
    _serve()
    _main()
