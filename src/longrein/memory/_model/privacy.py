"""What memory never reads, and what it never stores."""

import re
from dataclasses import replace

from longrein._core.secrets.redaction import redact
from longrein._core.text import printable
from longrein.memory._model.contract import Evidence, Item

_SENSITIVE = re.compile(
    r"""(?:^|/)(?:
        (?:\.ssh|\.aws|\.gnupg|\.kube|\.?secrets)(?:/|$)
        | (?:
            \.env[._-][^/]* | \.envrc | \.npmrc | \.pypirc | [._]netrc | \.git-credentials | \.pgpass
            | id_(?:rsa|dsa|ecdsa|ed25519)[^/]* | \.docker/config\.json | \.?credentials[^/]*\.json
            | auth\.json | \.htpasswd | kubeconfig | (?:secret|credentials)\.(?:ya?ml|json|toml|ini|txt)
            | [^/]*\.(?:p8|ppk|tfvars\.json)
            | secrets\.[^/]* | [^/]*\.(?:env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate(?:\.backup)?)
        )$
    )""",
    re.VERBOSE | re.IGNORECASE,
)
SENSITIVE = "it may hold secrets, so it was not read"


class _Sanitized(str):
    """Remembers that the work is done, since both a source and the store ask for it."""

    __slots__ = ()


def is_sensitive(path: str) -> bool:
    """Whether a file's name or folder marks it as a keeper of secrets."""
    return _SENSITIVE.search(path) is not None


def sanitize(text: str) -> str:
    """Without secrets, control characters and broken Unicode. Call it before cutting a text short."""
    if type(text) is _Sanitized:
        return text
    if not text.isprintable():
        text = printable(text.replace("\r\n", "\n").replace("\r", "\n"))
    return _Sanitized(redact(text))


def sanitized(item: Item) -> Item:
    """All but the id, whose secrets cannot be taken out without losing what tells it apart."""
    texts = [item.title, item.text, item.kind, item.thread or "", *item.files, *item.metadata.values()]
    texts += [part for evidence in item.evidence for part in (evidence.kind, evidence.reference)]
    doubtful = "\n".join([text for text in texts if isinstance(text, str) and type(text) is not _Sanitized])
    if doubtful.replace("\n", "").isprintable() and redact(doubtful) == doubtful:
        return item
    return replace(
        item,
        kind=sanitize(item.kind),
        title=sanitize(item.title),
        text=sanitize(item.text),
        thread=item.thread and sanitize(item.thread),
        files=[sanitize(path) for path in item.files],
        evidence=[Evidence(kind=sanitize(e.kind), reference=sanitize(e.reference)) for e in item.evidence],
        metadata={k: sanitize(v) if isinstance(v, str) else v for k, v in item.metadata.items()},
    )
