"""A Restate server on loopback, which sends no telemetry."""

import os
from http.client import HTTPConnection
from pathlib import Path

from .deployment import PATIENCE_SECONDS, Launch, Setup, Site


def program(node_modules: Path) -> Path:
    """The server itself. Killing npm's wrapper would leave it running."""
    processor = {"x86_64": "x64", "aarch64": "arm64"}.get(os.uname().machine)
    return node_modules / f"@restatedev/restate-server-linux-{processor}/bin/restate-server"


def set_up(server: Path, site: Site) -> Setup:
    ingress, admin = site.ports[0], site.spare_port()
    launch = Launch([server, "--no-logo", "--base-dir", site.folder / "data"], {
        "RESTATE_DISABLE_TELEMETRY": "true",
        "RESTATE_LISTEN_MODE": "tcp",
        "RESTATE_BIND_IP": "127.0.0.1",
        "RESTATE_ADVERTISED_HOST": "127.0.0.1",
        "RESTATE_BIND_PORT": site.spare_port(),
        "RESTATE_INGRESS__BIND_ADDRESS": f"127.0.0.1:{ingress}",
        "RESTATE_ADMIN__BIND_ADDRESS": f"127.0.0.1:{admin}",
        "RESTATE_LOG_FILTER": "warn",
        # On one node with few cores, this is faster than the default of 24.
        "RESTATE_DEFAULT_NUM_PARTITIONS": 1,
    })
    return Setup([launch], lambda: _is_healthy(ingress), ports=[ingress, admin])


def _is_healthy(ingress: int) -> bool:
    connection = HTTPConnection("127.0.0.1", ingress, timeout=PATIENCE_SECONDS)
    try:
        connection.request("GET", "/restate/health")
        return connection.getresponse().status == 200
    finally:
        connection.close()
