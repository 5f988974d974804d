import shutil
import subprocess
from pathlib import Path

from ticket_source import SOURCE

from longrein.testing import check_source


def test_it_conforms(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("fixture"), tmp_path / "project")
    subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)

    def add(text):
        tickets = project / "tickets"
        (tickets / f"{len(list(tickets.iterdir())) + 1}.txt").write_text(text)

    check_source(SOURCE, project, add)
