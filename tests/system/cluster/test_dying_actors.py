"""Any actor may die at any moment, on a leader or on a follower."""

import time

from harness import eventually, tree_entries


def actors(cluster, node):
    """The paths in one node's tree, without its name: the deepest first and the root last."""
    trees = [tree for tree in node.run("tree", "--json").json()
             if tree["node"] == cluster.id_of(node)]
    return [entry["path"].partition("/")[2] for entry in tree_entries(trees)]


def test_killing_each_actor_of_a_follower_and_of_a_leader_loses_nothing(new_cluster):
    cluster = new_cluster(3, shards=2)
    quiet = cluster.queue_on(0, "quiet")
    # A queue has an actor only while somebody waits on it, which a busy queue's workers rarely do.
    cluster[0].spawn("work", quiet, "--server", cluster.addresses, "--lease", "2s", "--", "cat")

    def leaders_actors():
        paths = actors(cluster, cluster.leader(quiet))
        return any(path.endswith(quiet) for path in paths) and paths

    paths = [path for path in eventually(leaders_actors) if "/shard-1" not in path]
    names = {path.rpartition("/")[2] for path in paths}
    assert names >= {quiet, "replica", "storage", "cluster", "router", "resp", ""}

    def kill(node, path):
        """From another node, which the path's first part then tells where to go."""
        crash = f"{path or 'node'} crashed"
        crashes = node.log.count(crash)
        cluster.others(node)[0].run("restart", f"{cluster.id_of(node)[:8]}/{path}".rstrip("/"))
        eventually(lambda: node.log.count(crash) > crashes, f"the crash of {path}")

    with cluster.load() as load:
        load.wait_for_progress()
        for path in paths:
            next_kill = time.monotonic() + 1
            if "/queues/" not in path:
                kill(cluster.follower(quiet), path)
                load.wait_for_progress()
            if "/queues/" not in path or path.endswith(quiet):
                kill(cluster.leader(quiet), path)
                load.wait_for_progress()
            assert cluster[1].run("add", quiet, path, "--wait").stdout.strip() == path
            # The restart budgets absorb one kill a second on each node.
            time.sleep(max(0, next_kill - time.monotonic()))

        cluster.settle()
        assert load.audit() == {}
