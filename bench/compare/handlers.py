"""Jobs that are really run: by embedded handlers beside BullMQ, and as commands beside xargs."""

import resource
import tempfile
import time
from pathlib import Path

from .deployment import Command, Launch, System, deploy, run_to_end
from .measure import Rig, drive
from .muster import Connection, count_of
from .rounds import Contest, Sample, contest
from .tasks import PATIENCE_SECONDS, node

BULLMQ = "BullMQ on a synced Redis"
NODE_SCRIPT = Path(__file__).parent.parent / "bullmq" / "run.js"
HANDLERS = 64
PROCESSES = 4


def embedded(redis: System, rig: Rig, jobs: int) -> Contest:
    runs = {
        BULLMQ: lambda: run_in_node(redis, rig, jobs // 5, HANDLERS),
        "Muster": lambda: run_embedded(rig, "muster-embedded", jobs, HANDLERS, 0),
        "Muster, three steps each":
            lambda: run_embedded(rig, "muster-embedded", jobs // 4, HANDLERS, 3),
    }
    return contest("Handlers", f"{HANDLERS} at a time, which do nothing", runs, rig.rounds)


def run_embedded(rig: Rig, command: str, jobs: int, *arguments: int) -> Sample:
    """The command takes a folder and the number of jobs, and prints its seconds."""
    program, *mode = command.split()
    with tempfile.TemporaryDirectory(dir=rig.folder) as folder:
        output, cpu = _run([rig.program(program), *mode, folder, jobs, *arguments])
        return _sample(jobs, float(output), cpu)


def run_in_node(system: System, rig: Rig, jobs: int, concurrency: int) -> Sample:
    """With BullMQ if the system is a Redis, and otherwise with Muster's client."""
    library = "bullmq" if system.protocol == "redis" else "muster"
    with deploy(system, rig.folder) as deployment:
        output, cpu = _run(
            [node(rig.build), NODE_SCRIPT, deployment.ports[0], library, jobs, concurrency])
        return _sample(jobs, float(output), cpu + deployment.cpu_seconds())


def commands(muster: System, rig: Rig, jobs: int) -> Contest:
    def xargs() -> Sample:
        began = time.monotonic()
        _, cpu = _run(["xargs", "-P", PROCESSES, "-n", 1, "true"], "job\n" * jobs)
        return _sample(jobs, time.monotonic() - began, cpu)

    def work() -> Sample:
        with deploy(muster, rig.folder) as deployment, Connection(deployment.ports[0]) as server:
            drive(rig.driver, deployment.ports, f"--name work --window 100 --fill {jobs}")
            began, cpu_before = time.monotonic(), deployment.cpu_seconds() + _children_cpu()
            worker = deployment.start_beside(Launch([
                rig.program("muster"), "work", "workq0", "--concurrency", PROCESSES,
                "--server", f"127.0.0.1:{deployment.ports[0]}", "--", "true",
            ]))
            try:
                deployment.wait_until(
                    lambda: count_of(server, "workq0", "succeeded") == jobs,
                    "every job to succeed", every=0.02)
                seconds = time.monotonic() - began
            finally:
                worker.stop()
            return _sample(jobs, seconds, deployment.cpu_seconds() + _children_cpu() - cpu_before)

    runs = {"xargs -P": xargs, "muster work": work}
    return contest("Commands", f"`true`, {PROCESSES} at a time", runs, rig.rounds)


def _run(command: Command, text: str = "") -> tuple[str, float]:
    """What it printed, and the CPU time of it and its descendants."""
    before = _children_cpu()
    return run_to_end(command, PATIENCE_SECONDS, text), _children_cpu() - before


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(jobs: int, seconds: float, cpu_seconds: float) -> Sample:
    return Sample(jobs / seconds, cpu_seconds / jobs * 1e6)
