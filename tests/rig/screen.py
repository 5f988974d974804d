"""A full-screen program in a terminal, read as a person would see it."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import termios
import time

import pyte

from rig.faces import PATIENCE

ESCAPE = "\x1b"


class Screen(contextlib.AbstractContextManager):
    def __init__(self, *argv, cwd, columns=140, lines=60):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (lines, columns))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = {**os.environ, "TERM": "xterm-256color"}
        self.process = subprocess.Popen(["setsid", "--ctty", *map(str, argv)], cwd=cwd, env=env, **streams)
        os.close(theirs)
        self._screen = _Emulator(columns, lines)
        self._screen.write_process_input = self.press  # Programs ask where the cursor is.
        self._stream = pyte.ByteStream(self._screen)

    def __exit__(self, *exception):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._ours)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def enter(self, text):
        self.press(text)
        self.wait_for(text)
        self._pause()  # Or Enter would be taken for a part of a paste.
        self.press("\r")

    def press_until(self, keys, text):
        """A dialogue drops what is pressed before a person could have read it."""
        self.wait_until(lambda: text in self.text or self.press(keys) or self._pause())

    def _pause(self):
        end = time.monotonic() + 0.3
        self.wait_until(lambda: time.monotonic() > end)

    def wait_for(self, text):
        self.wait_until(lambda: text in self.text)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"It stays at:\n{self.text}"
            if select.select([self._ours], [], [], 0.05)[0]:
                try:
                    self._stream.feed(os.read(self._ours, 65536))
                except OSError:  # How Linux says that the other side has closed.
                    self.process.wait(PATIENCE)
                    assert condition(), f"It ended at:\n{self.text}"


class _Emulator(pyte.Screen):
    """pyte's own fails on the private forms of these."""

    def report_device_status(self, mode, private=False):
        if not private:
            super().report_device_status(mode)

    def select_graphic_rendition(self, *attributes, private=False):
        if not private:
            super().select_graphic_rendition(*attributes)
