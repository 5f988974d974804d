"""Requests to GitHub: one at a time, paged, conditional, and within its limits."""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from longrein._core.tables import table, tables
from longrein._core.text import one_line
from longrein._github.errors import GitHubError, TryAgainError, error_for
from longrein._process import Excerpt
from longrein._version import __version__

Json = Any

_HEADERS = {"accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28"}
_TIMEOUT = 30.0
_PAUSES = (0.2, 1.0)
_ANSWERS_KEPT = 2000
_PAGE, _MOST_PAGES = 100, 100
_LOG_KEPT = 16 * 1024 * 1024
_LEAST_BACK_OFF = 60.0
_STATUS_OF = {"NOT_FOUND": 404, "FORBIDDEN": 403, "INTERNAL": 500, "SERVICE_UNAVAILABLE": 503}


class GitHubApi:
    def __init__(self, url: str, token: str | None, *, between_writes: float = 0) -> None:
        self.url = url.rstrip("/")
        self.token = token
        self.now = 0.0
        """GitHub's clock at its last answer."""
        self._client = httpx.AsyncClient(timeout=_TIMEOUT, headers={"user-agent": f"longrein/{__version__}"})
        self._answers: dict[str, httpx.Response] = {}
        self._between_writes = between_writes
        self._next_write = self._limited_until = 0.0

    async def aclose(self) -> None:
        await self._client.aclose()

    async def get(self, path: str, **query: object) -> Json:
        return _json_of(await self._get(self._address(path, query)))

    async def find(self, path: str) -> Json | None:
        try:
            return await self.get(path)
        except GitHubError as error:
            if error.status not in (404, 410):
                raise
        return None

    async def every(self, path: str, *, inside: str | None = None, **query: object) -> list[Json]:
        """An item that moves while we turn the pages hides another, so two passes must agree."""
        found: dict[object, Json] = {}
        while True:
            known, pages = len(found), 0
            address: str | None = self._address(path, {"per_page": _PAGE, **query})
            while address:
                if (pages := pages + 1) > _MOST_PAGES:
                    raise GitHubError(f"GitHub lists over {_MOST_PAGES * _PAGE:,} items at {path}.")
                answer = await self._get(address)
                items = _json_of(answer)[inside] if inside else _json_of(answer)
                found |= {item["id"]: item for item in items}
                following = answer.links.get("next", {}).get("url")
                # The ETag leaves the links out, so a full page that we have kept may have gained a next one.
                if not following and len(items) == _PAGE:
                    following = str(httpx.URL(address).copy_merge_params({"page": pages + 1}))
                address = following
            if pages == 1 or len(found) == known:
                return [*found.values()]

    async def write(self, method: str, path: str, **body: object) -> Json:
        """It is never repeated here: the caller has to look whether it took effect."""
        await asyncio.sleep(self._next_write - time.monotonic())
        try:
            return _json_of(await self._send(method, self._address(path, {}), body=body))
        finally:
            self._next_write = time.monotonic() + self._between_writes

    async def graphql(self, query: str, **variables: object) -> Json:
        address, body = f"{self.url.removesuffix('/v3')}/graphql", {"query": query, "variables": variables}
        answer = _json_of(await self._again(lambda: self._send("POST", address, body=body)))
        for error in tables(answer.get("errors")):
            if error.get("type") == "RATE_LIMITED":
                raise self._limited(_LEAST_BACK_OFF)
            has_broken = "Something went wrong" in str(error.get("message"))
            status = _STATUS_OF.get(str(error.get("type")), 502 if has_broken else 422)
            about = " ".join(str(value) for value in variables.values() if value)
            raise error_for(status, one_line(str(error.get("message"))).rstrip("."), about, "")
        return answer["data"]

    async def download(self, path: str) -> bytes:
        """From wherever GitHub sends us, which gets no token."""
        answer = await self._again(lambda: self._send("GET", self._address(path, {}), follows=False))
        if not answer.next_request:
            return answer.content
        kept = Excerpt(_LOG_KEPT)
        try:
            async with self._client.stream("GET", answer.next_request.url) as file:
                async for chunk in file.raise_for_status().aiter_bytes():
                    kept.feed(chunk)
        except httpx.HTTPError as error:
            raise TryAgainError(f"GitHub's file for {path} did not come: {type(error).__name__}.") from None
        return bytes(kept)

    def _address(self, path: str, query: Mapping[str, Any]) -> str:
        return str(httpx.URL(self.url + path, params=query))

    async def _get(self, address: str) -> httpx.Response:
        """An answer that has not changed costs no quota."""
        known = self._answers.pop(address, None)
        headers = {"if-none-match": known.headers["etag"]} if known else {}
        try:
            if (answer := await self._again(lambda: self._send("GET", address, headers))).status_code != 304:
                known = answer
        finally:
            if known and "etag" in known.headers:
                self._answers[address] = known
        if len(self._answers) > _ANSWERS_KEPT:
            del self._answers[next(iter(self._answers))]
        return known or answer

    async def _again(self, attempt: Callable[[], Awaitable[httpx.Response]]) -> httpx.Response:
        for pause in _PAUSES:
            try:
                return await attempt()
            except TryAgainError as error:
                if error.retry_at or error.status == 401:
                    raise
                await asyncio.sleep(pause)
        return await attempt()

    async def _send(
        self,
        method: str,
        address: str,
        headers: Mapping[str, str] = {},
        *,
        body: Json = None,
        follows: bool = True,
    ) -> httpx.Response:
        if time.monotonic() < self._limited_until:
            raise self._limited(self._limited_until - time.monotonic())
        if httpx.URL(address).netloc != httpx.URL(self.url).netloc:
            raise GitHubError(f"GitHub's answer leads away from {self.url}.", "Check GITHUB_API_URL.")
        text = body and json.dumps(body)
        own = {"authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            answer = await self._client.request(
                method,
                address,
                headers={
                    **_HEADERS,
                    **own,
                    **headers,
                    **({"content-type": "application/json"} if text else {}),
                },
                content=text and (text.replace(self.token, "[secret]") if self.token else text),
            )
            if answer.next_request and follows:  # A repository that was renamed.
                if answer.status_code == 301 and method != "GET":
                    raise GitHubError("The repository has moved.", "Update the remote's address.")
                return await self._send(
                    method, str(answer.next_request.url), headers, body=body, follows=False
                )
        except httpx.TransportError as error:
            cause = f"Cannot reach {self.url}: {one_line(str(error)) or type(error).__name__}."
            raise TryAgainError(cause, "Check the network.", code="network") from None
        with contextlib.suppress(KeyError, ValueError):
            self.now = parsedate_to_datetime(answer.headers["date"]).timestamp()
        if answer.status_code >= 400:
            raise self._refusal(answer, f"{method} {address.removeprefix(self.url).partition('?')[0]}")
        return answer

    def _refusal(self, answer: httpx.Response, request: str) -> GitHubError:
        headers, said = answer.headers, answer.reason_phrase
        with contextlib.suppress(ValueError):
            body = table(answer.json())
            details = (
                each.get("message") or f"{each.get('field')} is {each.get('code')}"
                for each in tables(body.get("errors"))
            )
            said = one_line(": ".join(map(str, (body.get("message", said), *details))), 400).rstrip(".")
        if answer.status_code in (403, 429):
            if headers.get("retry-after", "").isdecimal():
                return self._limited(int(headers["retry-after"]))
            if (
                headers.get("x-ratelimit-remaining") == "0"
                and headers.get("x-ratelimit-reset", "").isdecimal()
            ):
                return self._limited(int(headers["x-ratelimit-reset"]) - self.now + 1)
            if answer.status_code == 429 or "rate limit" in said:
                return self._limited(_LEAST_BACK_OFF)
        return error_for(answer.status_code, said, request, headers.get("x-accepted-github-permissions", ""))

    def _limited(self, seconds: float) -> TryAgainError:
        self._limited_until = time.monotonic() + seconds
        until = time.strftime("%H:%M %Z", time.localtime(time.time() + seconds))
        error = TryAgainError("GitHub's rate limit is reached.", f"It ends at {until}.")
        error.retry_at = self._limited_until
        return error


def _json_of(answer: httpx.Response) -> Json:
    try:
        return answer.json()
    except ValueError:
        raise TryAgainError(
            f"{answer.url.host} does not answer as GitHub does.",
            "Check the remote's address, or set GITHUB_API_URL.",
        ) from None
