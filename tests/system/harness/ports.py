"""Loopback ports that stay free while a server is down."""

import random
import socket

# Below the range from which the kernel gives ports to outgoing connections.
_CANDIDATES = range(15000, 32000)


class Ports:
    """Hands out ports that no other test process on this machine gets until `release`."""

    def __init__(self):
        self._claims = []

    def take(self, offsets=()):
        """A port. Those at `offsets` from it are taken with it."""
        for port in random.SystemRandom().sample(_CANDIDATES, 200):
            if all(self._claim(port + offset) for offset in (0, *offsets)):
                return port
        raise RuntimeError("found no free port")

    def _claim(self, port):
        # An abstract socket's name is a machine-wide lock that goes with its process.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0muster-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            return False
        self._claims.append(claim)
        return True

    def release(self):
        while self._claims:
            self._claims.pop().close()
