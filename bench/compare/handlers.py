"""Jobs that are really run: by embedded handlers beside BullMQ, and as commands beside xargs."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

from .deployment import BenchError, Command, Launch, System, deploy
from .measure import Rig, drive
from .muster import Connection, count_of
from .rounds import Contest, Sample, contest

BULLMQ = Path(__file__).parent.parent / "bullmq" / "run.js"
HANDLERS = 64
PROCESSES = 4


def embedded(redis: System, rig: Rig, jobs: int) -> Contest:
    def bullmq() -> Sample:
        with deploy(redis, rig.folder) as deployment:
            count = jobs // 5
            output, cpu = _run(["node", BULLMQ, deployment.ports[0], count, HANDLERS])
            return _sample(count, float(output), cpu + deployment.cpu_seconds())

    runs = {
        "BullMQ on a synced Redis": bullmq,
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
    ran = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True)
    if ran.returncode != 0:
        raise BenchError(f"{command[0]} failed: {ran.stderr}")
    return ran.stdout, _children_cpu() - before


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(jobs: int, seconds: float, cpu_seconds: float) -> Sample:
    return Sample(jobs / seconds, cpu_seconds / jobs * 1e6)
