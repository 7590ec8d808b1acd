"""A rolling upgrade. A node with `--max-level 1` stands for the older version."""

from harness import Cluster, eventually

NEW = 3
OLD = ("--max-level", 1)
TOO_OLD = f"the cluster is at feature level {NEW}, and this node supports only 1"
NEW_FEATURE = ("ADDJOB", "q", "x", 0, "ONCE", "name")


def upgrade(node):
    node.flags = node.flags[len(OLD):]
    node.restart()


def levels(cluster, asked):
    status = cluster.status(asked)
    return status["level"], [member["level"] for member in status["nodes"]]


def stops_as_too_old(node):
    ended = node.launch().wait_for_exit()
    return ended.returncode == 1 and TOO_OLD in ended.stderr


def test_the_level_rises_once_the_last_member_has_it_and_then_keeps_old_nodes_out(new_server):
    cluster = Cluster(new_server, OLD, shards=2).grow(3)
    a, b, c = cluster
    with cluster.load() as load:
        upgrade(a)
        upgrade(b)
        eventually(lambda: levels(cluster, a) == (1, [NEW, NEW, 1]))
        assert "needs feature level 2" in str(a.client().refused(*NEW_FEATURE))
        waiting = f"Feature level 1. The next one waits for {cluster.id_of(c)[:8]}."
        assert waiting in a.run("cluster", "status").stdout

        b.flags[:0] = OLD  # Until the level has risen, a member may go back.
        b.restart()
        eventually(lambda: levels(cluster, a) == (1, [NEW, 1, 1]))
        upgrade(b)
        load.wait_for_progress()
        upgrade(c)
        for node in cluster:
            eventually(lambda: levels(cluster, node) == (NEW, [NEW, NEW, NEW]))
        load.wait_for_progress()
        assert load.audit() == {}
    cluster.settle()
    a.call(*NEW_FEATURE)
    assert b.client().refused(*NEW_FEATURE).code == "CONFLICT"

    assert stops_as_too_old(new_server(*OLD, "--join", a.cluster_address, start=False))
    c.stop()
    c.flags[:0] = OLD
    assert stops_as_too_old(c)
    assert levels(cluster, a) == (NEW, [NEW, NEW, NEW])


def test_a_member_that_is_down_holds_the_level_until_it_is_removed(new_server):
    cluster = Cluster(new_server, OLD, shards=1).grow(3)
    a, b, c = cluster
    c.kill()
    upgrade(a)
    upgrade(b)
    eventually(lambda: levels(cluster, a) == (1, [NEW, NEW, 1]))
    eventually(lambda: a.run("cluster", "remove", cluster.id_of(c)))
    eventually(lambda: levels(cluster, a) == (NEW, [NEW, NEW]))
    assert stops_as_too_old(c), "its folder knows nothing of the new level, so its peers must say"
