"""Calls to the Bot API, with every failure sorted by what to do about it."""

import asyncio
import contextlib
import json
import logging
import sys
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING, Any

from longrein._channels.errors import ChatClosedError, RefusedError, TryLaterError
from longrein._core.errors import LongreinError, UsageError
from longrein._core.tables import table
from longrein._core.text import one_line

if TYPE_CHECKING:
    import httpx

# Not a closed topic: waiting for that would hold up the group's other topics.
_CLOSED = ("chat not found", "not enough rights", "have no rights", "chat_write_forbidden")
_ONLY_FILES = "to send documents"  # Text still gets through, and must not wait behind the file.
_LONGEST_BACKOFF = 15.0

_log = logging.getLogger("longrein")


class SlowDownError(TryLaterError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds:g} s.")
        self.seconds = seconds


class PollConflictError(TryLaterError):
    """Another poller or a webhook has the bot."""


class MovedError(TryLaterError):
    """A group became a supergroup, which has another id."""

    def __init__(self, chat: int) -> None:
        super().__init__("The chat has moved.")
        self.chat = chat


async def wait_after(error: LongreinError, failures: int) -> None:
    """For as long as Telegram asked, or else twice as long after each failure in a row."""
    backoff = min(0.25 * 2.0 ** min(failures, 8), _LONGEST_BACKOFF)
    await asyncio.sleep(error.seconds if isinstance(error, SlowDownError) else backoff)


class Api:
    """Plain JSON, with no library of Telegram's types: they would take a sixth of the daemon's memory."""

    def __init__(self, client: "httpx.AsyncClient", token: str, url: str) -> None:
        self._client = client
        self._token = token
        self._url = url

    async def call(self, method: str, *, wait: float = 30, **parameters: Any) -> Any:
        return await self._post(method, parameters, wait, None)

    async def call_until_answered(self, method: str, **parameters: Any) -> Any:
        failures = 0
        while True:
            try:
                return await self.call(method, **parameters)
            except (TryLaterError, ChatClosedError) as error:
                _log.warning("Telegram's %s failed, and will be tried again. %s", method, error)
                await wait_after(error, failures)
                failures += 1

    async def send_document(self, name: str, content: bytes, **parameters: Any) -> Any:
        return await self._post("sendDocument", parameters, 300, {"document": (name, content)})

    async def download(self, file_id: str) -> bytes:
        path = (await self.call("getFile", file_id=file_id)).get("file_path")
        if not path or path.startswith("/"):
            raise RefusedError("The file is on a disk, and not at the Bot API's address.")
        response = await self._request("GET", f"file/bot{self._token}/{path}", 120)
        if response.status_code == 404:
            raise RefusedError("Telegram no longer has the file.")
        if not response.is_success:
            raise self._failure(response)
        return response.content

    async def _post(self, method: str, parameters: Mapping[str, Any], wait: float, files: object) -> Any:
        fields = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in parameters.items()
            if value is not None
        }
        response = await self._request("POST", f"bot{self._token}/{method}", wait, data=fields, files=files)
        if (reply := _reply(response)).get("ok") and "result" in reply:
            return reply["result"]
        raise self._failure(response)

    async def _request(self, verb: str, path: str, wait: float, **content: Any) -> "httpx.Response":
        import httpx

        try:
            timeout = httpx.Timeout(wait, connect=10)
            return await self._client.request(verb, f"{self._url}/{path}", timeout=timeout, **content)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            remedy = "Check the bot's token, and LONGREIN_TELEGRAM_API_URL if that is set."
            raise UsageError("The Bot API's address is not valid.", remedy, code="telegram-token") from None
        except (httpx.HTTPError, OSError) as error:
            raise TryLaterError(self._clean(f"{type(error).__name__}: {error}")) from None
        except UnicodeError:
            raise RefusedError("It is not valid text.") from None

    def _failure(self, response: "httpx.Response") -> LongreinError:
        status, reply = response.status_code, _reply(response)
        said = self._clean(str(reply.get("description") or f"{response.reason_phrase} ({status})"))
        match status, table(reply, "parameters"):
            case _, {"retry_after": int(seconds) | float(seconds)}:
                return SlowDownError(seconds)
            case _, {"migrate_to_chat_id": int(chat)}:
                return MovedError(chat)
            case 413, _:
                return RefusedError(said)
            case _ if "ok" not in reply:  # A proxy or a hotel's sign-in page, whose word is not final.
                return TryLaterError(said)
            case 401 | 404, _:
                cause = "Telegram does not accept the bot's token (401)."
                remedy = "Copy it again from @BotFather into telegram.bot_token, or LONGREIN_TELEGRAM_TOKEN."
                return UsageError(cause, remedy, code="telegram-token")
            case 409, _:
                return PollConflictError(said)
            case 400 | 403, _:
                is_closed = status == 403 or any(words in said.lower() for words in _CLOSED)
                return (ChatClosedError if is_closed and _ONLY_FILES not in said else RefusedError)(said)
        return TryLaterError(said)

    def _clean(self, text: str) -> str:
        return one_line(text.replace(self._token, "[token]"), 300)


@contextlib.asynccontextmanager
async def open_api(token: str, url: str) -> AsyncIterator[Api]:
    # httpx does without its own command line, which would load rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    import httpx

    tls = httpx.create_ssl_context()  # Or the certificates would be read again for each proxy.
    async with httpx.AsyncClient(verify=tls, limits=httpx.Limits(max_connections=64)) as client:
        yield Api(client, token, url)


def _reply(response: "httpx.Response") -> Mapping[str, Any]:
    try:
        reply = response.json()
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}
