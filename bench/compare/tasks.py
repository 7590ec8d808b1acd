"""Tasks through the TypeScript client: beside Restate and DBOS, and as they grow long and many."""

import json
import subprocess
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import postgres, restate
from .deployment import Command, Deployment, Launch, System, deploy, run_to_end
from .measure import Rig
from .muster import Connection, count_of
from .rounds import in_rounds

ROWS = ["tasks", "turns", "resume", "one-slot", "warm"]
SCRIPTS = Path(__file__).parent.parent / "tasks"
OLDEST_NODE = 22  # For Restate's SDK.
PATIENCE_SECONDS = 600  # For a whole script.
BATCH = 1000

# For each contender, what its script printed in each round.
Figures = dict[str, list[dict[str, float]]]


@dataclass(frozen=True)
class Sizes:
    seconds: float  # Of `many`. The other workloads take a third of it.
    steps: int
    turns: int
    short: int  # The turns of the short task.
    long: int  # The turns of the long task, and the steps of the one that resumes.
    beside: int  # The sleeping tasks beside plain jobs.
    sleepers: int


@dataclass(frozen=True)
class Memory:
    """What that many sleeping tasks have added, in MB."""

    tasks: int
    node: float
    node_peak: float
    worker: float
    worker_peak: float


def node(build: Path) -> Path | str:
    """The one that scripts/bench has installed, or else the machine's."""
    installed = build / "node" / "bin" / "node"
    return installed if installed.exists() else "node"


def node_version(build: Path) -> str:
    return subprocess.check_output([node(build), "--version"], text=True).strip().lstrip("v")


def libraries(build: Path) -> str:
    versions = json.loads((SCRIPTS / "package.json").read_text())["dependencies"]
    return (f"Node.js {node_version(build)}, Restate's SDK {versions['@restatedev/restate-sdk']} "
            f"and DBOS {versions['@dbos-inc/dbos-sdk']}")


def compared(muster: System) -> list[System]:
    server = restate.program(SCRIPTS / "node_modules")
    return [
        replace(muster, synced="every start, lease, step, sleep and result (its Raft log)"),
        System(
            row="restate", name="Restate", protocol="restate", nodes=1,
            synced="every start, step, sleep and result (its log)",
            version=[server, "--version"], set_up=partial(restate.set_up, server),
        ),
        System(
            row="dbos", name="DBOS on PostgreSQL", protocol="dbos", nodes=1,
            synced="every start, step, sleep and result (a commit)",
            version=[postgres.PROGRAMS / "postgres", "--version"], set_up=postgres.set_up,
        ),
    ]


def beside_peers(systems: list[System], rig: Rig, sizes: Sizes) -> Figures:
    """The lightest workload first, so that none pays for tidying up after a heavier one."""
    workloads = ["lone", f"steps:{sizes.steps}", f"turns:{sizes.turns}", f"naps:{sizes.turns}",
                 "many"]
    return in_rounds(rig.rounds, {
        system.name: partial(_run, system, rig, "run.js", system.row, sizes.seconds, *workloads)
        for system in systems
    })


def turns(muster: System, rig: Rig, sizes: Sizes) -> Figures:
    """The cost of one turn, in a short task and in a long one."""
    def run(count: int) -> dict[str, float]:
        [ms] = _run(muster, rig, "run.js", muster.row, sizes.seconds, f"turns:{count}").values()
        return {"ms": ms / count}

    return in_rounds(rig.rounds, {
        f"{count:,} turns": partial(run, count) for count in (sizes.short, sizes.long)
    })


def resume(muster: System, rig: Rig, sizes: Sizes) -> Figures:
    return in_rounds(rig.rounds, {
        f"{sizes.long:,} steps": partial(_run, muster, rig, "resume.js", sizes.long),
    })


def one_slot(muster: System, rig: Rig, sizes: Sizes) -> Figures:
    beside = partial(_run, muster, rig, "one-slot.js", sizes.seconds / 3)
    return in_rounds(rig.rounds, {
        "no task": partial(beside, 0, "1d"),
        "a task that wakes every 50 ms": partial(beside, 1, "50ms"),
        f"{sizes.beside:,} sleeping tasks": partial(beside, sizes.beside, "1d"),
    })


def warm(muster: System, rig: Rig, sizes: Sizes) -> list[Memory]:
    """One worker puts ever more tasks to sleep. The first one shows that it has started."""
    with deploy(muster, rig.folder) as deployment, Connection(deployment.ports[0]) as server:
        def wait_for(asleep: int) -> None:
            def are_asleep() -> bool:
                worker.check_alive()
                return count_of(server, "tasks", "waiting") >= asleep

            deployment.wait_until(are_asleep, "the tasks to sleep", every=0.02)

        def add(start: int, end: int) -> None:
            for added in range(start, end, BATCH):
                server.call(*["ADDJOB tasks task 0"] * min(BATCH, end - added))
                wait_for(added - 4 * BATCH)
            wait_for(end)

        worker = deployment.start_beside(
            Launch([node(rig.build), SCRIPTS / "sleeper.js", deployment.ports[0]]))
        try:
            add(0, 1)
            before = {each: each.resident_mb() for each in (deployment.servers[0], worker)}
            counts = [sizes.sleepers // 100, sizes.sleepers // 10, sizes.sleepers]
            memory = []
            for start, end in zip([1, *counts], counts):
                add(start, end)
                memory.append(Memory(end, *(
                    each.resident_mb(peak) - mb for each, mb in before.items()
                    for peak in (False, True))))
            return memory
        finally:
            worker.kill()


def run_script(
    deployment: Deployment, rig: Rig, script: str, *arguments: object
) -> dict[str, float]:
    """What it prints."""
    ports = ",".join(map(str, deployment.ports))
    command: Command = [node(rig.build), SCRIPTS / script, ports, *map(str, arguments)]
    return dict(json.loads(run_to_end(command, PATIENCE_SECONDS)))


def _run(system: System, rig: Rig, script: str, *arguments: object) -> dict[str, float]:
    with deploy(system, rig.folder) as deployment:
        return run_script(deployment, rig, script, *arguments)
