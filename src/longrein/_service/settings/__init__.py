"""The daemon's settings, from config.toml or from DevBridge's file."""

from longrein._service.settings.reader import find_config, load_settings, load_worker_settings
from longrein._service.settings.values import ProjectSettings, Settings, Telegram, Voice, Webhooks

__all__ = [
    "ProjectSettings",
    "Settings",
    "Telegram",
    "Voice",
    "Webhooks",
    "find_config",
    "load_settings",
    "load_worker_settings",
]
