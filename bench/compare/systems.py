"""The systems that are compared. Another peer is one more row."""

from functools import partial
from pathlib import Path

from . import muster, nats, rabbitmq
from .deployment import Launch, Setup, Site, System

SYNCED_LOG = ["--appendonly", "yes", "--appendfsync", "always"]


def systems(build: Path) -> list[System]:
    """Among those of one size, the first is the one that the ratios are about."""
    program, echo = build / "bin" / "muster", build / "bin" / "muster-echo"
    valkey = build / "valkey" / "bin" / "valkey-server"
    known = [
        System(
            row="muster", name="Muster", protocol="disque", nodes=1,
            synced="every add, lease and acknowledgement (fdatasync of the Raft log)",
            version=[program, "--version"],
            set_up=partial(muster.set_up, program),
        ),
        System(
            row="redis", name="Redis streams", protocol="redis", nodes=1,
            synced="every add, delivery and acknowledgement (appendfsync always)",
            version=["redis-server", "--version"],
            set_up=partial(_set_up_redis, "redis-server", SYNCED_LOG),
        ),
        System(
            row="valkey", name="Valkey streams", protocol="redis", nodes=1,
            synced="every add, delivery and acknowledgement (appendfsync always)",
            version=[valkey, "--version"], set_up=partial(_set_up_redis, valkey, SYNCED_LOG),
        ),
        System(
            row="redis-no-log", name="Redis streams, no log", protocol="redis", nodes=1,
            synced="nothing; it writes nothing",
            version=["redis-server", "--version"],
            set_up=partial(_set_up_redis, "redis-server", ["--appendonly", "no"]),
        ),
        System(
            row="beanstalkd", name="beanstalkd", protocol="beanstalkd", nodes=1,
            synced="every add and acknowledgement, each by itself (-f0)",
            version=["beanstalkd", "-v"],
            set_up=lambda site: Setup([Launch([
                "beanstalkd", "-l", "127.0.0.1", "-p", site.ports[0], "-b", site.folder, "-f0",
            ])]),
        ),
        System(
            row="echo-synced", name="Echo, synced", protocol="disque", nodes=1,
            synced="every request, as it came; it could not read them back", version=None,
            set_up=lambda site: Setup([Launch([echo, site.ports[0], site.folder / "journal"])]),
        ),
        System(
            row="echo", name="Echo", protocol="disque", nodes=1,
            synced="nothing; it only passes bodies on", version=None,
            set_up=lambda site: Setup([Launch([echo, site.ports[0]])]),
        ),
        System(
            row="muster-3", name="Muster, 3 nodes", protocol="disque", nodes=3,
            synced="every add, lease and acknowledgement, on a majority",
            version=[program, "--version"],
            set_up=partial(muster.set_up, program),
        ),
        System(
            row="nats-3", name="NATS JetStream, 3 replicas", protocol="nats", nodes=3,
            synced="nothing; a majority has written an add, and the leader has seen an ack",
            version=["nats-server", "--version"],
            set_up=nats.set_up,
        ),
        System(
            row="rabbitmq-3", name="RabbitMQ quorum queue, 3 nodes", protocol="amqp", nodes=3,
            synced="every add, on a majority; an ack gets no answer",
            version=["dpkg-query", "--show", "--showformat=${source:Upstream-Version}",
                     "rabbitmq-server"],
            set_up=rabbitmq.set_up,
        ),
    ]
    # Debian 12 has no Valkey, and scripts/bench can install one only with micromamba.
    return [system for system in known if system.row != "valkey" or valkey.exists()]


def running_at(port: int) -> System:
    """A server that speaks Disque's protocol, and that someone else has started."""
    return System(
        row=f"port-{port}", name=f"The server on port {port}", protocol="disque", nodes=1,
        synced="as its own settings say", version=None, set_up=lambda _: Setup([], ports=[port]),
    )


def _set_up_redis(program: str | Path, log: list[str], site: Site) -> Setup:
    return Setup([Launch([
        program, "--bind", "127.0.0.1", "--port", site.ports[0], "--dir", site.folder,
        "--save", "", *log,
    ])])
