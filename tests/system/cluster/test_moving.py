"""Addresses that change or clash, and the way back when a majority is gone."""

from harness import eventually


def test_a_newcomer_does_not_evict_a_member_that_is_running(new_cluster, new_server):
    cluster = new_cluster(2, shards=1)
    newcomer = new_server(
        "--join", cluster[0].cluster_address, "--advertise", cluster[1].cluster_address, start=False
    )
    newcomer.launch()
    eventually(lambda: "which this node advertises too" in newcomer.log)
    newcomer.kill()
    assert len(cluster.status()["nodes"]) == 2
    cluster.settle()


def test_members_that_have_all_moved_find_each_other_through_join(new_cluster, ports):
    cluster = new_cluster(2, shards=1)
    cluster[0].call("ADDJOB", "mail", "kept", 0)
    for node in cluster:
        node.stop()
        node.cluster_port = ports.take()
        node.cluster_address = f"127.0.0.1:{node.cluster_port}"
    cluster[1].flags = ["--join", cluster[0].cluster_address]
    for node in cluster:
        node.start()

    moved = [node.cluster_address for node in cluster]
    eventually(lambda: [member["address"] for member in cluster.status()["nodes"]] == moved)
    assert cluster[1].call("QLEN", "mail") == 1


def test_a_survivor_founds_a_new_cluster_that_others_join(new_cluster, muster):
    old, new = new_cluster(3, shards=2), new_cluster(1, shards=2)
    queues = [old.queue_on(shard) for shard in range(2)]
    old[2].kill()  # So the other two have every job.
    for queue in queues:
        old[0].call("ADDJOB", queue, "kept", 0)
    old[1].kill()
    old[0].kill()

    founder = new[0]
    founder.stop()
    founder.data = founder.data.with_name("recovered")
    muster("cluster", "recover", "--from", old[0].data, "--data", founder.data)
    founder.start()
    new.grow(3)
    with new.down(founder):
        for queue in queues:
            assert [job[2] for job in new[1].call("GETJOB", "FROM", queue)] == [b"kept"]
