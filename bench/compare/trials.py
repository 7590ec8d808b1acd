"""How a Muster cluster of three takes a leader's death, a busy machine and a newcomer."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import muster
from .deployment import PATIENCE_SECONDS, BenchError, Deployment, System, deploy, listens, prepare
from .measure import BATCHED, drive

# Enough queues for each of the four shards to have some.
ADD_EVERYWHERE = [f"ADDJOB probe-{number} body 0" for number in range(16)]


@dataclass(frozen=True)
class Failover:
    resumed_ms: list[float]


@dataclass(frozen=True)
class Elections:
    seconds: int
    idle_percent: float
    jobs_per_s: float
    elections: int


@dataclass(frozen=True)
class CatchUp:
    jobs: int
    seconds: float
    newcomer_peak_mb: float
    others_peak_mb: float
    requests: int
    failed: int
    slowest_ms: float


def failover(system: System, folder: Path, kills: int) -> Failover:
    """The time from a leader's kill -9 until another node has added a job on every shard."""
    resumed_ms = []
    with deploy(system, folder) as deployment:
        ports = deployment.ports
        for number in range(kills):
            shards = muster.shards(ports[0])
            leader = shards[number % len(shards)].leader
            if leader is None:
                raise BenchError("a shard lost its leader for no reason")
            victim = deployment.servers[ports.index(leader)]
            with muster.Connection(next(port for port in ports if port != leader)) as connection:
                _add_everywhere(connection)
                began = time.monotonic()
                victim.kill()
                _add_everywhere(connection)
                resumed_ms.append((time.monotonic() - began) * 1000)
            victim.start()
            deployment.wait_until_ready()
    return Failover(resumed_ms)


def elections(system: System, folder: Path, driver: Path, seconds: int) -> Elections:
    """The elections that are won under the batched load, while other programs want every core."""
    with deploy(system, folder) as deployment, _saturated_cores():
        won_before, ticks_before = _elections_won(deployment), _cpu_ticks()
        if won_before == 0:
            raise BenchError("the logs do not show the elections that formed the cluster")
        load = drive(driver, deployment.ports, f"{BATCHED.flags} --queues 4 --seconds {seconds}")
        ticks = [after - before for before, after in zip(ticks_before, _cpu_ticks())]
        idle_percent = 100 * (ticks[3] + ticks[4]) / sum(ticks)  # idle and iowait
        won = _elections_won(deployment) - won_before
        return Elections(seconds, idle_percent, load["jobs_per_s"], won)


def catch_up(system: System, folder: Path, driver: Path, jobs: int) -> CatchUp:
    """A third node joins two that hold a backlog in one queue, so it has to take all of that."""
    with prepare(system, folder) as deployment, ThreadPoolExecutor() as pool:
        *old, new = deployment.ports
        deployment.start(len(old))
        deployment.wait_until(
            lambda: all(map(listens, old)) and muster.has_settled(old), "two nodes to settle"
        )
        drive(driver, old, f"--name backlog --fill {jobs} --producers 4 --window 500")

        done = threading.Event()
        serving = [pool.submit(_keep_adding, port, done) for port in old]
        try:
            began = time.monotonic()
            deployment.start()
            deployment.wait_until(
                lambda: all(new in shard.voters for shard in muster.shards(old[0])),
                "the newcomer to vote",
            )
            seconds = time.monotonic() - began
            deployment.wait_until_ready()
        finally:
            done.set()
        answers = [answer for client in serving for answer in client.result()]
        *others, newcomer = (server.resident_mb(peak=True) for server in deployment.servers)

        with muster.Connection(new) as connection:
            if (length := connection.call("QLEN backlogq0")) != [f":{jobs}"]:
                raise BenchError(f"the backlog should have {jobs} jobs, and QLEN says {length}")
        return CatchUp(
            jobs, seconds, newcomer, max(others), requests=len(answers),
            failed=sum(not succeeded for succeeded, _ in answers),
            slowest_ms=max(wait for _, wait in answers) * 1000,
        )


def _add_everywhere(connection: muster.Connection) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not all(reply.startswith("+") for reply in connection.call(*ADD_EVERYWHERE)):
        if time.monotonic() > deadline:
            raise BenchError(f"writes did not resume within {PATIENCE_SECONDS} s")


def _keep_adding(port: int, done: threading.Event) -> list[tuple[bool, float]]:
    """For each request, whether it succeeded, and the seconds that its pipeline took."""
    answers = []
    with muster.Connection(port) as connection:
        while not done.wait(0.01):
            began = time.monotonic()
            replies = connection.call(*ADD_EVERYWHERE)
            answers += [(reply.startswith("+"), time.monotonic() - began) for reply in replies]
    return answers


def _elections_won(deployment: Deployment) -> int:
    return sum(server.log.read_text().count("leads shard") for server in deployment.servers)


def _cpu_ticks() -> list[int]:
    return [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]


@contextlib.contextmanager
def _saturated_cores() -> Iterator[None]:
    # Each ends by itself if this program is killed.
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**5))"
    with contextlib.ExitStack() as cleanup:
        for _ in os.sched_getaffinity(0):
            spinner = cleanup.enter_context(subprocess.Popen([sys.executable, "-c", spin]))
            cleanup.callback(spinner.kill)
        yield
