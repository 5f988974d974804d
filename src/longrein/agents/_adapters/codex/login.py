"""Which login or key pays for Codex."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longrein import _process
from longrein._core.tables import table
from longrein.agents._adapters.settings import home_of, read_settings
from longrein.agents._model.failures import not_logged_in

LOGIN_REMEDY = "Run `codex login`, or set OPENAI_API_KEY."


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or home_of(env) / ".codex")


def user_config(env: Mapping[str, str]) -> dict[str, Any]:
    return read_settings(config_folder(env) / "config.toml")


def key_variable(env: Mapping[str, str]) -> str | None:
    """The variable that holds a key. App-server reads neither by itself."""
    return next((name for name in ("CODEX_API_KEY", "OPENAI_API_KEY") if env.get(name)), None)


def billing(account: Mapping[str, Any]) -> str | None:
    match account:
        case {"type": "chatgpt", "planType": str(plan)}:
            return f"subscription login (ChatGPT {plan})"
        case {"type": "chatgpt"}:
            return "subscription login (ChatGPT)"
        case {"type": "apiKey"}:
            return "API key (stored by `codex login`)"
        case {"type": str(kind)}:
            return f"{kind} account"
    return None


def stored_account(env: Mapping[str, str]) -> dict[str, Any]:
    return {"type": "chatgpt"} if read_settings(config_folder(env) / "auth.json").get("tokens") else {}


async def current_login(env: Mapping[str, str]) -> str | None:
    config = user_config(env)
    name = str(config.get("model_provider", "openai"))
    if name != "openai" and not table(config, "model_providers", name).get("requires_openai_auth"):
        return f"provider {name}"
    outcome = await _process.run(["codex", "login", "status"], cwd=Path("/"), env=env)
    if outcome.exit_code == 0:
        return billing({"type": "chatgpt" if "ChatGPT" in outcome.output else "apiKey"})
    if variable := key_variable(env):
        return f"API key ({variable})"
    raise not_logged_in("codex", LOGIN_REMEDY)
