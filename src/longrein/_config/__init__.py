"""config.toml. Every task reads a part of it, and the daemon all of it."""

from typing import TYPE_CHECKING

from longrein._core.imports.lazy import on_first_use

FIX_ROUNDS = 2

if TYPE_CHECKING:
    from longrein._config.channels import CHANNELS
    from longrein._config.github import GitHub
    from longrein._config.kinds import is_bot_token
    from longrein._config.reach import check_out_of_reach
    from longrein._config.reader import (
        find_config,
        load_settings,
        load_worker_settings,
        parse_settings,
    )
    from longrein._config.schedules import Schedule
    from longrein._config.settings import ProjectSettings, Settings, Voice, Web, Webhooks, all_keys
    from longrein._config.telegram import Telegram, api_url
    from longrein._config.user import LONGEST_HOOK, Config, DelegationTable, config_file, load_config
else:
    __getattr__ = on_first_use(__file__)
