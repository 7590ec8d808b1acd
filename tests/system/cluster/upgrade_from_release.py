"""A rolling upgrade under load from the last release. scripts/upgrade runs this."""

import os
import shutil

from chaos.clock import WallClock
from harness import Cluster, eventually, fields, program

RELEASED = os.environ["MUSTER_RELEASED"]
LARGE = os.urandom(5 << 20)


def released(new_server):
    def make(*flags, start=True):
        node = new_server(*flags, start=False)
        node.program = RELEASED
        return node.start() if start else node

    return make


def switch(node, to, *flags):
    node.stop()
    node.program, node.flags = to, list(flags)
    node.start()


def test_a_cluster_is_upgraded_taken_back_and_upgraded_again_under_load(new_server):
    cluster = Cluster(released(new_server)).grow(3)
    old_level = cluster.status()["level"]
    call = cluster[0].call
    call("TADD", "log", "record")
    delayed = call("ADDJOB", "later", "x", 0, "DELAY", "30d", "KEY", "k")
    steps = [*((node, program("muster"), "--max-level", old_level) for node in cluster),
             (cluster[1], RELEASED), *((node, program("muster")) for node in cluster)]
    with cluster.load(body_bytes=3000) as load:
        for node, *version in steps:
            load.wait_for_progress()
            assert cluster.status()["level"] == old_level
            switch(node, *version)
            cluster.settle()
            node.call("ADDJOB", "large", LARGE, 0)
        eventually(lambda: cluster.status()["level"] > old_level)
        load.wait_for_progress()
        assert load.audit() == {}
    assert [record[3] for record in call("TREAD", "log", 0, 0)] == [b"record"]
    assert fields(call("SHOW", delayed))["status"] == b"scheduled"
    assert [call("GETJOB", "FROM", "large")[0][2] == LARGE for _ in steps] == [True] * len(steps)
    assert call("QLEN", "large") == 0


def test_a_folder_that_is_upgraded_after_a_year_keeps_its_records(new_server, tmp_path):
    node = released(new_server)()
    node.call("TADD", "log", "record")
    node.stop()
    WallClock(node, tmp_path / "clock").set_off(365 * 86_400)
    node.program = program("muster")
    node.start()
    node.call("TADD", "log", "another")
    assert [record[3] for record in node.call("TREAD", "log", 0, 0)] == [b"record", b"another"]


def test_a_wiped_member_with_peers_rejoins_members_of_the_release(new_server):
    cluster = Cluster(released(new_server)).grow(3)
    cluster[0].call("ADDJOB", "mail", "kept", 0)
    node = cluster[0]
    node.stop()
    shutil.rmtree(node.data)
    node.program = program("muster")
    node.flags = ["--peers", ",".join(each.cluster_address for each in cluster)]
    with cluster.down(*cluster.others(node)):
        node.launch()
        newcomer = released(new_server)("--join", node.cluster_address, start=False).launch()
        eventually(lambda: "waits for its peers" in newcomer.log)
        newcomer.kill()
    eventually(lambda: "serving on" in node.process.stderr)
    cluster.settle()
    assert node.call("QLEN", "mail") == 1
