"""The short form of the fault run in benchmarks/serve.py."""

from rig.fault_run import fault_run


def test_kills_and_faults_lose_nothing_and_keep_the_order(daemon, tmp_path):
    daemon.forker = None  # Messages also arrive while it is still loading.
    outcome = fault_run(daemon, tmp_path, seed=1, messages=40, conversations=5, kills=3)
    assert (outcome.lost + outcome.given_up, outcome.out_of_order, outcome.orphans) == ([], [], [])
    assert outcome.unexplained_duplicates == 0
    assert outcome.faults
    assert outcome.interrupted
