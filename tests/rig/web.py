"""`longrein web` as a process."""

import contextlib
import os
import signal
import tempfile

import httpx

from rig import forking
from rig.faces import PATIENCE, wait_until

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 900}


class WebPage(contextlib.AbstractContextManager):
    def __init__(self, *flags):
        self._flags = flags
        self.address = "http://127.0.0.1:0"
        self.start()

    def start(self):
        """At the same address as before."""
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        arguments = ["web", "--no-open", "--port", self.address.rpartition(":")[2], *self._flags]
        self.process = forking.shared().start(arguments, env=dict(os.environ), output=self._output)
        wait_until(lambda: "?key=" in self.log or self.process.poll() is not None)
        self.link = next((line for line in self.log.splitlines() if "?key=" in line), None)
        assert self.link, self.log
        self.address = self.link.partition("/?")[0]

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.wait(PATIENCE)
        with self._output:
            assert "Traceback" not in self.log, self.log

    def __exit__(self, *exception):
        self.stop()

    @property
    def log(self):
        self._output.seek(0)
        return self._output.read()

    @contextlib.contextmanager
    def client(self):
        """One that has followed the link, and sends forms as the page's own."""
        options = {"headers": {"origin": self.address}, "follow_redirects": True, "timeout": PATIENCE}
        with httpx.Client(base_url=self.address, **options) as client:
            client.get(self.link)
            yield client
