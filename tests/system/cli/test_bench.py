import pytest

from harness import eventually, program
from harness.resp import fields


def bench(server, *flags):
    return program("muster"), "bench", "--server", server.address, *flags


def test_it_counts_what_the_server_counts_and_clears_what_a_run_left(server, processes):
    server.call("ADDJOB", "muster-bench.q1", "left over", 0)
    flags = "--seconds", 1, "--producers", 2, "--consumers", 2, "--queues", 2, "--batch", 5
    result = processes.run(*bench(server, *flags, "--json")).json()
    stats = [fields(server.call("QSTAT", f"muster-bench.q{number}")) for number in range(2)]
    assert result["added"] == result["acked"] == sum(stat["succeeded"] for stat in stats) > 0
    assert [stat["cancelled"] for stat in stats] == [0, 1]


def test_a_refusal_ends_the_run_with_its_cause(server, processes):
    run = processes.spawn(*bench(server, "--seconds", 600))
    eventually(lambda: server.call("QSTAT", "muster-bench.q0"), "the queue")
    server.call("PAUSE", "muster-bench.q0", "in")
    assert (run.wait(), run.stdout) == (1, "")
    assert "paused" in run.stderr


def test_a_run_that_measured_next_to_nothing_gives_no_rate(server, processes):
    server.call("QCONFIG", "muster-bench.q0", "rate", "4/2s")
    flags = "--seconds", 1, "--producers", 1, "--consumers", 1
    run = processes.run(*bench(server, *flags), expect=1)
    assert run.stdout == "" and "raise --seconds" in run.stderr


@pytest.mark.parametrize("flags, complaint", [
    (["--bytes", 8], "--bytes must be at least 16"),
    (["--queues", 17], "needs a producer and a consumer"),
    (["--bytes", 1 << 20, "--batch", 1000], "more than 1 GiB"),
])
def test_wrong_usage_is_explained(server, processes, flags, complaint):
    assert complaint in processes.run(*bench(server, *flags), expect=2).stderr
