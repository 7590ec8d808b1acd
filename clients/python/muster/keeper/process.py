"""The keeper's start, and what it takes from its worker."""

import contextlib
import dataclasses
import os
import pickle
import signal
import sys
from typing import Callable

from ..nodes import Nodes
from .heartbeats import Heartbeats
from .jobs import Jobs
from .parent import Parent
from .presence import Presence


def main() -> None:
    # A service manager signals every process, and the worker needs this one for its grace.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        _serve(Parent())
    os._exit(0)


def _serve(parent: Parent) -> None:
    _, orders, is_draining = pickle.load(sys.stdin.buffer)
    tls = orders.trust and orders.trust.context()
    nodes = Nodes(dataclasses.replace(orders.cluster, tls=tls))
    heartbeats = Heartbeats(nodes, orders.lease, parent, orders.membership)
    jobs = Jobs(nodes, orders, heartbeats, parent)
    presence = Presence(Nodes(nodes.cluster), orders.check_in, parent, heartbeats.count_running,
                        on_drain=jobs.drain)

    def drain() -> None:
        jobs.drain()
        presence.drain()

    parent.flush()  # Says that it has started.
    if is_draining:
        drain()
    if orders.membership:
        heartbeats.keep_membership()
    else:
        jobs.start()
    heartbeats.start()
    presence.start()
    actions: dict[str, Callable[..., object]] = {
        "end": jobs.end, "add_slot": jobs.add_slot, "drain": drain,
        "keep_membership": heartbeats.keep_membership,
        "trust": lambda certificates: tls.load_verify_locations(cadata=certificates),
    }
    while (message := pickle.load(sys.stdin.buffer)) != ("close",):
        actions[message[0]](*message[1:])
    heartbeats.joining.acquire()
    presence.leave()
