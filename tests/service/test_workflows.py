import subprocess
import sys

STOP_AS_A_JOB_ENDS = """\
import asyncio, pathlib
from longrein._service.runner.workflows import open_workflows
from longrein._tasks.model.standing import Ticket


async def main():
    ended = asyncio.Event()

    async def run(durability):
        ended.set()

    async with open_workflows(pathlib.Path(), run, at_once=1) as workflows:
        await workflows.start([Ticket(id="a", number=1, conversation="c", agent="any", starts=0)])
        await ended.wait()
        await asyncio.sleep(0.001)
    await asyncio.sleep(0.3)  # The rest of the daemon stops.


asyncio.run(main())
"""


def test_a_stop_while_dbos_records_the_end_of_a_job_is_quiet():
    done = subprocess.run([sys.executable, "-c", STOP_AS_A_JOB_ENDS], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
