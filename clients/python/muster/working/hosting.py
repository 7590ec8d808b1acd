"""Chooses where each handler runs."""

from ..aio.backend import Loop, OwnLoop
from ..aio.nodes import LoopNodes
from ..nodes import Nodes
from .backend import Backend, Threads


class Backends:
    """Without the caller's `loop`, one is started for the first async handler."""

    def __init__(self, nodes: Nodes, loop: Loop | None = None) -> None:
        self.nodes = nodes
        self.threads = Threads(nodes)
        self._loop = loop

    def choose(self, is_async: bool) -> Backend:
        if not is_async:
            return self.threads
        self._loop = self._loop or OwnLoop(LoopNodes(self.nodes.cluster))
        return self._loop

    def close(self) -> None:
        self.threads.close()
        if self._loop:
            self._loop.close()
