"""All clients together can cost only so much. `scripts/chaos overload` does this at full size."""

import contextlib

import pytest

from chaos.crowds import MIB, Crowd, statistic
from harness import eventually

TIGHT = 128 * MIB


def test_clients_that_never_read_are_dropped_until_the_rest_fit(server, client):
    with Crowd(server) as crowd:
        crowd.never_read(resp=16, http=0)
        eventually(lambda: statistic(server, "evicted_clients") > 0)
        eventually(lambda: statistic(server, "mem_clients_normal") < TIGHT)
        eventually(lambda: "resp: dropping client" in server.log)
        assert client.call("ADDJOB", "q", "x", 0).startswith("D-")
    eventually(lambda: statistic(server, "mem_clients_normal") < MIB)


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
