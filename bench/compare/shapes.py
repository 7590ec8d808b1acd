"""Whether the rate holds with many queues, with scheduling, with large bodies and a backlog."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .deployment import BenchError, Deployment, System, deploy
from .measure import BATCHED, Rig, Workload, drive, under_load
from .muster import Connection
from .rounds import Contest, Sample, contest

SHAPES = {
    "one plain queue": "",
    "10,000 queues": "--queues 4 --spread 2500",
    "10 priorities": "--priorities 10",
    "1,000 keys": "--keys 1000",
    "100 tenants": "--tenants 100",
    "all three": "--priorities 10 --keys 1000 --tenants 100",
}
LARGE = Workload(
    "64 KB bodies", "4 producers and 4 consumers, 10 jobs at a time each",
    "--producers 4 --consumers 4 --window 10 --bytes 65536",
)


@dataclass(frozen=True)
class Backlog:
    contest: Contest
    peak_mb: float
    disk_mb: float
    restart_seconds: float


def shapes(muster: System, rig: Rig) -> Contest:
    runs = {name: on_new_node(muster, _batched(flags), rig) for name, flags in SHAPES.items()}
    return contest("Shapes", BATCHED.description, runs, rig.rounds)


def large(systems: list[System], rig: Rig) -> Contest:
    runs = {system.name: on_new_node(system, LARGE, rig) for system in systems}
    return contest(LARGE.name, LARGE.description, runs, rig.rounds)


def backlogs(muster: System, rig: Rig, sizes: list[int]) -> list[Backlog]:
    """Producers add behind the jobs that are standing, and consumers take the oldest of them."""
    empty = _batched("--bytes 1024 --name backlog")
    standing = replace(empty, flags=f"{empty.flags} --standing yes")
    found = []
    with deploy(muster, rig.folder) as deployment:
        def run() -> Sample:
            before = _length(deployment)
            load = under_load(muster, deployment, standing, rig)
            if _length(deployment) != before + load.added - load.acked:
                raise BenchError("the queue's length is not what was added less what was taken")
            return load.sample()

        for size in sizes:
            missing = size - _length(deployment)
            drive(rig.driver, deployment.ports, f"{empty.flags} --window 500 --fill {missing}")
            runs = {"empty": on_new_node(muster, empty, rig), "queued": run}
            rates = contest(f"{size:,} queued", "1 KB bodies, batched", runs, rig.rounds)
            peak_mb, length = deployment.servers[0].resident_mb(peak=True), _length(deployment)
            seconds = deployment.restart(lambda: _length(deployment))
            if _length(deployment) != length:
                raise BenchError("the queue's length has changed with a restart")
            found.append(Backlog(rates, peak_mb, deployment.disk_mb(), seconds))
    return found


def on_new_node(system: System, workload: Workload, rig: Rig) -> Callable[[], Sample]:
    def run() -> Sample:
        with deploy(system, rig.folder) as deployment:
            return under_load(system, deployment, workload, rig).sample()

    return run


def _batched(flags: str) -> Workload:
    return replace(BATCHED, flags=f"{BATCHED.flags} {flags}")


def _length(deployment: Deployment) -> int:
    with Connection(deployment.ports[0]) as server:
        return int(server.call("QLEN backlogq0")[0].removeprefix(":"))
