"""A steady load on a cluster with retention on, under which nothing may grow."""

import contextlib
import itertools
import random
import time
from dataclasses import dataclass
from pathlib import Path

from harness import ReplyError, fields
from harness.load import TOO_LATE, TROUBLE

from .stage import PolledCluster, Stage
from .verdict import PASSED, VIOLATED

RETENTION = "30s"
ROUNDS_A_SECOND = 4
JOBS_A_ROUND = 100
BODY_BYTES = 2000
SHORTEST = 30
ROWS = 12
# What the last third of a run may have over the middle one, as a factor and an amount. The first
# third fills the logs and the caches, and these then rise and fall by a checkpoint.
ALLOWED = {"memory": (1.1, 16), "disk": (1.1, 64), "cost": (1.5, 0)}


@dataclass
class Sample:
    """Memory and disk are the fullest node's, in MiB. The rest count from the start."""

    seconds: float
    memory: float
    disk: float
    jobs: int
    cpu: float


def soak(folder, seconds):
    if seconds < SHORTEST:
        raise ValueError(f"a soak needs at least {SHORTEST} seconds")
    with Stage(folder) as stage:
        samples = _sample_under_load(PolledCluster(stage.new_server).grow(3), seconds)
    print("seconds  memory MiB  disk MiB  jobs/s  CPU µs/job")
    for part in _parts(samples, ROWS):
        print("{:7.0f}  {memory:10.0f}  {disk:8.0f}  {rate:6.0f}  {cost:10.0f}".format(
            part[-1].seconds, **_summary(part)))
    drifts = list(find_drifts(samples))
    print("\n".join(f"NOT FLAT: {drift}" for drift in drifts) or "Flat.")
    return VIOLATED if drifts else PASSED


def find_drifts(samples):
    _, middle, last = map(_summary, _parts(samples, 3))
    for name, (factor, amount) in ALLOWED.items():
        if last[name] > middle[name] * factor + amount:
            yield f"{name} went from {middle[name]:.0f} to {last[name]:.0f}"
    if last["rate"] <= middle["rate"] * 0.9:
        yield f"jobs a second went from {middle['rate']:.0f} to {last['rate']:.0f}"


def _parts(samples, count):
    """Each begins with the sample that the one before it ends on."""
    ends = sorted({(len(samples) - 1) * part // count for part in range(count + 1)})
    return [samples[first:last + 1] for first, last in itertools.pairwise(ends)]


def _summary(samples):
    first, last = samples[0], samples[-1]
    jobs = last.jobs - first.jobs
    return {
        "memory": max(sample.memory for sample in samples),
        "disk": max(sample.disk for sample in samples),
        "rate": jobs / (last.seconds - first.seconds),
        "cost": (last.cpu - first.cpu) * 1e6 / max(jobs, 1),
    }


def _sample_under_load(cluster, seconds):
    lanes = cluster.lanes()
    for queue in ["subscriber", *(name for lane in lanes for name in (lane.work, lane.follow_ups))]:
        cluster[0].call("QCONFIG", queue, "retention", RETENTION, "dedup-window", RETENTION,
                        "lease", "10s")
    cluster[0].call("TCONFIG", "events", "partitions", 4, "retention", RETENTION)
    cluster[0].call("TSUBSCRIBE", "events", "subscriber")

    samples, jobs, began = [], 0, time.monotonic()
    rounds, nodes = enumerate(itertools.cycle(lanes)), itertools.cycle(cluster)
    while time.monotonic() < began + seconds:
        samples.append(Sample(
            time.monotonic() - began, max(node.process.resident_megabytes() for node in cluster),
            max(_disk_megabytes(node.data) for node in cluster), jobs,
            sum(_cpu_seconds(node.process.pid) for node in cluster)))
        # Connections, and a group's members, come and go too.
        with next(nodes).connect() as client:
            for number, lane in itertools.islice(rounds, ROUNDS_A_SECOND):
                time.sleep(max(0, began + number / ROUNDS_A_SECOND - time.monotonic()))
                jobs += _round(client, lane, number)
            _consume(client, f"member-{len(samples)}")
    return samples


def _round(client, lane, number):
    """Returns how many jobs it has finished."""
    additions = (
        ("ADDJOB", lane.work, random.randbytes(BODY_BYTES), 0, option, f"{number}-{job}")
        for job, option in zip(range(JOBS_A_ROUND), itertools.cycle(["KEY", "DEDUP", "TENANT"]))
    )
    fetch = ("GETJOB", "NOHANG", "WITHLEASE", "COUNT", 5 * JOBS_A_ROUND,
             "FROM", lane.work, lane.follow_ups, "subscriber")
    *_, jobs = _exchange(client, [*additions, fetch])
    commands = []
    for place, (queue, _, body, *lease) in enumerate(jobs or []):
        token = fields(lease)["lease"]
        sequel = ()
        if queue.decode() == lane.work and place % 4 == 0:
            commands.append(("STEPSET", token, "step", "value"))
            sequel = ("THEN", lane.follow_ups, "after", "EMIT", "events", body)
        commands.append(("FINISH", token, "RESULT", "done", *sequel))
    return _exchange(client, commands).count("OK")


def _consume(client, member):
    [poll] = _exchange(client, [("TPOLL", "events", "readers", member, "COUNT", 10_000)])
    generation, records = poll or (0, [])
    ends = {partition: offset + 1 for partition, offset, *_ in records}
    commits = (("TCOMMIT", "events", "readers", member, generation, *end) for end in ends.items())
    _exchange(client, [*commits, ("TLEAVE", "events", "readers", member)])


def _exchange(client, commands):
    """An error that a slow machine can cause gives None."""
    replies = client.pipeline(commands)
    for error in (reply for reply in replies if isinstance(reply, ReplyError)):
        if error.code not in (*TROUBLE, *TOO_LATE, "OUTOFRANGE"):
            raise error
    return [None if isinstance(reply, ReplyError) else reply for reply in replies]


def _disk_megabytes(folder):
    size = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
    return size / 2**20


def _cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / 100
