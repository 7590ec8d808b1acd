"""What a run of scripts/chaos starts, all of which ends with it."""

import contextlib
import json

from durability.disk import Disk
from harness import Cluster, Processes, Server
from harness.network import Network
from harness.ports import Ports

from .clock import WallClock


class Stage(contextlib.ExitStack):
    """Its servers' folders and logs are in `folder`."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        (folder / "logs").mkdir()
        self.processes = Processes(folder / "logs")
        self._ports = Ports()
        self._servers = 0
        self.callback(self._ports.release)
        self.callback(self.processes.close)

    def new_server(self, *flags, start=True, **options):
        self._servers += 1
        home = self.folder / f"node-{self._servers}"
        home.mkdir()
        server = Server(self.processes, self._ports, home / "data", flags, **options)
        return server.start() if start else server


class PolledCluster(Cluster):
    """Asks for its status without starting a process, since it does so for a long time."""

    def status(self, asked=None):
        return json.loads((asked or self.awake[0]).call("CLUSTER", "STATUS"))


class Site:
    """A settled cluster of three, each node with a host, a disk and a wall clock of its own."""

    def __init__(self, stage):
        self._stage = stage
        self.network = Network()
        stage.callback(self.network.close)
        self.disks, self.clocks = {}, {}
        self.cluster = PolledCluster(self._new_server).grow(3)
        # So the founder too rejoins once it is wiped.
        for node in self.cluster:
            node.flags = ["--join", self.cluster.others(node)[0].cluster_address]

    def _new_server(self, *flags, start):
        node = self._stage.new_server(*flags, start=False, host=self.network.add_host())
        (node.data.parent / "disk").mkdir()
        self.disks[node] = Disk(node, node.data.parent / "disk")
        self.clocks[node] = WallClock(node, node.data.parent / "clock")
        return node.start() if start else node
