"""Run `manage.py test`, and record each result and where the code under test came from."""

from __future__ import annotations

import runpy
import sys
import unittest
from typing import Any

from longrein_order import Order
from longrein_unittest import Recorder, narrow


class DjangoRecorder(Recorder):
    cut_short = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # A runner that a test starts is none of our business.
        unittest.TextTestRunner.resultclass = unittest.TextTestResult

    def stopTestRun(self) -> None:
        """It is called on the way out of an exit as well."""
        super().stopTestRun()
        DjangoRecorder.cut_short |= self.shouldStop or isinstance(sys.exc_info()[1], SystemExit)

    def file_of(self, test: Any) -> object:
        module = type(getattr(test, "test_case", test)).__module__
        return None if module.startswith("unittest.") else getattr(sys.modules.get(module), "__file__", None)


def run_chosen(runner: Any, suite: Any, run: Any = unittest.TextTestRunner.run) -> Any:
    """Not by labels, since one that this version of the code lacks would be a failure."""
    unittest.TextTestRunner.run = run  # type: ignore[method-assign]
    return run(runner, narrow(suite, Recorder.order.names))


if __name__ == "__main__":
    Recorder.order = order = Order(sys.argv[1])
    unittest.TextTestRunner.resultclass = DjangoRecorder
    if order.names:
        unittest.TextTestRunner.run = run_chosen  # type: ignore[assignment]
    sys.argv = ["manage.py", "test", "--noinput"]
    order.start_coverage()
    try:
        runpy.run_path("manage.py", run_name="__main__")
    finally:
        order.finish(complete=not DjangoRecorder.cut_short)
