"""What should not be on a cluster port is refused, and disturbs nobody."""

import contextlib
import random
import shutil
import struct

from harness import PATIENCE, eventually

PREAMBLE = b"MUSTER\x02\x02"  # Then frames: a length of four bytes, and a message.

NONSENSE = {
    "incompatible version": b"MUSTER\xc8\xc9",
    "not a Muster cluster port": b"GET / HTTP/1.1\r\n\r\n",
    "a frame of 4294967295 bytes": PREAMBLE + struct.pack("<I", 2**32 - 1),
    "cannot be read": PREAMBLE + struct.pack("<I", 16) + b"\xff" * 16,
}


def assert_hung_up_on(node, data):
    with node.host.connect(node.cluster_port, PATIENCE) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(data)
            while connection.recv(1 << 16):
                pass


@contextlib.contextmanager
def undisturbed(cluster):
    def upsets():
        events = ("leads shard", "lost touch", "crashed")
        return [[node.log.count(event) for event in events] for node in cluster]

    with cluster.load() as load:
        load.wait_for_progress()
        before = upsets()
        yield
        load.wait_for_progress()
        assert upsets() == before
        assert load.take_failures() == []
        assert load.audit() == {}


def test_nonsense_on_the_cluster_port_is_refused_with_its_cause(cluster):
    node = cluster[0]
    noise = random.Random(1)
    with undisturbed(cluster):
        for cause, data in NONSENSE.items():
            assert_hung_up_on(node, data)
            eventually(lambda: cause in node.log)
        assert_hung_up_on(node, noise.randbytes(1 << 20))
        for size in range(1, 50):
            assert_hung_up_on(node, PREAMBLE + struct.pack("<I", size) + noise.randbytes(size))
        assert_hung_up_on(node, PREAMBLE + struct.pack("<I", 100) + b"and then silence")


def test_a_peer_of_another_cluster_is_refused(new_cluster):
    ours, theirs = new_cluster(2, shards=1), new_cluster(3, shards=1)

    # Our node takes over the address of one of theirs, whose peers go on dialling it.
    vacated = theirs.follower("q")
    vacated.kill()
    shutil.rmtree(vacated.data)
    vacated.flags = ["--join", ours[0].cluster_address]
    theirs.nodes.remove(vacated)
    ours.nodes.append(vacated.start())
    ours.settle()

    with undisturbed(ours), undisturbed(theirs):
        for node in (vacated, *theirs):
            eventually(lambda: "belong to different clusters" in node.log, f"{node} to object")
    assert [member["up"] for member in theirs.status()["nodes"]].count(True) == 2
    ours.settle()
