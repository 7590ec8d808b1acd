"""Commands that will not stop."""

import os

import pytest

from harness import eventually, is_running
from harness.bench import HELD


@pytest.mark.parametrize("end", ["max-run", "cancel", "worker killed"])
def test_a_stopped_job_leaves_no_descendant_and_no_zombie(bench, end):
    worker = bench.work("""
        sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 600' &
        (setsid sh -c 'echo $$ >> pids; exec sleep 600' &)
        echo $PPID > keeper; echo $$ >> pids; wait""")
    job = bench.add("x", "ATTEMPTS", 1, "MAXRUN", "3s" if end == "max-run" else "1h")
    pids = [int(pid) for [pid] in bench.lines("pids", 3)]
    if end != "max-run":
        assert all(map(is_running, pids))
    if end == "cancel":
        bench.server.call("CANCEL", job)
    if end == "worker killed":
        worker.kill()
        [[keeper]] = bench.lines("keeper")
        eventually(lambda: not is_running(int(keeper)))
    eventually(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in pids))


def test_a_cancel_through_another_node_stops_a_command_that_ignores_it(bench, cluster):
    bench.work("trap 'echo TERM >> signals' TERM; " + HELD, "--lease", "1h", "--grace", "2s")
    job = bench.add()
    [(pid, _)] = bench.lines("starts")
    assert cluster[1].call("CANCEL", job) == 1
    assert bench.lines("signals") == [["TERM"]]
    eventually(lambda: not is_running(int(pid)))

    bench.let_go()
    assert bench.finished(bench.add())["status"] == b"succeeded"
    assert bench.show(job).items() >= {"status": b"cancelled", "attempt": 1, "failures": 0}.items()
    assert len(bench.lines("starts")) == 2
