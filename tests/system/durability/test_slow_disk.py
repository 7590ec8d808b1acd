"""A sync takes as long as it likes."""

import select


def test_the_gateway_serves_on_while_a_lone_add_waits_for_its_sync(server_and_disk):
    server, disk = server_and_disk
    adder, other = server.client(), server.client()
    for added in range(1, 4):  # The gateway's two threads swap roles each time.
        with disk.stalled():
            adder.send("ADDJOB", "q", "x", 0)
            # The first may be read together with the add.
            assert [other.call("PING") for _ in range(3)] == ["PONG"] * 3
            assert select.select([adder.socket], [], [], 0)[0] == []
        assert adder.read().startswith("D-")
        assert other.call("QLEN", "q") == added
