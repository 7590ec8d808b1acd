"""Workers in TypeScript beside BullMQ, and in Python beside Celery, each on a synced Redis."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .deployment import BenchError, Command, Launch, System, deploy, run_to_end
from .handlers import BULLMQ, HANDLERS, PROCESSES, run_in_node
from .measure import Rig
from .muster import Connection, count_of
from .rounds import Contest, Sample, contest

ROWS = ["typescript-64", "typescript-1", "python-threads", "python-asyncio", "python-processes"]
PATIENCE_SECONDS = 600  # For the producer.
CELERY = "Celery on a synced Redis"
CELERY_THREADS = 4  # It is slower with 1, and with 64.
SCRIPTS = Path(__file__).parent.parent / "python"
CLIENT = Path(__file__).parent.parent.parent / "clients" / "python"


@dataclass(frozen=True)
class Drain:
    """How a system's queue is filled and worked, and how many of its jobs are completed."""

    system: System
    jobs: int
    fill: Command
    work: Command
    completed: Callable[[Connection], int]


@dataclass(frozen=True)
class Reading:
    completed: int
    seconds: float
    cpu_seconds: float


def measure(row: str, muster: System, redis: System, rig: Rig, seconds: float) -> Contest:
    """The numbers of jobs are chosen for runs of about that many seconds."""
    def in_typescript(concurrency: int, jobs: int) -> Contest:
        runs = {name: partial(run_in_node, system, rig, jobs, concurrency)
                for name, system in ((BULLMQ, redis), ("Muster", muster))}
        return contest(f"TypeScript, {concurrency} at a time", "handlers that do nothing", runs,
                       rig.rounds)

    def in_python(name: str, description: str, pool: str, size: int, work: Command) -> Contest:
        theirs = _celery(redis, round(2000 * seconds), pool, size)
        ours = Drain(muster, 5 * theirs.jobs, [sys.executable, SCRIPTS / "on_muster.py"], work,
                     lambda server: count_of(server, "bench", "succeeded"))
        runs = {CELERY: partial(_drain, theirs, rig), "Muster": partial(_drain, ours, rig)}
        return contest(name, f"{description}, on a full queue", runs, rig.rounds, unit="jobs")

    match row:
        case "typescript-64":
            return in_typescript(HANDLERS, round(15_000 * seconds))
        case "typescript-1":
            return in_typescript(1, round(3000 * seconds))
        case "python-threads":
            return in_python("Python, threads", f"{HANDLERS}, or Celery's {CELERY_THREADS}",
                             "threads", CELERY_THREADS, _work("app", "--concurrency", HANDLERS))
        case "python-asyncio":
            return in_python("Python, asyncio", f"{HANDLERS} tasks, or Celery's threads", "threads",
                             CELERY_THREADS, _work("async_app", "--concurrency", HANDLERS))
        case _:
            return in_python("Python, processes", f"{PROCESSES} of them", "prefork", PROCESSES,
                             _work("app", "--processes", PROCESSES))


def _work(app: str, *flags: str | int) -> Command:
    return [sys.executable, "-m", "muster", "work", f"on_muster:{app}", *flags]


def _celery(redis: System, jobs: int, pool: str, size: int) -> Drain:
    def completed(server: Connection) -> int:
        """Those that Redis holds neither as queued nor as unacknowledged."""
        held = server.call("MULTI", "LLEN celery", "HLEN unacked", "EXEC")[-1]
        return jobs - sum(int(count.removeprefix(":")) for count in held.split())

    work: Command = [
        sys.executable, "-m", "celery", "--app", "on_celery", "worker", "--pool", pool,
        "--concurrency", size, "--loglevel", "error",
        "--without-gossip", "--without-mingle", "--without-heartbeat",
    ]
    return Drain(redis, jobs, [sys.executable, SCRIPTS / "on_celery.py"], work, completed)


def _drain(drain: Drain, rig: Rig) -> Sample:
    """The rate leaves out the first and the last tenth, and so the worker's start and end."""
    readings = []
    with (deploy(drain.system, rig.folder) as deployment,
          Connection(deployment.ports[0]) as server, tempfile.NamedTemporaryFile() as tally):
        def is_drained() -> bool:
            worker.check_alive()
            readings.append(Reading(drain.completed(server), time.monotonic(),
                                    deployment.cpu_seconds() + worker.cpu_seconds()))
            return readings[-1].completed == drain.jobs and 0 not in Path(tally.name).read_bytes()

        tally.truncate(drain.jobs)
        address = f"127.0.0.1:{deployment.ports[0]}"
        env = {"MUSTER_SERVER": address, "BENCH_BROKER": f"redis://{address}",
               "BENCH_TALLY": tally.name, "PYTHONPATH": f"{SCRIPTS}:{CLIENT}",
               "MUSTER_PROGRAM": str(rig.program("muster"))}
        run_to_end(drain.fill, PATIENCE_SECONDS, **env)
        readings.append(Reading(0, time.monotonic(), deployment.cpu_seconds()))
        worker = deployment.start_beside(Launch(drain.work, env))
        try:
            deployment.wait_until(is_drained, "every job to be completed", every=0.05)
        except BenchError as error:
            raise BenchError(f"{error}\n{worker.log.read_text()[-1500:]}") from error
        finally:
            worker.stop()
        if set(tally.read()) != {1}:
            raise BenchError("not every job has run once")
    *_, first = (each for each in readings if each.completed <= 0.1 * drain.jobs)
    last = next(each for each in readings if each.completed >= 0.9 * drain.jobs)
    jobs = last.completed - first.completed
    return Sample(jobs / (last.seconds - first.seconds),
                  (last.cpu_seconds - first.cpu_seconds) / jobs * 1e6)
