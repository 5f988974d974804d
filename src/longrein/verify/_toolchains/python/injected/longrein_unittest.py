"""Run the unittest files that an order names. Discovery would miss folders without an __init__.py."""

from __future__ import annotations

import importlib
import sys
import traceback
import unittest
from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import Any

from longrein_order import Order


class Recorder(unittest.TextTestResult):
    order: Order
    file: Path

    def startTest(self, test: Any) -> None:
        super().startTest(test)
        self.order.enter(test.id())

    def stopTest(self, test: Any) -> None:
        self.order.enter("")
        super().stopTest(test)

    def addSuccess(self, test: Any) -> None:
        super().addSuccess(test)
        self._record(test, "passed")

    def addFailure(self, test: Any, err: Any) -> None:
        super().addFailure(test, err)
        self._record(test, "failed", self.failures[-1][1])

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        self._record(test, "failed", self.errors[-1][1])

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err:
            found = self.failures if issubclass(err[0], test.failureException) else self.errors
            self._record(test, "failed", f"{subtest}\n{found[-1][1]}")

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        self._record(test, "skipped")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self._record(test, "skipped")

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        self._record(test, "failed", "It passed, but is marked as an expected failure.")

    def file_of(self, test: Any) -> object:
        return self.file

    def _record(self, test: Any, outcome: str, message: str = "") -> None:
        self.order.result(test.id(), self.file_of(test), outcome, message)


def load(file: Path) -> ModuleType:
    top, names = file.parent, [file.stem]
    while (top / "__init__.py").exists():
        top, names = top.parent, [top.name, *names]
    sys.path.insert(0, str(top))
    # Another folder may have had a test module or package of the same name.
    other = getattr(sys.modules.get(names[0]), "__file__", None)
    if other and top not in list(Path(other).parents)[: min(len(names), 2)]:
        for name in [name for name in sys.modules if name.split(".")[0] == names[0]]:
            del sys.modules[name]
    return importlib.import_module(".".join(names))


def narrow(suite: Any, names: Collection[str]) -> Any:
    """In place, since a suite may be of a class that does more."""
    if names and isinstance(suite, unittest.TestSuite):
        kept = (test for test in suite if not isinstance(test, unittest.TestCase) or test.id() in names)
        suite._tests = [narrow(test, names) for test in kept]
    return suite


def main() -> bool:
    Recorder.order = order = Order(sys.argv.pop(1))
    runner = unittest.TextTestRunner(resultclass=Recorder, failfast=order.stops_early)  # type: ignore[arg-type]
    order.start_coverage()
    if order.is_trial:
        order.keep_bytecode_in_the_copy()
    passed = True
    for Recorder.file in order.files:
        if order.stops_early and not passed:
            break
        try:
            suite = unittest.defaultTestLoader.loadTestsFromModule(load(Recorder.file))
        except unittest.SkipTest:
            order.result(str(Recorder.file), Recorder.file, "skipped")
        except (Exception, SystemExit):
            order.result(str(Recorder.file), Recorder.file, "failed", traceback.format_exc())
            passed = False
        else:
            passed &= runner.run(narrow(suite, order.names)).wasSuccessful()
    order.finish()
    return passed


if __name__ == "__main__":
    sys.exit(not main())
