"""Whether tasks and scheduling cost more as they grow. Each size runs beside the others."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from .deployment import BenchError, System, deploy
from .muster import Connection

BATCH = 1000
KILOBYTE = "x" * 1024


@dataclass(frozen=True)
class Finding:
    title: str
    heading: list[str]
    rows: list[list[str]]


def join(system: System, folder: Path, jobs: int) -> Finding:
    """One parent spawns its children on another shard, and reads all their results."""
    rows = []
    for children in (jobs // 100, jobs // 20, jobs // 10):
        with deploy(system, folder) as deployment, Connection(deployment.ports[0]) as server:
            began = time.monotonic()
            _send(server, ["ADDJOB mail parent 0"])
            [parent] = _lease(server, "mail")
            _send(server, (f"SPAWN {parent} c{number} sms body" for number in range(children)))
            _send(server, [f"JOIN {parent} all"], refusal="-SUSPENDED")
            _work(server, "sms", children, lambda token: f"FINISH {token} RESULT done")
            [parent] = _lease(server, "mail")
            pages = server.call(*(f"JOIN {parent} all SKIP {n}" for n in range(0, children, 1000)))
            if sum(page.count("succeeded") for page in pages) != children:
                raise BenchError("the join did not return every child")
            seconds = time.monotonic() - began
        rows.append([f"{children:,}", f"{seconds:.2f}", f"{seconds / children * 1e6:.1f}"])
    return Finding("Join: spawning, running and joining.", ["children", "seconds", "µs each"], rows)


def sleepers(system: System, folder: Path, jobs: int) -> Finding:
    def sleep(server: Connection) -> None:
        for _ in range(jobs // BATCH):
            _send(server, ["ADDJOB mail task 0"] * BATCH)
            _work(server, "mail", BATCH, lambda token: f"SLEEP {token} nap 1d", "-SUSPENDED")

    def schedule(server: Connection) -> None:
        _send(server, (f"ADDJOB mail {KILOBYTE} 0 DELAY 1d" for _ in range(jobs)))

    rows = []
    for name, fill in (("sleeping tasks", sleep), ("1 KB jobs for tomorrow", schedule)):
        with deploy(system, folder) as deployment, Connection(deployment.ports[0]) as server:
            node = deployment.servers[0]
            before = node.resident_mb()
            fill(server)
            added = [node.resident_mb() - before, node.resident_mb(peak=True) - before]
            rows.append([f"{jobs:,} {name}", *(f"{mb:.0f}" for mb in added)])
    return Finding("Sleepers: what waiting adds to a node's memory.",
                   ["waiting", "added MB", "at the peak"], rows)


def blocked(system: System, folder: Path, jobs: int) -> Finding:
    """Another tenant's jobs pass through a queue, beside jobs that are held back."""
    others = jobs // 20
    rows = []
    for name, backlog, option in (
        ("none", 0, ""), ("one key", jobs, "KEY k"), ("one tenant's limit", jobs, "TENANT a"),
    ):
        with deploy(system, folder) as deployment, Connection(deployment.ports[0]) as server:
            _send(server, [f"QCONFIG mail tenant-concurrency {BATCH}"])
            _send(server, (f"ADDJOB mail held 0 {option}" for _ in range(backlog)))
            if backlog:
                _lease(server, "mail", BATCH)
            began = time.monotonic()
            for _ in range(others // BATCH):
                _send(server, ["ADDJOB mail other 0 TENANT b"] * BATCH)
                _work(server, "mail", BATCH, lambda token: f"FINISH {token}")
            rate = others / (time.monotonic() - began)
        rows.append([f"{backlog:,}", name, f"{rate:,.0f}"])
    return Finding("Blocked: the jobs of another tenant, in the same queue.",
                   ["jobs held back", "behind", "life cycles/s"], rows)


def fairness(system: System, folder: Path, jobs: int) -> Finding:
    flood = jobs // 10
    with deploy(system, folder) as deployment, Connection(deployment.ports[0]) as server:
        _send(server, (f"ADDJOB mail a{number} 0 TENANT a" for number in range(flood)))
        [job] = server.call("ADDJOB mail b 0 TENANT b")
        place = 1
        while not _lease(server, "mail")[0].startswith(job[1:]):
            place += 1
    return Finding("Fairness: one job of a tenant, behind another's flood.",
                   ["queued before it", "delivered as number"], [[f"{flood:,}", f"{place:,}"]])


def churn(system: System, folder: Path, jobs: int) -> Finding:
    """Each job has a key and a run limit, and one in 10,000 stays for a year."""
    rows = []
    with deploy(system, folder) as deployment:
        node, done = deployment.servers[0], 0
        for total in (jobs // 2, jobs, 2 * jobs):
            with Connection(deployment.ports[0]) as server:
                _send(server, ["QCONFIG mail retention 0"])
                for first in range(done, total, BATCH):
                    _send(server, (f"ADDJOB mail {KILOBYTE} 0 MAXRUN 12h KEY k{first + number}"
                                   for number in range(BATCH)))
                    _work(server, "mail", BATCH, lambda token: f"FINISH {token}")
                    if first % 10_000 == 0:
                        _send(server, [f"ADDJOB mail {KILOBYTE} 0 DELAY 365d"])
            done = total
            row = [f"{total:,}", f"{node.resident_mb():.0f}", f"{deployment.disk_mb():.0f}"]
            rows.append([*row, f"{deployment.restart(deployment.wait_until_ready):.2f}"])
    return Finding("Churn: 1 KB jobs pass through, and a few stay.",
                   ["jobs so far", "resident MB", "disk MB", "seconds to restart"], rows)


TRIALS: dict[str, Callable[[System, Path, int], Finding]] = {
    trial.__name__: trial for trial in (join, sleepers, blocked, fairness, churn)
}


def _batches(commands: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(commands)
    return iter(lambda: list(islice(rest, BATCH)), [])


def _send(server: Connection, commands: Iterable[str], refusal: str = "") -> None:
    for batch in _batches(commands):
        for reply in server.call(*batch):
            if not reply.startswith(refusal or "+"):
                raise BenchError(f"{batch[0][:60]} got {reply}")


def _lease(server: Connection, queue: str, count: int = 1) -> list[str]:
    [reply] = server.call(f"GETJOB WITHLEASE LEASE 1h COUNT {count} FROM {queue}")
    words = reply.split()
    return [token for name, token in zip(words, words[1:]) if name == "lease"]


def _work(server: Connection, queue: str, jobs: int, answer: Callable[[str], str],
          refusal: str = "") -> None:
    while jobs > 0:
        tokens = _lease(server, queue, min(jobs, BATCH))
        _send(server, map(answer, tokens), refusal)
        jobs -= len(tokens)
