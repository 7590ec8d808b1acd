"""What is done to a cluster, and in which order.

The seed decides each fault, its victims and its length. It cannot decide the machine's timing, so
a run is not repeated exactly.
"""

import contextlib
import json
import random
import shutil
import signal
import time
from collections import Counter

from harness import ReplyError, eventually

from .costs import SLOW_RATES

_DAY = 86_400


class NodeFailed(Exception):
    """A node ended or would not start, or did not end as it should."""


class Nemesis:
    """Each fault is a generator that breaks something, yields while it is broken, and mends it."""

    def __init__(self, site, seed, say):
        self.done = Counter()
        self._site, self._cluster, self._say = site, site.cluster, say
        self._random = random.Random(seed)
        self._to_nodes = self._deck(
            self.kill_one, self.kill_all, self.freeze, self.cut_power_of_one, self.cut_all_power,
            self.kill_actors, self.rolling_restart, self.fail_a_sync, self.wipe,
            self.start_with_a_wrong_clock, self.put_back_an_older_copy,
        )
        self._around = self._deck(
            self.isolate, self.cut_one_link, self.one_way, self.lose_packets, self.slow_links,
            None, None)

    def strike(self):
        """One fault of the nodes, often in the middle of one of the network, and then a rest."""
        fault, around = next(self._to_nodes), next(self._around)
        if self._random.random() < 0.5 or not self.done:
            self._inflict(self.step_clock, 0)
        # These wait for the cluster to act, which it may not do while it is cut apart.
        if around and fault in (self.fail_a_sync, self.wipe, self.put_back_an_older_copy):
            self._inflict(around, self._random.uniform(2, 5))
            around = None
        with self._during(around) if around else contextlib.nullcontext():
            time.sleep(self._random.uniform(0.5, 3) if around else 0)
            self._inflict(fault, self._random.uniform(0.1, 3))
        time.sleep(self._random.uniform(0.5, 4))
        self._require_running()

    def await_whole(self):
        """Until every node sees each shard with a leader, and with all three as its voters."""
        def a_whole_cluster():
            self._require_running()
            nodes = set(self._cluster)
            with contextlib.suppress(ConnectionError):
                statuses = [self._cluster.status(node) for node in nodes]
                return all(_is_whole(status, statuses) for status in statuses)

        eventually(a_whole_cluster)

    def kill_one(self, node):
        with self._cluster.down(node):
            yield

    def kill_all(self, _):
        yield from self._stop_all(lambda node: None)

    def freeze(self, node):
        with self._cluster.frozen(node):
            yield

    def cut_power_of_one(self, node):
        node.kill()
        self._lose_unsynced(node)
        yield
        node.start()

    def cut_all_power(self, _):
        yield from self._stop_all(self._lose_unsynced)

    def fail_a_sync(self, node):
        self._site.disks[node].fail_next_sync()
        ended = node.wait_for_exit()
        if ended.returncode != 1 or "Input/output error" not in ended.stderr:
            raise NodeFailed(f"a failed sync ended {node} with {ended.returncode}:\n{ended.stderr}")
        self._lose_unsynced(node)
        yield
        node.start()

    def kill_actors(self, node):
        # The tree changes from moment to moment, so the draws must not depend on it.
        for draw in [self._random.random() for _ in range(3)]:
            with contextlib.suppress(ConnectionError, ReplyError):
                own = _own_ids([self._cluster.status(node)])
                trees = [tree for tree in json.loads(node.call("TREE")) if tree["node"] in own]
                if paths := [path for path in _paths(trees) if "/queues/" not in path]:
                    path = paths[int(draw * len(paths))]
                    self._say(f"  kill {path}")
                    node.call("RESTART", path)
            time.sleep(0.5)
        yield

    def rolling_restart(self, _):
        for node in self._cluster:
            node.restart()
        yield

    def wipe(self, node):
        """Only of a whole cluster: a second wipe before that may rightly lose what was answered."""
        self.await_whole()
        node.kill()
        shutil.rmtree(node.data)
        yield
        node.start()
        self.await_whole()

    def put_back_an_older_copy(self, node):
        """With the others up, and having seen more of it, so it must rejoin as a new member."""
        self.await_whole()
        old_ids = _own_ids([self._cluster.status(node)])
        copy = node.data.with_name("copy")
        with self._cluster.down(node):
            shutil.copytree(node.data, copy)
        self.await_whole()
        # Only it can then give the leader its majority.
        other, away = self._cluster.others(node)
        with self._cluster.down(away):
            for shard in range(self._cluster.shard_count):
                command = ("QCONFIG", self._cluster.queue_on(shard, "marker"), "attempts", 1)
                for _ in range(2):
                    eventually(lambda: _succeeds(other, command))
        self.await_whole()
        node.kill()
        shutil.rmtree(node.data)
        copy.rename(node.data)
        self._site.disks[node].sync_all()
        yield
        node.launch()
        eventually(lambda: not old_ids & {each["id"] for each in
                                          self._cluster.status(other)["nodes"]},
                   "the older copy to rejoin as a new member")
        self.await_whole()
        shutil.rmtree(node.data / "damaged-1")

    def start_with_a_wrong_clock(self, node):
        """The others' clocks are put right first: a majority that is wrong is believed."""
        for clock in self._site.clocks.values():
            clock.set_off(0)
        with self._cluster.down(node):
            self._site.clocks[node].set_off(
                self._random.choice([365 * _DAY, _DAY - int(time.time())]))
        yield
        with self._cluster.down(node):
            self._site.clocks[node].set_off(0)

    def step_clock(self, node):
        reach = self._random.choice([5, 3_600, 3 * _DAY])
        seconds = self._random.randint(-reach, reach)
        self._say(f"  to {seconds:+} s")
        self._site.clocks[node].set_off(seconds)
        yield

    def isolate(self, node):
        with self._site.network.cut([node.host], self._other_hosts(node)):
            yield

    def cut_one_link(self, node):
        with self._site.network.cut([node.host], self._other_hosts(node)[:1]):
            yield

    def one_way(self, node):
        ends = [[node.host], self._other_hosts(node)[:self._random.randint(1, 2)]]
        with self._site.network.one_way(*self._random.sample(ends, 2)):
            yield

    def lose_packets(self, node):
        hosts = [node.host, *self._other_hosts(node)[:self._random.randint(0, 2)]]
        with self._site.network.lossy(hosts, self._random.choice([2, 10, 30])):
            yield

    def slow_links(self, node):
        hosts = [node.host, *self._other_hosts(node)[:self._random.randint(0, 2)]]
        with self._site.network.slow(hosts, self._random.choice(SLOW_RATES)):
            yield

    def _deck(self, *cards):
        """Each card once before any comes again, so that a short run meets them all."""
        while True:
            yield from self._random.sample(cards, len(cards))

    def _during(self, fault):
        self._require_running()
        node = self._random.choice(self._cluster.nodes)
        name = fault.__name__.replace("_", " ")
        self.done[name] += 1
        everywhere = fault in (self.kill_all, self.cut_all_power, self.rolling_restart)
        self._say(name if everywhere else f"{name}: {node.data.parent.name}")
        return contextlib.contextmanager(fault)(node)

    def _inflict(self, fault, seconds):
        with self._during(fault):
            time.sleep(seconds)

    def _other_hosts(self, node):
        return [other.host for other in self._cluster.others(node)]

    def _stop_all(self, afterwards):
        for node in self._cluster:
            node.process.signal(signal.SIGKILL)
        for node in self._cluster:
            node.wait_for_exit()
            afterwards(node)
        yield
        for node in self._cluster:
            node.start()

    def _lose_unsynced(self, node):
        chance = random.Random(self._random.random())
        share = chance.choice([0, 0.7])
        self._site.disks[node].cut_power(
            surviving=lambda unsynced: chance.randint(0, unsynced) if share else 0,
            arrives=lambda sector: chance.random() < share)

    def _require_running(self):
        for node in self._cluster:
            if not node.process.running:
                raise NodeFailed(f"{node} ended with {node.process.returncode}:\n"
                                 f"{node.process.stderr[-3000:]}")


def _succeeds(node, command):
    with contextlib.suppress(ConnectionError, ReplyError):
        node.call(*command)
        return True


def _paths(entries):
    for entry in entries:
        yield entry["path"]
        yield from _paths(entry["children"])


def _own_ids(statuses):
    return {node["id"] for status in statuses for node in status["nodes"] if node["self"]}


def _is_whole(status, statuses):
    """By ids, since a wiped node's former self has its address."""
    ids = _own_ids(statuses)
    return {node["id"] for node in status["nodes"]} == ids and len(ids) == len(statuses) and all(
        shard["leader"] and set(shard["voters"]) == ids for shard in status["shards"])
