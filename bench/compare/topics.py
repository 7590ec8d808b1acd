"""Topics beside Redis streams and NATS JetStream: appends, catch-up reads, and their memory."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .deployment import BenchError, Deployment, Launch, Setup, Site, System, deploy
from .rounds import take_turns

SHORT_TOPIC = 10_000


@dataclass(frozen=True)
class LogRun:
    system: str
    appends_per_s: float
    reads_per_s: float


@dataclass(frozen=True)
class ReadMemory:
    records: int
    before_mb: float
    peak_mb: float


@dataclass(frozen=True)
class Topics:
    records: int
    runs: list[LogRun]
    memory: list[ReadMemory]


def measure(
    known: dict[str, System], folder: Path, driver: Path, rounds: int, records: int, long_topic: int
) -> Topics:
    muster = replace(known["muster"], protocol="muster")
    nats = replace(
        known["nats-3"], name="NATS JetStream, which syncs nothing", nodes=1, set_up=_set_up_nats
    )
    compared = [muster, known["redis"], nats]
    runs = []
    for system in take_turns(compared, rounds):
        with deploy(system, folder) as deployment:
            appends = _drive(driver, system, deployment, "append", records)
            reads = _drive(driver, system, deployment, "read", records)
        runs.append(LogRun(system.name, appends, reads))
    memory = [_read_memory(muster, folder, driver, size) for size in (SHORT_TOPIC, long_topic)]
    return Topics(records, runs, memory)


def _read_memory(system: System, folder: Path, driver: Path, records: int) -> ReadMemory:
    """After a restart, so that reading finds no memory that appending has left to reuse."""
    with deploy(system, folder) as deployment:
        [server] = deployment.servers
        _drive(driver, system, deployment, "append", records)
        deployment.restart(deployment.wait_until_ready)
        _drive(driver, system, deployment, "read", 1)
        seen = [server.resident_mb()]
        _drive(driver, system, deployment, "read", records,
               lambda: seen.append(server.resident_mb()))
        return ReadMemory(records, seen[0], max(seen))


def _drive(
    driver: Path, system: System, deployment: Deployment, verb: str, records: int,
    watch: Callable[[], None] | None = None,
) -> float:
    command = [str(driver), system.protocol, str(deployment.ports[0]), verb, "log", str(records)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as load:
        while watch and load.poll() is None:
            time.sleep(0.01)
            watch()
        output = load.communicate()[0]
    if load.returncode != 0:
        raise BenchError(f"the {verb} failed: {output}")
    return float(output)


def _set_up_nats(site: Site) -> Setup:
    return Setup([Launch([
        "nats-server", "--addr", "127.0.0.1", "--port", site.ports[0], "--jetstream",
        "--store_dir", site.folder / "data",
    ])])
