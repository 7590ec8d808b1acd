"""`muster backup` of a cluster under load, and `muster restore`."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Cluster, ReplyError, eventually, fields

BATONS = sorted(b"%d" % number for number in range(40))


class Relay:
    """Batons go round the shards: as a follow-up, a dead letter, and a record that a subscription
    makes a job of. So at any one moment, each is exactly one unfinished job or is in the post.

    Beside them one client counts, with a job for each number, on one shard after another.
    """

    def __init__(self, cluster):
        self.legs = [cluster.queue_on(shard, "leg") for shard in range(3)]
        self.counters = [cluster.queue_on(shard, "count") for shard in range(4)]
        self.counted = self.passed = 0
        self._topic = cluster.queue_on(3, "topic")
        self._nodes = cluster.nodes
        self._stopping = threading.Event()

    def __enter__(self):
        with self._nodes[0].connect() as client:
            client.call("QCONFIG", self.legs[1], "dead-letter-queue", self.legs[2])
            client.call("TSUBSCRIBE", self._topic, self.legs[0])
            for baton in BATONS:
                client.call("ADDJOB", self.legs[0], baton, 0)
        self._pool = ThreadPoolExecutor()
        self._clients = [self._pool.submit(self._pass_on, leg) for leg in range(3)]
        self._clients.append(self._pool.submit(self._count))
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for client in self._clients:
            client.result()
        self._pool.shutdown()

    def wait_for_progress(self):
        passed, counted = self.passed, self.counted
        eventually(lambda: self.passed > passed + len(BATONS) and self.counted > counted + 4)

    def _pass_on(self, leg):
        with self._nodes[leg].connect() as client:
            while not self._stopping.is_set():
                [jobs] = client.pipeline([("GETJOB", "TIMEOUT", 50, "COUNT", 3, "WITHLEASE",
                                           "LEASE", "1h", "FROM", self.legs[leg])])
                for job in jobs if isinstance(jobs, list) else []:
                    token = fields(job[3:])["lease"]
                    client.pipeline([[("FINISH", token, "THEN", self.legs[1], job[2]),
                                      ("FAIL", token, "FATAL"),
                                      ("FINISH", token, "EMIT", self._topic, job[2])][leg]])
                    self.passed += 1

    def _count(self):
        with self._nodes[0].connect() as client:
            while not self._stopping.is_set():
                [reply] = client.pipeline([("ADDJOB", self.counters[self.counted % 4], self.counted,
                                            0, "DEDUP", self.counted)])
                self.counted += not isinstance(reply, ReplyError)


def unfinished(server, queues):
    def scan(queue):
        _, jobs = server.call("JSCAN", "BUSYLOOP", "QUEUE", queue, "STATUS", "ready",
                              "STATUS", "running", "REPLY", "all")
        return (fields(job)["body"] for job in jobs)

    return sorted(itertools.chain(*map(scan, queues)))


def test_a_backup_under_load_is_one_moment_and_restores_to_a_cluster(cluster, new_server, muster,
                                                                     tmp_path):
    answered_before = []
    with Relay(cluster) as relay:
        for number, node in enumerate(cluster):
            relay.wait_for_progress()
            answered_before.append(relay.counted)
            node.run("backup", tmp_path / str(number))
    late = cluster[0].call("ADDJOB", relay.counters[0], "late", 0)
    [old] = cluster[0].call("GETJOB", "WITHLEASE", "FROM", relay.counters[0])
    old_token = fields(old[3:])["lease"]
    for node in cluster:
        node.kill()

    for number, answered in enumerate(answered_before):
        node = new_server(start=False)
        report = muster("restore", tmp_path / str(number), "--data", node.data).stdout
        assert "follow-ups" not in report
        node.start()
        counted = sorted(map(int, unfinished(node, relay.counters)))
        assert counted == list(range(len(counted))) and len(counted) >= answered
        eventually(lambda: unfinished(node, relay.legs) == BATONS, "each baton, once")

    restored = Cluster(new_server)
    restored.nodes.append(node)
    restored.grow(3)
    node.kill()
    restored.leader(relay.counters[0])
    client = restored[1].client()
    assert client.call("SHOW", late) is None
    [again] = client.call("GETJOB", "WITHLEASE", "FROM", relay.counters[0])
    token = fields(again[3:])["lease"]
    assert again[1] == old[1] and int(token.split(b":")[1]) > int(old_token.split(b":")[1])
    assert client.refused("FINISH", old_token).code == "STALE"
    assert client.call("FINISH", token) == "OK"
