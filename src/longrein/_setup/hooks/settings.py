"""One agent's file as it is, and as it would be with our hooks or without them."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from longrein._core.errors import UsageError
from longrein._core.tables import table, tables
from longrein._setup.files import write_private
from longrein._setup.hooks import json_edits
from longrein._setup.hooks.json_edits import Place
from longrein._setup.hooks.targets import MODULE_MARK, HookTarget, is_ours

_SIZE_LIMIT = 4 * 1024 * 1024


class AgentFile:
    def __init__(self, target: HookTarget, made: Sequence[list[str]] = ()) -> None:
        """`made` are the places that were not there before our hooks; the empty one is the file itself."""
        self.target = target
        self.made = [*made]
        self.before = self.text = self._read()
        if self.before and target.events:
            self._check()
        elif self.before and not self.before.startswith(MODULE_MARK):
            raise self._refusal("longrein did not write it", "Move it away")

    @property
    def settings(self) -> dict[str, Any]:
        return (
            table(json_edits.parse(self.text))
            if self.text and self.text.strip() and self.target.events
            else {}
        )

    @property
    def has_ours(self) -> bool:
        return bool([*self._ours()] if self.target.events else self.text)

    def put_in(self, launcher: Sequence[str]) -> None:
        if not self.target.events:
            self.text = self.target.module(launcher)
            return
        if self.text is None:
            self.made.append([])
        self.text = self.text if self.text and self.text.strip() else "{}\n"
        found = {place[1]: (place, handler) for place, handler in self._ours()}
        for event, wanted in self.target.handlers(launcher).items():
            if event not in found:
                self._add(event, wanted)
            elif found[event][1] != wanted:  # In its place, since Codex trusts the user's hooks by theirs.
                self.text = json_edits.replaced(self.text, found[event][0], wanted)

    def take_out(self) -> None:
        if not self.target.events:
            self.text = None
        while self.text and (ours := next(self._ours(), None)):
            *group, _, _ = place = ours[0]
            is_alone = len(self._at(place[:-1])) == 1
            self.text = json_edits.removed(self.text, group if is_alone else place)
        for place in sorted(self.made, key=len, reverse=True):
            if self.text and self._at(place) in ({}, []):
                is_all = not place and self.text.strip() == "{}"
                self.text = None if is_all else json_edits.removed(self.text, place) if place else self.text
        self.made = []

    def check_writable(self) -> None:
        file = self.target.file.resolve()
        folder = next(parent for parent in file.parents if parent.exists())
        is_writable = os.access(folder, os.W_OK) and (not file.exists() or os.access(file, os.W_OK))
        if self.text != self.before and not (folder.is_dir() and is_writable):
            raise self._refusal("it is not writable", "Mend its permissions")

    def save(self) -> None:
        if self.text == self.before:
            return
        if self._read() != self.before:
            raise self._refusal("it changed just now", "Try again")
        file = self.target.file
        try:
            if self.text is None:
                file.resolve().unlink()
            else:
                mode = 0o600 if self.before is None else file.stat().st_mode & 0o777
                write_private(file, self.text.encode(errors="surrogateescape"), mode=mode)
        except OSError as error:
            raise self._refusal(error.strerror or str(error), "Mend that") from None

    def _add(self, event: str, handler: Mapping[str, Any]) -> None:
        assert self.text
        for *container, key in (["hooks"], ["hooks", event]):
            if self._at([*container, key]) is None:
                self.text = json_edits.appended(self.text, container, key, [] if container else {})
                self.made.append([*container, key])
        self.text = json_edits.appended(self.text, ["hooks", event], None, {"hooks": [handler]})

    def _ours(self) -> Iterator[tuple[Place, Mapping[str, Any]]]:
        for event, groups in table(self.settings, "hooks").items():
            for group_number, group in enumerate(groups if isinstance(groups, list) else ()):
                handlers = table(group).get("hooks")
                for handler in filter(is_ours, tables(handlers)):
                    assert handlers
                    yield ["hooks", event, group_number, "hooks", handlers.index(handler)], handler

    def _at(self, place: Place) -> Any:
        value: Any = self.settings
        with contextlib.suppress(LookupError):
            for key in place:
                value = value[key]
            return value
        return None

    def _read(self) -> str | None:
        try:
            with self.target.file.open("rb") as stream:
                data = stream.read(_SIZE_LIMIT + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._refusal(error.strerror or str(error), "Mend that") from None
        if len(data) > _SIZE_LIMIT:
            raise self._refusal("it is over 4 MB", "Make it smaller")
        return data.decode(errors="surrogateescape")  # UTF-8 is all that the agents read.

    def _check(self) -> None:
        assert self.before
        try:
            text = self.before if self.before.strip() else "{}"
            document = json_edits.parse(text, allows_comments=self.target.is_gemini_like)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"it is not JSON in UTF-8 ({error})", "Mend it") from None
        hooks = document.get("hooks", {}) if isinstance(document, dict) else None
        if not (
            isinstance(hooks, dict) and all(isinstance(hooks.get(e, []), list) for e in self.target.events)
        ):
            raise self._refusal('it is not a table, with a table of lists as its "hooks"', "Mend it")

    def _refusal(self, why: str, remedy: str) -> UsageError:
        cause = f"{self.target.file} is left as it is: {why}."
        return UsageError(cause, f"{remedy}, or name the other agents with --agent.", code="config")
