"""The verifier of a task's attempts judges any two snapshots, with no agent."""

from longrein._config import Config
from longrein._core.disk.state import state_folder
from longrein._git.repository import open_repository
from longrein._git.snapshots import Snapshots
from longrein._git.trees import Trees
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.proof.verifier import Verifier
from longrein._tasks.store.database import State
from longrein._tasks.store.projects import ProjectFacts
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree.tracker import Tracker
from rig import repos


async def test_edits_by_anyone_are_judged_attempt_by_attempt(repo, tmp_path):
    spec, trees = TaskSpec(prompt="By hand", project=repo), Trees(open_repository(repo), tmp_path / "objects")
    with State(state_folder()) as state, Snapshots(trees) as snapshots:
        tracker = Tracker(snapshots)
        verifier = Verifier(spec, Config(), TaskStore(state), ProjectFacts(state, repo), lambda event: None)

        async def after(files):
            await tracker.before_turn()
            repos.write(repo, files)
            await tracker.after_turn(await tracker.look(), lambda path: True)
            return (await verifier.verify(tracker, project_file=None, timeout=60)).verdict

        assert await after({}) == "skipped"
        assert await after({"calc.py": repos.WRONG}) == "failed"
        assert await after({"calc.py": repos.RIGHT + "\n"}) == "passed"
