"""Workers that stop, or lose their connection."""

import signal

import pytest

from harness.bench import HELD, await_log
from harness.proxy import Proxy


def test_a_draining_worker_is_not_taken_for_dead(bench):
    worker = bench.work("echo $$ >> starts; sleep 4", "--lease", "1s", "--grace", "1m")
    job, later = bench.add(), bench.add()
    bench.lines("starts")
    assert worker.stop() == 0
    assert bench.show(job).items() >= {"status": b"succeeded", "attempt": 1, "lapses": 0}.items()
    assert bench.show(later).items() >= {"status": b"ready", "releases": 0}.items()


@pytest.mark.parametrize("grace, second_signal", [("200ms", False), ("1h", True)])
def test_a_forced_stop_hands_the_job_back_for_free(bench, grace, second_signal):
    worker = bench.work("trap 'echo TERM >> signals; exit 0' TERM; " + HELD, "--grace", grace)
    job = bench.add("x", "ATTEMPTS", 1)
    bench.lines("starts")
    worker.signal(signal.SIGTERM)
    if second_signal:
        await_log(worker, "stopping")
        worker.signal(signal.SIGINT)
    assert worker.wait() == 0
    assert bench.lines("signals") == [["TERM"]]
    assert bench.show(job).items() >= {"status": b"ready", "attempt": 0, "releases": 1}.items()


def test_a_worker_resumes_after_resets_and_through_another_node_after_silence(bench, cluster):
    with Proxy(bench.server.port) as proxy:
        worker = bench.work("cat", "--lease", "1s", "--server", f"{proxy.address},{proxy.address}")
        for _ in range(3):
            bench.await_fetches(1)
            proxy.reset()
            assert bench.finished(bench.add("after a reset"))["result"] == b"after a reset"
        assert worker.stop() == 0

        servers = f"{proxy.address},{cluster[1].address}"
        worker = bench.work("cat", "--lease", "1s", "--server", servers)
        bench.await_fetches(1)
        proxy.silent = True
        await_log(worker, f"{proxy.address}: no answer")
        assert bench.finished(bench.add("after silence"))["result"] == b"after silence"
        await_log(worker, "back in touch")
