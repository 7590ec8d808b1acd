"""All clients together can cost only so much. `scripts/chaos overload` does this at full size."""

import pytest

from chaos.crowds import MIB, Crowd
from harness import eventually

TIGHT = 128 * MIB


def info(server, name):
    lines = server.call("INFO", "memory", "stats").decode().split("\r\n")
    return int(dict(line.split(":") for line in lines if ":" in line)[name])


def test_clients_that_never_read_are_dropped_until_the_rest_fit(server, client):
    with Crowd(server) as crowd:
        crowd.never_read(resp=16, http=0)
        eventually(lambda: info(server, "evicted_clients") > 0)
        eventually(lambda: info(server, "mem_clients_normal") < TIGHT)
        assert "resp: dropping client" in server.log
        assert client.call("ADDJOB", "q", "x", 0).startswith("D-")
    eventually(lambda: info(server, "mem_clients_normal") < MIB)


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
