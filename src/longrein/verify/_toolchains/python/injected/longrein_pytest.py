"""A pytest plugin that records each result for longrein."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from longrein_order import Order


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--longrein-order")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    """Before anything of the project's is imported, so that coverage sees all of it."""
    options = early_config.known_args_namespace
    os.environ["PYTEST_ADDOPTS"] = ""  # They were for this pytest, and not for one that a test starts.
    early_config.longrein_order = order = Order(options.longrein_order)
    if order.start_coverage() or order.is_hurried:
        options.no_cov = True  # Two measurers would displace one another.
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    order = getattr(config, "longrein_order", None)
    if order and order.is_hurried and order.names and getattr(config.option, "numprocesses", None):
        config.option.numprocesses = 0  # xdist's workers take longer to start than a few tests to run.
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    config.option.testmon = False  # It would skip tests on the word of an earlier run.
    order = config.longrein_order
    if order.is_trial:
        order.keep_bytecode_in_the_copy()
        config.option.maxfail = int(order.stops_early)
    config.pluginmanager.register(PytestRecorder(config))


class PytestRecorder:
    def __init__(self, config: Any) -> None:
        self._order: Order = config.longrein_order
        self._top = Path(str(getattr(config, "rootpath", None) or config.rootdir))
        self._is_worker = hasattr(config, "workerinput")  # Its results reach xdist's controller too.
        self._finished = 0
        self._wanted = {place for file in self._order.files for place in (file, *file.parents)}

    if hasattr(pytest, "version_tuple"):  # Before 7.0 its argument has another name, and all is collected.

        def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
            is_other = (
                self._wanted and collection_path.name != "__init__.py" and collection_path not in self._wanted
            )
            return True if is_other else None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._order.files:
            items[:] = [item for item in items if self._file(item.nodeid) in self._order.files]
        if names := self._order.names:
            files = {self._order.root / name for name in names}
            items[:] = [
                item for item in items if names.keys() & _names_of(item) or self._file(item.nodeid) in files
            ]
        if self._order.is_trial:
            items.sort(key=lambda item: names.get(item.nodeid, 0))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._order.enter(item.nodeid)
        yield
        self._order.enter("")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        test = self._order.test
        self._order.enter(test if fixturedef.scope == "function" else "")
        yield
        self._order.enter(test)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._result(report, name=str(self._file(report.nodeid)))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self._result(report, name=report.nodeid)

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_sessionfinish(self, session: Any) -> None:
        self._order.write_coverage()
        self._order.record_imports()
        if not self._is_worker:
            self._order.record(finished=self._finished >= session.testscollected)

    def _result(self, report: Any, name: str) -> None:
        if not self._is_worker:
            message = report.longreprtext if report.failed else ""
            # When skips are compared, a test that is allowed to fail has nothing to lose.
            may_fail = self._order.names and not self._order.is_hurried and hasattr(report, "wasxfail")
            self._order.result(
                name, self._file(report.nodeid), "skipped" if may_fail else report.outcome, message
            )

    def _file(self, nodeid: str) -> Path:
        return self._top / nodeid.split("::")[0]


def _names_of(item: Any) -> set[str]:
    """With its parameters and without."""
    return {item.nodeid, item.nodeid[: -len(item.name)] + item.name.partition("[")[0]}
