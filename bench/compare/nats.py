"""A NATS cluster with JetStream, on loopback."""

import contextlib
import http.client
import json
from typing import Any

from .deployment import Launch, Setup, Site


def set_up(site: Site) -> Setup:
    routes = [f"nats://127.0.0.1:{site.spare_port()}" for _ in site.ports]
    monitors = [site.spare_port() for _ in site.ports]
    launches = [
        Launch([
            "nats-server", "--name", f"nats-{number}", "--addr", "127.0.0.1", "--port", port,
            "--http_port", monitors[number], "--jetstream",
            "--store_dir", site.folder / f"data-{number}", "--cluster_name", "bench",
            "--cluster", routes[number], "--routes", ",".join(routes),
        ])
        for number, port in enumerate(site.ports)
    ]
    return Setup(launches, lambda: _has_formed(monitors))


def _has_formed(monitors: list[int]) -> bool:
    """A node dials again a second after a refusal, and the route that this replaces loses what was
    on it. So every route must be older than that."""
    peers = len(monitors) - 1
    for monitor in monitors:
        routes = _ask(monitor, "/routez")["routes"]
        if sum(route["uptime"] not in ("0s", "1s") for route in routes) != peers:
            return False
    return peers in map(_current_followers, monitors)


def _current_followers(monitor: int) -> int:
    """Only the leader of the cluster's metadata lists any."""
    group = _ask(monitor, "/jsz").get("meta_cluster", {})
    return sum(replica["current"] for replica in group.get("replicas", []))


def _ask(monitor: int, path: str) -> Any:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", monitor)) as connection:
        connection.request("GET", path)
        return json.load(connection.getresponse())
