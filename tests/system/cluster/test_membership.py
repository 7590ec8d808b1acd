"""Nodes join and leave a cluster that is serving."""

import shutil


def assert_nothing_failed(load):
    assert load.take_failures() == []
    assert load.audit() == {}


def test_a_node_with_data_grows_into_three_and_five_while_it_serves(new_cluster):
    cluster = new_cluster(1, shards=5)
    founder = cluster[0]
    with cluster.load() as load:
        for size in (3, 5):
            load.wait_for_progress(500)
            while len(cluster.nodes) < size:
                load.include(cluster.add())
            cluster.settle()

        shards = cluster.shards()
        for node in cluster:
            assert sum(node is shard.leader for shard in shards) == 1
            assert sum(node in shard.voters for shard in shards) == 3
        load.wait_for_progress(200)
        assert load.take_failures() == []

        # What it held alone must now be on the others.
        founder.kill()
        load.wait_for_progress(200, through=cluster.others(founder))
        assert load.audit() == {}


def test_a_live_node_and_a_dead_one_are_removed(new_cluster):
    cluster = new_cluster(5)
    live = cluster.leader(cluster.queue_on(0))  # Shard 0 holds the roster.
    dead = cluster.leader(cluster.queue_on(1))
    with cluster.load(*cluster.others(live, dead)) as load:
        load.wait_for_progress(200)
        cluster.remove(live)
        assert "removed from its cluster" in live.wait_for_exit().stderr
        assert "removed from its cluster" in live.try_start().stderr
        cluster.settle()
        load.wait_for_progress(200)
        assert load.take_failures() == []

        dead.kill()
        load.wait_for_progress(200)
        cluster.remove(dead)
        cluster.settle()

        # It does not know of its removal, and learns of it from the others.
        assert "removed from its cluster" in dead.launch().wait_for_exit().stderr
        load.wait_for_progress(200)
        cluster.settle()
        assert load.audit() == {}


def test_wiped_nodes_rejoin_as_new_members(cluster):
    founder, second, third = cluster
    old_ids = {cluster.id_of(node) for node in cluster}

    def wipe(node):
        node.kill()
        shutil.rmtree(node.data)

    with cluster.load(third) as load:
        load.wait_for_progress(200)
        wipe(second)
        second.start()
        cluster.settle()

        load.wait_for_progress(200)
        wipe(founder)
        ended = founder.launch().wait_for_exit()
        assert ended.returncode == 1
        assert "To rejoin, move its data folder away and start it with --join" in ended.stderr

        shutil.rmtree(founder.data)
        founder.flags = ["--join", third.cluster_address]
        founder.start()
        cluster.settle()
        ids = {cluster.id_of(node) for node in cluster}
        assert ids & old_ids == {cluster.id_of(third)}

        # The newcomers are a majority, so this shows that they hold everything.
        load.include(second)
        load.wait_for_progress(200)
        third.kill()
        load.wait_for_progress(200, through=[second])
        assert load.audit() == {}
