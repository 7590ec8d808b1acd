"""The workloads, and what a system does under them and at rest."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .deployment import BenchError, Deployment, System, deploy
from .rounds import Sample


@dataclass(frozen=True)
class Rig:
    """Where the programs are, where servers keep their data, and how long to measure."""

    build: Path
    folder: Path
    rounds: int
    seconds: int

    def program(self, name: str) -> Path:
        return self.build / "bin" / name

    @property
    def driver(self) -> Path:
        return self.program("muster-lifecycle")


@dataclass(frozen=True)
class Workload:
    name: str
    description: str
    flags: str  # For muster-lifecycle.


IDLE = Workload(
    "Idle latency", "one job in the whole system at a time",
    "--producers 1 --consumers 1 --window 1 --backlog 1",
)
PLAIN = Workload(
    "Plain", "16 producers and 16 consumers, one job at a time each",
    "--producers 16 --consumers 16 --window 1",
)
BATCHED = Workload(
    "Batched", "4 producers and 4 consumers, 100 jobs at a time each",
    "--producers 4 --consumers 4 --window 100",
)


def workloads(nodes: int) -> list[Workload]:
    """The lightest first, so that none pays for tidying up after a heavier one."""
    # In a cluster, one client's latency would depend on where the leader happens to be.
    return [IDLE, PLAIN, BATCHED] if nodes == 1 else [PLAIN, BATCHED]


@dataclass(frozen=True)
class Run:
    system: str
    nodes: int
    workload: str
    jobs_per_s: float
    p50_ms: float
    p99_ms: float
    cpu_us_per_job: float
    driver_cores: float
    added: int
    acked: int
    duplicates: int

    def sample(self) -> Sample:
        return Sample(self.jobs_per_s, self.cpu_us_per_job)


@dataclass(frozen=True)
class Rest:
    system: str
    seconds: float
    cpu_percent: float
    resident_mb: float


def drive(driver: Path, ports: list[int], flags: str) -> dict[str, Any]:
    """Raises BenchError unless every job that was added came back intact."""
    command = [str(driver), "--port", ",".join(map(str, ports)), *flags.split()]
    load = subprocess.run(command, capture_output=True, text=True)
    if load.returncode != 0:
        raise BenchError(f"the load ({flags}) failed: {load.stdout}{load.stderr}")
    return dict(json.loads(load.stdout))


def under_load(system: System, deployment: Deployment, workload: Workload, rig: Rig) -> Run:
    cpu_before = deployment.cpu_seconds()
    result = drive(
        rig.driver, deployment.ports,
        f"--protocol {system.protocol} --replicas {system.nodes} --seconds {rig.seconds} "
        + workload.flags,
    )
    cpu_seconds = deployment.cpu_seconds() - cpu_before
    if result["jobs_per_s"] == 0:
        raise BenchError(f"{workload.name} finished no job in the measured time")
    copied = ("jobs_per_s", "p50_ms", "p99_ms", "driver_cores", "added", "acked", "duplicates")
    return Run(
        system=system.name,
        nodes=system.nodes,
        workload=workload.name,
        cpu_us_per_job=cpu_seconds / result["acked"] * 1e6,
        **{name: result[name] for name in copied},
    )


def at_rest(system: System, folder: Path, seconds: float) -> Rest:
    """What a system with no jobs and no clients uses, once its start is over."""
    with deploy(system, folder) as deployment:
        time.sleep(seconds / 10)
        cpu_before, began = deployment.cpu_seconds(), time.monotonic()
        time.sleep(seconds)
        share = (deployment.cpu_seconds() - cpu_before) / (time.monotonic() - began)
        resident_mb = sum(server.resident_mb() for server in deployment.servers)
        return Rest(system.name, seconds, share * 100, resident_mb)
