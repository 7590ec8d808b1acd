"""Jobs that take others down with them. tests/api/scaling_test.cpp has the crash of a process
that several jobs share, and the memory cap that a new process already meets."""

import pytest

from harness import eventually, fields
from harness.bench import HELD

AT_ONCE = ("BACKOFF", "1ms", "1ms")


def test_a_job_that_kills_its_process_dies_alone(bench):
    worker = bench.work('[ "$(cat)" != 50 ] || kill -KILL $$', "--concurrency", 4)
    jobs = bench.add_many(range(101), "ATTEMPTS", 3, *AT_ONCE)
    poison = bench.finished(jobs[50])
    assert poison.items() >= {"status": b"dead", "crashes": 3, "error": b"signal SIGKILL"}.items()
    eventually(lambda: bench.counts()["succeeded"] == 100)
    assert worker.stop() == 0


@pytest.mark.parametrize("fault", ["while :; do :; done", "kill -KILL $$"], ids=["loop", "crash"])
def test_one_bad_job_costs_its_neighbours_nothing(bench, fault):
    bench.work('eval "$(cat)"', "--concurrency", 8)
    good = bench.add_many([HELD] * 7, "ATTEMPTS", 2)
    bench.lines("starts", 7)
    culprit = bench.add(fault, "ATTEMPTS", 2, "MAXRUN", "500ms", *AT_ONCE)
    assert bench.finished(culprit).items() >= {"status": b"dead", "attempt": 2}.items()
    bench.let_go()
    for job in good:
        assert bench.finished(job).items() >= {"status": b"succeeded", "attempt": 1}.items()


def test_jobs_that_run_out_of_attempts_in_a_failover_do_not_vanish(bench, cluster):
    leader = cluster.leader(bench.queue)
    bench.server = cluster.follower(bench.queue)
    jobs = bench.add_many(range(200), "ATTEMPTS", 2)
    with bench.server.connect() as client:
        def lease(count):
            got = client.call("GETJOB", "COUNT", count, "WITHLEASE", "FROM", bench.queue)
            assert len(got) == count
            return {int(job[2]): fields(job[3:])["lease"] for job in got}

        client.pipeline([["FINISH", token] if body % 10 else ["WORKING", token, "LEASE", "100ms"]
                         for body, token in lease(200).items()])
        eventually(lambda: bench.counts()["ready"] == 20)
        # They lapse one after another: before the kill, during the election and after it.
        client.pipeline([["WORKING", token, "LEASE", f"{1 + 5 * body}ms"]
                         for body, token in lease(20).items()])
        with cluster.down(leader):
            cluster.leader(bench.queue)
            eventually(lambda: bench.counts()["dead"] == 20)
        cluster.settle()

        assert bench.counts()["succeeded"] == 180
        assert [int(bench.show(job)["body"]) for job in jobs[::10]] == list(range(0, 200, 10))
        assert client.call("REDRIVE", "QUEUE", bench.queue) == 20
        assert sorted(lease(20)) == list(range(0, 200, 10))
