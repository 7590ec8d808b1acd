"""Where scenarios run. A site's methods from `kill` on are the faults that `node` names."""

import contextlib

from harness.proxy import Proxy
from tasks.sites import Site, TappedSite


class Nodes(Site):
    """Workers are given the leader's address first, and the story asks another node."""

    #: The words that run a worker on its host.
    enter = ()

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._leader = self.cluster.leader("any")
        self.cluster.nodes.sort(key=lambda node: node is self._leader)

    def addresses(self):
        """For clients, and for worker nodes."""
        nodes = self.cluster.nodes[::-1]
        return ([f"{node.host.ip}:{node.port}" for node in nodes],
                [node.cluster_address for node in nodes])

    def kill(self):
        self._leader.kill()

    def freeze(self):
        self._leader.freeze()
        self._cleanup.callback(self._leader.kill)  # Just thawed, it would be slow to stop.

    def thaw(self):
        self._leader.thaw()


class Hosts(Nodes):
    """Three nodes, each on a host of its own. The workers are on a fourth."""

    def __init__(self, folder, clients, network):
        self._network = network
        self.enter = network.add_host().enter
        super().__init__(folder, clients, size=3)

    def isolate(self):
        """The leader loses its peers, and still hears the workers."""
        *others, leader = (node.host for node in self.cluster)
        self._cleanup.enter_context(self._network.cut([leader], others))

    def _prepare(self, node):
        node.host = self._network.add_host()
        node.cluster_address = f"{node.host.ip}:{node.cluster_port}"


class Links(Nodes, TappedSite):
    """One node, which workers take for three, since they reach it through as many proxies."""

    def addresses(self):
        members = self._taps[1]
        return [tap.address for tap in self._taps if tap is not members], [members.address]

    def silence(self):
        """For the workers alone, so that the story still sees leases lapse."""
        for tap in self._taps:
            tap.silent = True

    def mend(self):
        for tap in self._taps:
            tap.reset()
            tap.silent = False

    def _prepare(self, node):
        super()._prepare(node)
        self._taps += [self._cleanup.enter_context(Proxy(node.port)) for _ in range(2)]


def site_for(scenario, folder, fixture):
    """Use it in a `with`. `fixture` gives one of pytest's by its name."""
    clients = fixture("clients")
    return {
        None: lambda: contextlib.nullcontext(fixture("shared_site")),
        "node": lambda: Nodes(folder, clients),
        "level-2": lambda: Nodes(folder, clients, "--max-level", 2),
        "cluster": lambda: Nodes(folder, clients, size=3),
        "hosts": lambda: Hosts(folder, clients, fixture("network")),
        "links": lambda: Links(folder, clients),
    }[scenario.site]()
