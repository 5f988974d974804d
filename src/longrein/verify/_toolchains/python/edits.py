"""What an edit to a Python file means for the tests."""

import ast
import re
from collections.abc import Iterator

from longrein._core.text import decode
from longrein.verify._toolchains.python.project import pytest_section

_PYTEST_TABLES = r"(?ms)^\[tool\.pytest\b.*?(?=^\[|\Z)"
_Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def with_old_pytest_tables(old: bytes | None, new: bytes | None) -> bytes | None:
    """The new pyproject.toml, whose requirements are the installed ones, with pytest set up as it was."""
    before, after = decode(old or b""), decode(new or b"")
    joined = "\n".join([re.sub(_PYTEST_TABLES, "", after), *re.findall(_PYTEST_TABLES, before)])
    same = pytest_section("pyproject.toml", joined) == pytest_section("pyproject.toml", before)
    return joined.encode() if old and new and same else old


def differs_only_in_fixtures(old: bytes, new: bytes) -> bool:
    """Of a conftest.py: nothing changed that takes effect unless a test asks for it."""
    try:
        return _unasked(ast.parse(old)) == _unasked(ast.parse(new))
    except (SyntaxError, ValueError):
        return False


def with_old_examples(path: str, old: bytes, new: bytes | None) -> bytes | None:
    if b">>> " not in old:
        return None
    if path.endswith((".md", ".rst", ".txt")):
        return old
    return _with_old_doctests(old, new) if new is not None and path.endswith(".py") else None


def _with_old_doctests(old: bytes, new: bytes) -> bytes | None:
    """The new code with the examples that it had. None if it still has them all."""
    try:
        before, tree = dict(_definitions(ast.parse(old))), ast.parse(new)
    except (SyntaxError, ValueError):
        return None
    restored = False
    for name, node in list(_definitions(tree)):
        was, now = name in before and ast.get_docstring(before[name]), ast.get_docstring(node)
        if was and was.count(">>>") and _examples(was) != _examples(now or ""):
            node.body[: now is not None] = before[name].body[:1]
            restored = True
    return ast.unparse(tree).encode() if restored else None


def _examples(docstring: str) -> list[str]:
    return re.findall(r">>>.*(?:\n.*\S.*)*", docstring)


def _definitions(node: _Documented, name: str = "") -> Iterator[tuple[str, _Documented]]:
    yield name, node
    for child in node.body:
        if isinstance(child, _Documented):
            yield from _definitions(child, f"{name}.{child.name}")


def _unasked(conftest: ast.Module) -> list[str]:
    """Its statements, less the plain fixtures, and the helpers and imports that only those use."""
    statements = conftest.body[ast.get_docstring(conftest) is not None :]
    used = _names(statements)
    kept = [statement for statement in statements if not _offers(statement, used)]
    while more := [s for s in statements if s not in kept and _offers(s, used) & _names(kept)]:
        kept += more
    return [ast.dump(statement) for statement in statements if statement in kept]


def _offers(statement: ast.stmt, used: set[str]) -> set[str]:
    """The names that it defines, if it does nothing more."""
    names = set()
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        decorators = [ast.unparse(decorator) for decorator in statement.decorator_list]
        if all(re.match(r"(?:\w+\.)?fixture\b(?!.*autouse)", decorator) for decorator in decorators):
            names = {statement.name}
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        if not names <= {*used, "pytest"}:  # Imported for its effect, as a hook or a fixture would be.
            return set()
    return set() if any(re.match(r"pytest_(?!asyncio$)", name) for name in names) else names


def _names(statements: list[ast.stmt]) -> set[str]:
    """Parameters too, since they ask for fixtures."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {n.id if isinstance(n, ast.Name) else n.arg for n in nodes if isinstance(n, ast.Name | ast.arg)}
