"""All clients together can cost only so much. `scripts/chaos overload` does this at full size."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from chaos.crowds import MIB, Crowd, statistic
from chaos.overload import MOST_MEGABYTES
from harness import SANITIZED, THREAD_SANITIZED, encode, eventually

TIGHT = 80 * MIB


@pytest.mark.skipif(THREAD_SANITIZED, reason="it makes so large an entry miss its deadline")
def test_clients_that_never_read_are_dropped_until_the_rest_fit(server, client):
    with Crowd(server) as crowd:
        crowd.never_read(resp=16, http=0)
        eventually(lambda: statistic(server, "evicted_clients") > 0)
        eventually(lambda: statistic(server, "mem_clients_normal") < TIGHT)
        eventually(lambda: "resp: dropping client" in server.log)
        assert client.call("ADDJOB", "q", "x", 0).startswith("D-")
    eventually(lambda: statistic(server, "mem_clients_normal") < MIB)


def assert_memory_is_bounded_until(server, condition):
    sizes = []
    eventually(lambda: sizes.append(server.process.resident_megabytes()) or condition())
    assert SANITIZED or max(sizes) < MOST_MEGABYTES


def test_300_clients_that_never_read_cost_little(server):
    with Crowd(server) as crowd:
        crowd.never_read(resp=200, http=100)
        assert_memory_is_bounded_until(server, lambda: statistic(server, "evicted_clients") > 0)
        assert_memory_is_bounded_until(
            server, lambda: statistic(server, "mem_clients_normal") < TIGHT)


@pytest.mark.skipif(THREAD_SANITIZED, reason="it makes so large an entry miss its deadline")
def test_a_pipeline_of_the_largest_bodies_is_taken_as_the_node_gets_through_it(server, client):
    add, count = encode("ADDJOB", "q", b"x" * (16 * MIB), 0), 12

    def add_all():
        for _ in range(count):
            client.send_raw(add)
        return [client.read() for _ in range(count)]

    held = []
    with ThreadPoolExecutor() as pool:
        added = pool.submit(add_all)
        eventually(lambda: held.append(statistic(server, "mem_clients_normal")) or added.done())
    assert [str(job)[:2] for job in added.result()] == ["D-"] * count
    assert max(held) < 20 * MIB


def test_clients_that_send_much_behind_a_waiting_fetch_are_dropped(server):
    with contextlib.ExitStack() as stack:
        for _ in range(9):
            client = stack.enter_context(server.connect())
            with contextlib.suppress(ConnectionError):
                client.send_raw(b"GETJOB FROM empty\r\n" + b"PING\r\n" * (15 * MIB // 6))
        eventually(lambda: statistic(server, "evicted_clients") > 0)


@pytest.mark.parametrize("resp, http, refusal", [
    (12, 0, b"-UNAVAILABLE "), (0, 12, b"HTTP/1.1 503"),
])
def test_large_commands_that_do_not_fit_together_are_refused(server, resp, http, refusal):
    def answers():
        for each in senders:
            each.setblocking(False)
            try:
                yield each.recv(1000)
            except (BlockingIOError, ConnectionError):
                pass

    with Crowd(server) as crowd:
        senders = crowd.never_finish(resp, http)
        answer = eventually(lambda: max(answers(), default=None))
        assert answer.startswith(refusal) and b"overloaded" in answer
    assert server.call("QLEN", "q") == 0
