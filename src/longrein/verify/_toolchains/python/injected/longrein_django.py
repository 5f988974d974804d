"""Run `manage.py test`, or another script that starts unittest. Record each result."""

from __future__ import annotations

import runpy
import sys
import unittest
from pathlib import Path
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
    del sys.argv[:2]
    order.start_coverage()
    try:
        if sys.argv[0] == "django":
            runpy.run_module("django", run_name="__main__")
        else:
            sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
            runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        order.finish(complete=not DjangoRecorder.cut_short)
