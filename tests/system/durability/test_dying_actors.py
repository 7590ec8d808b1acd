"""Any actor may die at any moment."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from harness import eventually, tree_entries
from harness.load import Load


def actors(server):
    """The path of every entry of the tree, the deepest first and the root last."""
    return [entry["path"] for entry in tree_entries(server.run("tree", "--json").json())]


def test_killing_each_actor_in_turn_loses_no_job_and_leaves_the_node_serving(server):
    # A queue has an actor only while somebody waits on it, which a busy queue's workers rarely do.
    server.spawn("work", "quiet", "--lease", "2s", "--", "cat")
    eventually(lambda: any(path.endswith("/quiet") for path in actors(server)), "a queue's actor")

    with Load(server) as load:
        load.wait_for_progress(100)
        killed = set()
        for path in actors(server):
            next_kill = time.monotonic() + 1
            may_have_left = "/queues/" in path
            if server.run("restart", path, expect=None if may_have_left else 0).returncode != 0:
                continue
            eventually(lambda: f"{path} crashed" in server.log, f"the crash of {path}")
            killed.add(path.rpartition("/")[2])

            load.wait_for_progress(50)
            assert server.run("add", "quiet", path, "--wait").stdout.strip() == path
            # The pace is the point: the restart budgets must absorb one kill a second.
            time.sleep(max(0, next_kill - time.monotonic()))

        assert killed >= {"quiet", "replica", "storage", "router", "resp", "node"}
        assert load.audit() == {}


def test_a_killed_router_is_only_a_delay_to_producers_and_to_a_blocked_worker(server):
    worker, producer, killer = server.client(), server.client(), server.client()
    with ThreadPoolExecutor() as threads:
        fetched = threads.submit(worker.call, "GETJOB", "FROM", "quiet")
        eventually(lambda: server.call("QSTAT", "quiet"), "the worker's wait")
        for kills in range(1, 11):
            added = threads.submit(producer.pipeline, [("ADDJOB", "mail", "body", 0)] * 2000)
            assert killer.call("RESTART", "router") == "OK"
            assert all(str(reply).startswith("D-") for reply in added.result())
            eventually(lambda: server.log.count("router restarted") == kills, "the restart")
        job = server.call("ADDJOB", "quiet", "body", 0)
        assert fetched.result()[0][1] == job.encode()
    assert server.call("QLEN", "mail") == 20_000


def test_a_replica_that_cannot_stay_up_stops_its_node(server):
    job = server.call("ADDJOB", "mail", "kept", 0)
    replica = next(path for path in actors(server) if path.endswith("/replica"))
    client, kills = server.client(), 0

    def killed_until_the_node_stops():
        nonlocal kills
        with contextlib.suppress(ConnectionError):
            for _ in range(5):
                kills += client.pipeline([("RESTART", replica)]) == ["OK"]
        return not server.process.running

    eventually(killed_until_the_node_stops)
    assert "its supervision tree gave up" in server.wait_for_exit().stderr
    assert kills < 500, "its supervisor was restarted again and again"
    assert server.start().call("QPEEK", "mail", 1)[0][1] == job.encode()
