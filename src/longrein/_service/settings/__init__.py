"""The daemon's settings, from config.toml or from DevBridge's file."""

from longrein._service.settings.reading import find_config, load_settings
from longrein._service.settings.values import Notifications, ProjectSettings, Settings, Telegram, Voice

__all__ = [
    "Notifications",
    "ProjectSettings",
    "Settings",
    "Telegram",
    "Voice",
    "find_config",
    "load_settings",
]
