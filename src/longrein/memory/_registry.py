"""Which sources there are, and which of them run unasked."""

from collections.abc import Iterable, Sequence
from importlib import import_module

from longrein._core.errors import UsageError
from longrein._core.imports.entry_points import entry_points, load
from longrein.memory._model.contract import Source
from longrein.memory._model.validation import fault_of_definition

_GROUP = "longrein.sources"
BY_DEFAULT = ("git", "docs", "files", "notes", "jsonl")
ON_REQUEST = ("transcripts", "shell")


def choose_sources(wanted: Iterable[str | Source] | None, also: Sequence[Source] = ()) -> list[Source]:
    """`also` are a caller's own, which can be named like the others."""
    given: Iterable[str | Source]
    given = [*BY_DEFAULT, *also] if wanted is None else [wanted] if isinstance(wanted, str) else wanted
    sources = [get_source(one, also) if isinstance(one, str) else _checked(one) for one in given]
    return list({source.definition.id: source for source in sources}.values())


def source_ids(also: Sequence[Source] = ()) -> list[str]:
    own = (source.definition.id for source in also)
    return list(dict.fromkeys((*BY_DEFAULT, *own, *ON_REQUEST, *entry_points(_GROUP))))


def get_source(source_id: str, also: Sequence[Source] = ()) -> Source:
    if source_id in (*BY_DEFAULT, *ON_REQUEST):
        built_in: Source = import_module(f"longrein.memory._sources.{source_id}").SOURCE
        return built_in
    for source in also:
        if source.definition.id == source_id:
            return source
    if (point := entry_points(_GROUP).get(source_id)) is None:
        raise UsageError(
            f"No source is called {source_id!r}.",
            f"Choose from: {', '.join(source_ids(also))}.",
            code="unknown-source",
        )
    loaded: Source = load(point, "source", code="source")
    if _checked(loaded).definition.id != source_id:
        cause = f"The entry point {source_id!r} is a source called {loaded.definition.id!r}."
        raise UsageError(cause, "Give both one name.", code="source")
    return loaded


def _checked(source: Source) -> Source:
    if fault := fault_of_definition(getattr(source, "definition", None)):
        cause = f"The definition of {type(source).__name__} is invalid: {fault}."
        raise UsageError(cause, "See `longrein.memory.Definition`.", code="source")
    return source
