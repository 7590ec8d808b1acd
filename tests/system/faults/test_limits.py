"""Limits that more workers would multiply."""

import pytest


@pytest.mark.parametrize("workers", [1, 8])
def test_more_workers_do_not_multiply_a_rate_limit(bench, cluster, workers):
    bench.server.call("QCONFIG", bench.queue, "rate", "10/1s")
    for number in range(workers):
        bench.work("true", "--server", cluster[number % 3].address)
    jobs = bench.add_many(range(25))
    assert {bench.finished(job)["status"] for job in jobs} == {b"succeeded"}
    starts = sorted(event["at"] for job in jobs for event in bench.history(job)
                    if event["event"] == b"started")
    # A history shows the wall clock, in whole milliseconds, and a rate counts on another.
    assert min(later - start for start, later in zip(starts, starts[10:])) >= 990
