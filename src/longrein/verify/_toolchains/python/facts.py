"""What is known of Python without loading its toolchain."""

from collections.abc import Sequence

from longrein.verify._model.facts import (
    ANY_TOOL,
    CacheQuestion,
    Facts,
    NeededProgram,
    ProjectKind,
    ToolCaches,
    late,
)

_REMEDY = "Install Python to verify Python projects that have no environment of their own."
_UV = ("$HOME/.local/share/uv", "$XDG_DATA_HOME/uv", "$UV_CACHE_DIR", "$UV_PYTHON_INSTALL_DIR")
_KIND = ProjectKind(
    "Python",
    {"test": "pytest", "lint": "ruff check ."},
    own_copies={"pytest": ".venv/bin/pytest", "ruff": ".venv/bin/ruff"},
    only_if_installed=True,
)


def _caches_used(program: str, argv: Sequence[str]) -> set[str] | None:
    if not program.startswith(("python", "poetry")):
        return None
    return {ANY_TOOL, program} if program == "poetry" or "pip" in argv else set()


PYTHON = Facts(
    name="python",
    load=late("python.toolchain:Python"),
    signs=(".py", ".pyi", "pyproject.toml", "setup.cfg"),
    sources=(".py", ".pyi"),
    run_unbuilt=(".py",),
    readers=(".py",),
    run_by_no_test=("setup.py", "noxfile.py", "fabfile.py"),
    manifests=("pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "*requirements*.txt"),
    lockfiles=("uv.lock", "poetry.lock", "*requirements*.txt"),
    declarations={  # One may have only a linter's settings, or be any script.
        "pyproject.toml": rb"(?m)^\W*\[(?:project|build-system|tool\.(?:poetry|pytest))\b",
        "setup.py": rb"\b(?:setuptools|distutils)\b",
    },
    build_state=("cache__",),
    leftovers=("htmlcov", "cache__", ".egg-info"),
    markers=("pyvenv.cfg", "conda-meta"),
    never_needed=(".coverage", ".pyc", ".egg-info"),
    compiled_from=(".pyx",),
    package_folders=("site-packages",),
    environments={
        "pyvenv.cfg": (
            *("pyvenv.cfg", "bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/__editable__*.py"),
            *("lib/*/site-packages/*.egg-link", "lib/*/site-packages/*.dist-info/direct_url.json"),
        )
    },
    kinds=dict.fromkeys(("pyproject.toml", "setup.py", "requirements.txt", "Pipfile"), _KIND),
    programs=(NeededProgram("python3", _REMEDY),),
    managers={"uv.lock": "uv", "poetry.lock": "poetry"},
    linters=("ruff", "mypy"),
    needs_preparing=True,
    test_runners=("tox", "nox"),
    recipes={"nox": ("noxfile.py",)},
    module_flags={"-m": ".py"},
    test_definitions=(r"(?:async )?def test",),
    table_names=(r"\S.*?\.\w+::[^[]*",),
    snapshots=("*.ambr",),
    fixture_files={"conftest.py": late("python.edits:differs_only_in_fixtures")},
    settings_reach_down=True,
    compares_skips=True,  # A broken import behind `importorskip` needs no edit to a test.
    with_old_examples=late("python.edits:with_old_examples"),
    causes=(
        r"^E {3}",
        r"^(?:\w+\.)*\w*(?:Error|Exception)\b(?::|$)",
        r"^(?:ERROR|error): ",
        r"^Failed example:",
    ),
    habits="python.automation.habits:HABITS",
    test_commands=dict.fromkeys(("pyproject.toml", "setup.py"), "python -m pytest"),
    never_proven=("setup.py", "noxfile.py", "fabfile.py", "conftest.py", "manage.py", "*.pyi"),
    grammars={".py": "python.proof.grammar:PYTHON"},
    caches=(
        ToolCaches(ANY_TOOL, ("$PIP_CACHE_DIR", "$POETRY_CACHE_DIR")),
        ToolCaches("uv", _UV, kept=("tools",)),
    ),
    caches_used=_caches_used,
    questions=(
        CacheQuestion("uv cache dir", ("uv.lock",)),
        CacheQuestion("poetry config cache-dir", ("poetry.lock",)),
        CacheQuestion("poetry config virtualenvs.path", ("poetry.lock",)),
    ),
    writable=("VIRTUAL_ENV",),
)
