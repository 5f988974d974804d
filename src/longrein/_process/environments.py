"""What a child process gets to see of our environment. Names may be patterns."""

import functools
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

_MINIMAL = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "XDG_*"),
    *("LANG", "LANGUAGE", "LC_*", "TZ"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
_OWN_SECRETS = ("LONGREIN_*TOKEN*", "LONGREIN_*SECRET*", "LONGREIN_*KEY*", "LONGREIN_DATABASE_URL")
# Git sets these for a hook. Passed on, they would point every git command at the wrong repository.
_GIT_LOCATION = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_PROVIDERS = (
    *("ANTHROPIC", "OPENAI", "AZURE_OPENAI", "CODEX", "GEMINI", "GOOGLE", "GOOGLE_GENERATIVE_AI", "QWEN"),
    *("DASHSCOPE", "OPENCODE", "OPENROUTER", "AI_GATEWAY", "GROQ", "MISTRAL", "DEEPSEEK", "XAI"),
    *("CEREBRAS", "TOGETHER", "FIREWORKS", "MOONSHOT", "ZAI", "OPENAI_COMPATIBLE", "OLLAMA"),
)
_SHARED_KEYS = (
    *(f"{provider}_API_KEY" for provider in _PROVIDERS),
    *("ANTHROPIC_*_API_KEY", "ANTHROPIC_*TOKEN", "CLAUDE_CODE_OAUTH_*", "CODEX_ACCESS_TOKEN"),
    *("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"),
)
MODEL_KEYS = (
    *_SHARED_KEYS,
    *("CLINE_API_KEY", "COPILOT_*TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_HEADERS"),
)
PROVIDER_VARIABLES = (
    *_SHARED_KEYS,
    *(f"{name}_{part}" for name in _PROVIDERS for part in ("BASE_URL", "MODEL")),
)
"""What an agent that works with many providers reads."""
_withheld: set[str] = set()


def withhold(names: Iterable[str], *, but: tuple[str, ...]) -> None:
    """From every child that this process starts from now on."""
    _withheld.update(name for name in names if not _matches(name, but))


def inherited() -> dict[str, str]:
    """The user's environment, less longrein's own secrets."""
    return _without(dict(os.environ), (*_OWN_SECRETS, *_GIT_LOCATION, *_withheld))


def minimal(also: Iterable[str] = ()) -> dict[str, str]:
    """PATH, HOME, locale, proxy and certificate settings, and the names in `also`."""
    wanted = (*_MINIMAL, *also)
    return {name: value for name, value in inherited().items() if _matches(name, wanted)}


def for_checks() -> dict[str, str]:
    """Checks run code that an agent wrote, so they lose the model keys too."""
    return without_model_keys(inherited())


def without_model_keys(env: dict[str, str]) -> dict[str, str]:
    return _without(env, MODEL_KEYS)


def _without(env: dict[str, str], patterns: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not _matches(name, patterns)}


@functools.lru_cache(4096)  # Asked of every variable, for every child.
def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return name in patterns or any("*" in pattern and fnmatchcase(name, pattern) for pattern in patterns)
