"""What a command does not need, it does not load."""

import subprocess
import sys

import longrein


def loaded_by(code):
    report = "\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code + report], text=True).split())


def test_a_public_name_loads_its_own_module_alone():
    loaded = loaded_by("from longrein import UsageError")
    assert "longrein._core.errors" in loaded
    assert not {"asyncio", "longrein._tasks"} & loaded
    assert not hasattr(longrein, "unknown")


def test_reading_the_config_loads_no_agent_and_without_a_file_no_detector(tmp_path):
    code = f"import pathlib, longrein._config as it; it.load_config(pathlib.Path({str(tmp_path)!r}))"
    assert not {"bs4", "tomllib", "longrein.agents"} & loaded_by(code)
    (tmp_path / "config.toml").write_text('[verify]\nconfine = "off"\n[telegram]\n')
    assert not {"pydantic", "longrein.agents"} & loaded_by(code)
