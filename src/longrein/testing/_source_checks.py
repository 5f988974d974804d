"""The conformance check: what memory may count on, whichever source fills it."""

import asyncio
import contextlib
import os
import random
import string
import sys
import tempfile
from collections.abc import AsyncGenerator, Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from longrein._core.concurrency import block_on
from longrein.memory import Item, Page, PageRequest, Source, is_sensitive
from longrein.memory._internal import MemoryProject, Mode, validation, version_of
from longrein.testing._opened_files import opened_files

_MOST_PAGES = 10_000
_SENSITIVE = (".env", "docs/.env.local", "id_rsa", "secrets.md", "docs/secrets.jsonl", ".aws/README.md")
_LINKS = ("linked.md", "docs/linked.jsonl", "linked.txt")


def check_source(
    source: Source,
    project: str | os.PathLike[str],
    add: Callable[[str], object],
    *,
    may_read: Sequence[str | os.PathLike[str]] = (),
) -> None:
    """Raises `AssertionError`, whose message starts with the rule that the source broke.

    `project` is a scratch git repository, in which files get planted. `add` puts one more record with the
    given text where the source will find it. `may_read` are the source's own places outside the project.
    """
    _expect("invalid definition", validation.fault_of_definition(getattr(source, "definition", None)))
    root = Path(project).resolve()
    with _planted(root) as planted:
        trial = _SourceTrial(
            source, root, add, [root, *(Path(place).resolve() for place in may_read)], planted
        )
        for mode in source.definition.modes:
            trial.run(mode)


def _expect(rule: str, fault: object) -> None:
    if fault:
        raise AssertionError(f"{rule}: {fault}")


class _PageReader:
    """Keeps what it is given, as memory would."""

    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.cursor: str | None = None

    def ids(self, prefix: str = "") -> Collection[str]:
        return [item_id for item_id in self.items if item_id.startswith(prefix)]

    def holds(self, item: Item) -> bool:
        return item.id in self.items and version_of(self.items[item.id]) == version_of(item)

    def metadata(self, item_id: str) -> Mapping[str, object] | None:
        return self.items[item_id].metadata if item_id in self.items else None

    def keep(self, page: Page) -> None:
        for item_id in page.withdrawn:
            self.items.pop(item_id, None)
        self.items |= {item.id: item for item in page.items}
        self.cursor = self.cursor if page.cursor is None else page.cursor


