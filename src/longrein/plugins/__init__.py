"""Chat commands of your own for `longrein serve`. A plugin is a module with a `Plugin` called `plugin`."""

from longrein.plugins._contract import Call, Command, Host, Plugin, Project, Result

__all__ = ["Call", "Command", "Host", "Plugin", "Project", "Result"]
