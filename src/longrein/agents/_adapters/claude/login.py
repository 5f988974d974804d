"""Which login or key pays for Claude Code."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longrein import _process
from longrein.agents._adapters.settings import home_of, read_settings
from longrein.agents._model.failures import not_logged_in

LOGIN_REMEDY = "Run `claude auth login`, or set ANTHROPIC_API_KEY."


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or home_of(env) / ".claude")


def user_state(env: Mapping[str, str]) -> dict[str, Any]:
    return read_settings(Path(env.get("CLAUDE_CONFIG_DIR") or home_of(env), ".claude.json"))


def preferring_login(env: Mapping[str, str]) -> dict[str, str]:
    """Claude lets a key in the environment win, silently, over the subscription that the user pays for."""
    if "ANTHROPIC_API_KEY" in env and _has_login(env):
        return {name: value for name, value in env.items() if name != "ANTHROPIC_API_KEY"}
    return dict(env)


def billing(account: Mapping[str, Any]) -> str | None:
    if (provider := account.get("apiProvider", "firstParty")) != "firstParty":
        return f"{provider} account"
    if (token := account.get("tokenSource")) == "ANTHROPIC_AUTH_TOKEN":
        return f"token ({token})"
    if (key := account.get("apiKeySource")) not in (None, "none"):
        return f"API key ({key})"
    if plan := account.get("subscriptionType"):
        return f"subscription login ({plan})"
    return None if token in (None, "none") else f"login ({token})"


async def current_login(env: Mapping[str, str]) -> str | None:
    outcome = await _process.run(["claude", "auth", "status"], cwd=Path("/"), env=preferring_login(env))
    try:
        status = json.loads(outcome.stdout)
    except ValueError:
        return None
    if not status.get("loggedIn"):
        raise not_logged_in("claude", LOGIN_REMEDY)
    return billing({"tokenSource": status.get("authMethod"), **status})


def _has_login(env: Mapping[str, str]) -> bool:
    if env.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return True
    if read_settings(config_folder(env) / ".credentials.json").get("claudeAiOauth"):
        return True
    # On macOS the token is in the keychain, and only the account's name in a file.
    return sys.platform == "darwin" and bool(user_state(env).get("oauthAccount"))
