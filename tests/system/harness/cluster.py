"""Several real `muster serve` that make one cluster."""

import contextlib
import itertools
from dataclasses import dataclass

from .load import Lane, Load
from .paths import SANITIZED
from .server import Server
from .waiting import eventually

VOTERS = 3


@dataclass(frozen=True)
class Shard:
    """One node's view of a shard. A node that the test no longer has is shown by its id."""

    leader: Server | str | None
    voters: frozenset


class Cluster:
    """`nodes` are its members, running or not, the founder first.

    Each is a Server: `kill`, `start`, `stop`, `restart`, `freeze` and `thaw` it as such, and call
    `settle` to wait for the cluster to have got over it.
    """

    def __init__(self, new_server, flags=(), shards=4, voters=VOTERS):
        self.nodes = []
        self.shard_count = shards
        self._voters = voters
        self._new_server = new_server
        self._flags = flags

    def __iter__(self):
        return iter(self.nodes)

    def __getitem__(self, index):
        return self.nodes[index]

    @property
    def awake(self):
        """The members that are neither down nor frozen."""
        return [node for node in self.nodes if node.process and not node.frozen]

    @property
    def addresses(self):
        """For `--server`."""
        return ",".join(node.address for node in self.nodes)

    def others(self, *nodes):
        return [node for node in self.nodes if node not in nodes]

    def add(self, start=True):
        """A new member. The first founds the cluster."""
        role = ("--shards", self.shard_count)
        if self.nodes:
            role = ("--join", self.awake[0].cluster_address)
        node = self._new_server(*self._flags, *role, start=start)
        self.nodes.append(node)
        return node

    def grow(self, size):
        while len(self.nodes) < size:
            self.add()
        return self.settle()

    def remove(self, node):
        """`muster cluster remove`, sent to another member."""
        asked = next(other for other in self.awake if other is not node)
        asked.run("cluster", "remove", self.id_of(node, asked))
        self.nodes.remove(node)

    def status(self, asked=None):
        """What `muster cluster status --json` prints."""
        return (asked or self.awake[0]).run("cluster", "status", "--json").json()

    def id_of(self, node, asked=None):
        members = self.status(asked)["nodes"]
        return next(member["id"] for member in reversed(members) if member["port"] == node.port)

    def shards(self, asked=None):
        return self._shards_in(self.status(asked))

    def settle(self):
        """Waits until all members agree: each shard has its voters and a leader, evenly spread."""
        def settled():
            views = [self._settled_view(node) for node in self.nodes]
            assert all(view == views[0] for view in views), "the nodes disagree"
            return True

        eventually(settled, "the cluster to settle")
        return self

    def shard_of(self, queue):
        """The product's hash, which is part of its format: FNV-1a with its high half folded in."""
        value = 0xCBF29CE484222325
        for byte in queue.encode():
            value = (value ^ byte) * 0x100000001B3 % 2**64
        return (value ^ value >> 32) % self.shard_count

    def queue_on(self, shard, prefix="queue"):
        """The name of a queue that lives on that shard."""
        names = (f"{prefix}-{number}" for number in itertools.count())
        return next(name for name in names if self.shard_of(name) == shard)

    def lanes(self):
        """One for every shard, with follow-ups for the next one."""
        return [
            Lane(self.queue_on(shard, "work"),
                 self.queue_on((shard + 1) % self.shard_count, "follow-ups"),
                 self.queue_on(shard, "kept"))
            for shard in range(self.shard_count)
        ]

    def load(self, *nodes, **options):
        """A Load on every shard; by default through all nodes."""
        # The pause keeps the history of a long test short enough to audit.
        pause = 0.25 if SANITIZED else 0.02
        return Load(*nodes or self.nodes, lanes=self.lanes(), **{"pause": pause} | options)

    def leader(self, queue, asked=None):
        """The node that leads a queue's shard, once one that is awake does."""
        def elected():
            leader = self.shards(asked)[self.shard_of(queue)].leader
            return leader in self.awake and leader

        return eventually(elected, f"a leader for {queue}")

    def follower(self, queue):
        """A node that is awake, and votes on a queue's shard without leading it."""
        leader = self.leader(queue)
        voters = self.shards(leader)[self.shard_of(queue)].voters
        return next(node for node in self.awake if node in voters and node is not leader)

    @contextlib.contextmanager
    def down(self, *nodes):
        """Kills the nodes, and starts them again afterwards."""
        for node in nodes:
            node.kill()
        yield
        for node in nodes:
            node.start()

    @contextlib.contextmanager
    def frozen(self, node):
        node.freeze()
        yield
        node.thaw()

    def _shards_in(self, status):
        by_port = {node.port: node for node in self.nodes}
        known = {each["id"]: by_port.get(each["port"], each["id"]) for each in status["nodes"]}
        return [
            Shard(known.get(shard["leader"], shard["leader"]),
                  frozenset(known.get(voter, voter) for voter in shard["voters"]))
            for shard in status["shards"]
        ]

    def _settled_view(self, asked):
        if not asked.process.running:
            raise RuntimeError(f"a node died:\n{asked.process.stderr}")
        status = self.status(asked)
        members = sorted((member["port"], member["up"]) for member in status["nodes"])
        assert members == sorted((node.port, True) for node in self.nodes), status

        shards = self._shards_in(status)
        for shard in shards:
            assert len(shard.voters) == min(self._voters, len(self.nodes)), status
            assert shard.leader in shard.voters and shard.voters <= set(self.nodes), status
        copies = [sum(node in shard.voters for shard in shards) for node in self.nodes]
        leads = [sum(node is shard.leader for shard in shards) for node in self.nodes]
        assert max(copies) - min(copies) <= 1 and max(leads) - min(leads) <= 1, status
        return shards
