"""`--rows`: each row of an end-to-end table starts real programs, so `make test` runs a fixed part of them.

Every test runs, and so does every row of a `quick` one. CI runs the other rows too.
"""

from collections import defaultdict
from hashlib import sha256

import pytest

ONE_IN = 8


def pytest_addoption(parser):
    parser.addoption("--rows", choices=["all", "some", "others"], default="all", help=__doc__.split("\n")[0])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if (wanted := config.getoption("rows")) == "all":
        return
    tables = defaultdict(list)
    for item in items:
        is_cheap = item.get_closest_marker("quick") and not item.get_closest_marker("programs")
        if not (is_cheap or item.get_closest_marker("every_row")):
            tables[item.nodeid.partition("[")[0]].append(item)
    others = {row for rows in tables.values() for row in _in_any_order(rows)[max(len(rows) // ONE_IN, 1) :]}
    keeps = {item: (item in others) == (wanted == "others") for item in items}
    config.hook.pytest_deselected(items=[item for item in items if not keeps[item]])
    items[:] = filter(keeps.get, items)


def _in_any_order(rows):
    """But the same each time. It differs by test, so that each agent and language has its turn."""
    return sorted(rows, key=lambda row: sha256(row.nodeid.encode()).digest())
