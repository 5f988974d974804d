"""What the rest of longrein uses of `agents` besides its public names."""

from typing import TYPE_CHECKING

from longrein._core.imports.lazy import on_first_use

if TYPE_CHECKING:
    from longrein.agents._access.paths import resolve, shown
    from longrein.agents._access.reading_commands import only_looks
    from longrein.agents._access.shell import check_prefix
    from longrein.agents._access.tools import common_name
    from longrein.agents._adapters.codex.hooks import hooks_as_codex_sees_them
    from longrein.agents._adapters.codex.placeholders import remove_placeholders
    from longrein.agents._adapters.settings import read_settings
    from longrein.agents._model.contract import IDLE_TIMEOUT, TOTAL_TIMEOUT, Approval
    from longrein.agents._model.events import EditBegins, UsageUpdated
    from longrein.agents._model.options import LaunchOptions
    from longrein.agents._registry import BUILT_IN, YIELDING, choose, default_agent, find_agent, statuses
    from longrein.agents._session import ledger
    from longrein.agents._session.driver import out_of_time
else:
    __getattr__ = on_first_use(__file__)