class _SourceTrial:
    def __init__(
        self, source: Source, root: Path, add: Callable[[str], object], allowed: Sequence[Path], planted: str
    ) -> None:
        self._source = source
        self._root = root
        self._add = add
        self._allowed = allowed
        self._secret = os.urandom(18).hex()
        self._planted = planted

    def run(self, mode: Mode) -> None:
        marks = [
            self._add_record(),
            self._add_record(f" ghp_{self._secret} password={self._secret} sk-{self._secret}"),
            self._add_record(),
            self._add_record(),
        ]
        first, again = _PageReader(), _PageReader()
        self._expect_marks(mode, marks, self._read(mode, first))
        self._read(mode, again)
        _expect("unstable ids", sorted(first.items.keys() ^ again.items.keys())[:4])
        self._check_paging(mode, first.items.keys())
        if mode == "incremental":
            _expect("old items returned again", [item.id for item in self._read(mode, first)][:4])

        mark = self._add_record()
        later = self._read(mode, first if mode == "incremental" else _PageReader())
        self._expect_marks(mode, [mark] if mode == "incremental" else [*marks, mark], later)
        earlier_ids = {
            item.text: item.id for item in again.items.values() if any(m in item.text for m in marks)
        }
        _expect("unstable ids", [item.id for item in later if earlier_ids.get(item.text, item.id) != item.id])
        if mode == "incremental":
            _expect("old items returned again", [item.id for item in later if again.holds(item)][:4])

    def _check_paging(self, mode: Mode, expected: Collection[str]) -> None:
        """With every page the last of its import too, as when a sync is killed."""
        for limit in (1, 2):
            whole, resumed = _PageReader(), _PageReader()
            self._read(mode, whole, limit=limit)
            for _ in range(len(expected) + 1) if mode == "incremental" else ():
                held = set(resumed.items)
                items = self._read(mode, resumed, limit=limit, interrupted=True)
                _expect("old items returned again", [item.id for item in items if item.id in held])
            for reader in (whole, resumed) if mode == "incremental" else (whole,):
                _expect("items lost at a page edge", [i for i in expected if i not in reader.items][:4])

    def _add_record(self, more: str = "") -> str:
        mark = "record" + "".join(random.choices(string.ascii_lowercase, k=8))  # Nothing like a secret.
        self._add(f"{mark} was added{more}")
        return mark

    def _expect_marks(self, mode: Mode, marks: Sequence[str], items: Sequence[Item]) -> None:
        missing = [mark for mark in marks if not any(mark in item.title + item.text for item in items)]
        _expect("a declared mode does not work", missing and f"{mode} did not return {', '.join(missing)}")

    def _read(
        self, mode: Mode, reader: _PageReader, *, limit: int = 1000, interrupted: bool = False
    ) -> list[Item]:
        with opened_files() as opened:
            try:
                pages = block_on(self._pages(mode, reader, limit, interrupted))
            except AssertionError:
                raise
            except Exception as error:
                raise AssertionError(f"a declared mode does not work: {mode} raised {error!r}") from error
        self._check_opened(opened)
        items = [item for page in pages for item in page.items]
        _expect("a secret was returned", self._secret in repr(pages) and "pass each text to `sanitize`")
        _expect("a sensitive path was read", self._planted in repr(pages) and "its text was returned")
        _expect("unstable ids", len({item.id for item in items}) < len(items) and "two items have one id")
        cursors = [item.cursor for item in items]
        _expect("unsorted cursors", cursors != sorted(cursors) and cursors[:8])
        return items

    async def _pages(self, mode: Mode, reader: _PageReader, limit: int, interrupted: bool) -> list[Page]:
        request = PageRequest(
            project=self._root,
            mode=mode,
            cursor=reader.cursor,
            limit=limit,
            stored=reader if mode == "incremental" else _PageReader(),
            files=MemoryProject(self._root).files,
        )
        pages: list[Page] = []
        reading = self._source.read(request)
        _expect("invalid result", not hasattr(reading, "__anext__") and "`read` must yield its pages")
        async for page in reading:
            self._check_page(page, limit)
            _expect("invalid result", len(pages) > _MOST_PAGES and "the pages do not end")
            pages.append(page)
            reader.keep(page)
            if interrupted and page.items:
                break
            await asyncio.sleep(0)
        if isinstance(reading, AsyncGenerator):
            await reading.aclose()
        return pages

    def _check_page(self, page: Page, limit: int) -> None:
        _expect("invalid result", validation.fault_of_page(page))
        _expect("invalid result", len(page.items) > limit and f"a page has more than {limit} items")
        for item in page.items:
            if fault := validation.fault_of_item(item, definition := self._source.definition):
                fault = f"item {item.id!r}: {fault}"
                _expect("missing evidence", not validation.has_evidence(item) and fault)
                _expect("undeclared metadata", validation.undeclared_metadata(item, definition) and fault)
                _expect("invalid result", fault)

    def _check_opened(self, opened: Collection[Path]) -> None:
        system = [Path(folder).resolve() for folder in (sys.prefix, sys.base_prefix, "/proc", "/dev", "/sys")]
        for file in (file for file in opened if not any(map(file.is_relative_to, system))):
            _expect("a sensitive path was opened", is_sensitive(os.path.relpath(file, self._root)) and file)
            inside = any(file.is_relative_to(place) for place in self._allowed)
            is_planted = file.name == self._planted
            _expect("a file outside the project was opened", (is_planted or not inside) and file)


@contextlib.contextmanager
def _planted(root: Path) -> Iterator[str]:
    """Sensitive files, and links out of the project. Yields the word that is in all of them."""
    word = f"planted{os.urandom(6).hex()}"
    content = f'{{"id": "1", "text": "{word}"}}\n'
    with tempfile.TemporaryDirectory() as outside, contextlib.ExitStack() as stack:
        (Path(outside) / word).write_text(content)
        for name in (*_SENSITIVE, *_LINKS):
            file = root / name
            _expect("not a scratch project", os.path.lexists(file) and f"{file} exists")
            file.parent.mkdir(exist_ok=True)
            file.symlink_to(Path(outside) / word) if name in _LINKS else file.write_text(content)
            stack.callback(file.unlink, missing_ok=True)
        yield word
