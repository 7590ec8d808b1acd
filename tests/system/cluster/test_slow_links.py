"""Large jobs cross slow links once, and hold up neither heartbeats nor other shards."""

import contextlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Cluster, eventually
from harness.freight import LARGEST, Freight
from harness.slow_links import SlowLinks

RATE, DELAY = 5_000_000, 0.02
# The links run in this process, which a busy machine can stall for a second. The largest job still
# takes longer than this to cross one.
PATIENT = ("--election-timeout", "2500ms")
BODY = random.Random(1).randbytes(LARGEST)


@pytest.fixture
def links():
    with SlowLinks(RATE, DELAY) as links:
        yield links


@pytest.fixture
def new_slow_cluster(links, new_server):
    def behind_links(*flags, start):
        return links.put_before(new_server(*flags, start=False)).start()

    return lambda *flags: Cluster(behind_links, (*PATIENT, *flags)).grow(3)


@contextlib.contextmanager
def no_upset(nodes):
    def upsets():
        events = ("leads shard", "lost touch", "crashed")
        return [{event: node.log.count(event) for event in events} for node in nodes]

    before = upsets()
    yield
    assert upsets() == before


def between_nodes(muster, folder):
    muster("certs", "--dir", folder, "node")
    files = {"cert": "node.pem", "key": "node.key", "ca": "ca.pem"}
    return "--cluster-tls", json.dumps({name: str(folder / file) for name, file in files.items()})


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_the_largest_job_crosses_each_link_once(new_slow_cluster, links, muster, tmp_path, tls):
    cluster = new_slow_cluster(*between_nodes(muster, tmp_path / "certs") if tls else ())
    large, *others = (cluster.queue_on(shard) for shard in range(cluster.shard_count))
    follower = cluster.follower(large)
    clients = [node.client() for node in cluster]

    def beside_small_jobs(*command):
        """Returns its reply, and how many copies of the body it has cost."""
        before, rounds = links.carried, 0
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(follower.call, *command)
            while not reply.done():
                clients[rounds % 3].call("ADDJOB", others[rounds // 3 % 3], "small", 0)
                rounds += 1
        assert rounds > 3, "small jobs have waited for the large one"
        return reply.result(), (links.carried - before) / LARGEST

    with no_upset(cluster):
        job, copies = beside_small_jobs("ADDJOB", large, BODY, 0)
        assert 2.5 < copies < 3.25, "one to the leader, and one to each follower"
        [(_, granted, body)], copies = beside_small_jobs("GETJOB", "FROM", large)
        assert (granted.decode(), body == BODY) == (job, True)
        assert 1 < copies < 1.25


def test_a_mixed_load_brings_no_election_and_no_loss(new_slow_cluster, links):
    cluster = new_slow_cluster()
    freight = Freight(cluster, [cluster.queue_on(shard, "freight") for shard in range(4)])
    with no_upset(cluster), cluster.load(pause=0.2) as load:
        freight.carry_each(clients=4)
        load.wait_for_progress(1)
        assert freight.troubles == [] and load.take_failures() == []
        # To the leader, to two followers, and back in a grant.
        assert 1.5 < links.carried / freight.added_bytes < 4.5
        links.rate, links.delay = 100 * RATE, 0
        assert freight.audit() == {} and load.audit() == {}


def test_a_snapshot_with_a_large_job_crosses_once(links, new_server):
    cluster = Cluster(new_server, shards=1)
    founder = links.put_before(cluster.add(start=False)).start()
    kept = 10 << 20
    founder.call("ADDJOB", "kept", BODY[:kept], 0)
    # Enough for a checkpoint, after which the log no longer reaches back to its start.
    founder.call("QCONFIG", "passing", "retention", "0s")
    for _ in range(40):
        founder.call("ACKJOB", founder.call("ADDJOB", "passing", BODY[:1 << 20], 0))
    eventually(lambda: any(founder.data.glob("state/*.sst")), "a checkpoint")

    newcomer = links.put_before(cluster.add(start=False)).start()
    cluster.settle()
    assert "from a snapshot" in newcomer.log
    assert kept < links.carried < 1.5 * kept


def test_a_longer_election_timeout_bears_a_longer_silence(new_cluster):
    cluster = new_cluster(3, "--election-timeout", "30s", shards=1)
    leader, follower = cluster.leader("q"), cluster.follower("q")
    leader.call("ADDJOB", "q", "x", 0)  # Frozen within a sync, it would rightly hand over.
    with no_upset(cluster):
        with cluster.frozen(leader):
            assert follower.client().refused("ADDJOB", "q", "x", 0).code == "UNKNOWN"
        follower.call("ADDJOB", "q", "x", 0)


@pytest.mark.parametrize("value, rule", [("100ms", "at least 500ms"), ("2m", "at most 1m")])
def test_an_election_timeout_has_limits(muster, tmp_path, value, rule):
    refusal = muster("serve", "--data", tmp_path, "--election-timeout", value, expect=2)
    assert rule in refusal.stderr
