"""A RabbitMQ cluster on loopback, which shares nothing with an installed one: it has its own port
mapper, names, cookie and folders."""

import secrets
from pathlib import Path

from .deployment import Launch, Setup, Site

# The one on the PATH switches to the service's user and folders.
SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")


def set_up(site: Site) -> Setup:
    names = [f"bench-{port}@localhost" for port in site.ports]
    port_mapper = site.spare_port()
    cookie = site.folder / ".erlang.cookie"
    cookie.touch(mode=0o600)
    cookie.write_text(secrets.token_hex(20))

    launches = [Launch(["epmd", "-address", "127.0.0.1", "-port", port_mapper])]
    for name, port in zip(names, site.ports):
        config = site.folder / f"{name}.conf"
        config.write_text(_config(port, names))
        launches.append(Launch([SERVER], {
            "HOME": site.folder,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": port_mapper,
            # This way it also holds for the short-lived nodes that a server starts.
            "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_NODENAME": name,
            "RABBITMQ_DIST_PORT": site.spare_port(),
            "RABBITMQ_CONFIG_FILE": config,
            "RABBITMQ_MNESIA_BASE": site.folder,
            "RABBITMQ_LOG_BASE": site.folder,
            "RABBITMQ_LOGS": "-",
            # These do not exist, and stand in for the machine's own.
            "RABBITMQ_CONF_ENV_FILE": site.folder / "env.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": site.folder / "advanced.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": site.folder / "plugins",
            # With this the script becomes the server, which can then be measured and killed.
            "RUNNING_UNDER_SYSTEMD": "true",
        }))

    def has_formed() -> bool:
        """A queue would settle for fewer copies if a node had started a cluster of its own."""
        lists = [(site.folder / name / "cluster_nodes.config").read_text() for name in names]
        return all(name in members for name in names for members in lists)

    return Setup(launches, has_formed)


def _config(port: int, names: list[str]) -> str:
    return "".join(f"{line}\n" for line in [
        f"listeners.tcp.1 = 127.0.0.1:{port}",
        "cluster_formation.peer_discovery_backend = classic_config",
        # They take turns under a lock, so the first would wait in vain for the others.
        "cluster_formation.discovery_retry_limit = 1",
        *(f"cluster_formation.classic_config.nodes.{number} = {name}"
          for number, name in enumerate(names, 1)),
    ])
