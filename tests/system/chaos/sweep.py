"""Jobs of every size at full speed, on one node and on three, which must take them calmly."""

import contextlib
import itertools
import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness import ReplyError, encode, eventually, fields
from harness.sizes import megabytes

from .stage import PolledCluster, Stage
from .verdict import PASSED, VIOLATED

MIB = 1 << 20
PRODUCERS = 3
MOST_MEGABYTES = 512
# What may be left of each node's folder, by the number of nodes. The log keeps segments to write
# over, and in a cluster the last 32 MiB of each shard, for a member that is away.
MOST_STATE_LEFT = 16
MOST_LOG_LEFT = {1: 128, 3: 384}
FREED_WITHIN = 45
# Answers of a node that has more than it can take.
BUSY = ("UNAVAILABLE", "UNKNOWN")
TAG_BYTES = 16
COLUMNS = ("bytes", "queues", "depth", "nodes", "adds/s", "MiB/s", "busy", "elections",
           "memory MiB", "state MiB", "log MiB", "freed in s")


@dataclass(frozen=True)
class Point:
    size: int
    queues: int
    depth: int

    @classmethod
    def parse(cls, text):
        """From SIZExQUEUESxDEPTH. Raises ValueError."""
        size, queues, depth = map(int, text.split("x"))
        if not (TAG_BYTES <= size <= 16 * MIB and 1 <= queues <= 1000 and depth >= 1):
            raise ValueError(text)
        return cls(size, queues, depth)

    def __str__(self):
        return f"{self.size}x{self.queues}x{self.depth}"


POINTS = [Point(100, 1, 1000), Point(1000, 1000, 100), Point(10_000, 20, 1000),
          Point(500_000, 8, 16), Point(4 * MIB, 1, 1), Point(16 * MIB, 8, 4)]


class Jobs:
    """Each body starts with its producer and its number, and the rest does not compress."""

    def __init__(self, point):
        self.queues = [f"sweep-{number}" for number in range(point.queues)]
        self.answered = [bytearray() for _ in range(PRODUCERS)]
        self.fetched = [bytearray() for _ in range(PRODUCERS)]
        self.refusals, self.spoilt = Counter(), 0
        self._point = point
        self._noise = random.randbytes(point.size + MIB)

    def produce(self, node, producer, until):
        answered, depth = self.answered[producer], self._point.depth
        with node.connect() as client:
            while time.monotonic() < until:
                self.fetched[producer] += bytes(depth)
                client.send_raw(b"".join(
                    encode("ADDJOB", self.queues[number % len(self.queues)],
                           self._body(producer, number), 0)
                    for number in range(len(answered), len(answered) + depth)))
                for _ in range(depth):
                    answered.append(self._is_answer(client.read()))

    def consume(self, node, is_over):
        count = max(1, min(1000, 8 * MIB // self._point.size))
        with node.connect() as client:
            while True:
                client.send("GETJOB", "TIMEOUT", 200, "LEASE", 30, "COUNT", count,
                            "FROM", *self.queues)
                jobs = client.read()
                if self._is_answer(jobs) and jobs:
                    self._finish(client, jobs)
                elif is_over() and self._all_finished(client):
                    return

    def lost(self):
        return sum(answered and not fetched for pair in zip(self.answered, self.fetched)
                   for answered, fetched in zip(*pair))

    def _finish(self, client, jobs):
        for _, _, body in jobs:
            producer, number = int(body[:2]), int(body[2:TAG_BYTES])
            self.fetched[producer][number] = True
            self.spoilt += body != self._body(producer, number)
        acknowledge = [("ACKJOB", *(job[1] for job in jobs))]
        eventually(lambda: self._is_answer(*client.pipeline(acknowledge)), "an ACKJOB")

    def _all_finished(self, client):
        counts = client.pipeline([("QSTAT", queue) for queue in self.queues])
        return all(map(self._is_answer, counts)) and not any(
            fields(each)["len"] or fields(each)["running"] for each in counts if each)

    def _body(self, producer, number):
        start = number * self._point.size % MIB
        return b"%02d%014d%b" % (producer, number,
                                 self._noise[start:start + self._point.size - TAG_BYTES])

    def _is_answer(self, reply):
        if isinstance(reply, ReplyError):
            self.refusals[reply.code] += 1
        return not isinstance(reply, ReplyError)


def sweep(folder, seconds, points, node_counts):
    print("  ".join(f"{title:>8}" for title in COLUMNS))
    failures = []
    for number, (point, size) in enumerate(itertools.product(points, node_counts)):
        home = folder / f"{number}-{point}-on-{size}"
        home.mkdir()
        with Stage(home) as stage:
            found = list(_try(PolledCluster(stage.new_server).grow(size), point, seconds))
        failures += (f"{point} on {size}: {failure}" for failure in found)
        if not found:
            shutil.rmtree(home)
    print("\n".join(f"FAILED: {failure}" for failure in failures) or "It held.")
    return VIOLATED if failures else PASSED


def _try(cluster, point, seconds):
    jobs = Jobs(point)
    with cluster[0].connect() as client:
        for queue in jobs.queues:
            client.call("QCONFIG", queue, "retention", "1s")
    before = _elections_once_calm(cluster)
    try:
        with _watching_memory(cluster) as peaks:
            took = _load(cluster, jobs, seconds)
    except ConnectionError as error:
        yield f"a node exited, or dropped a client: {error}"
        return
    state, log, waited = _disk_once_freed(cluster)
    elections, added = _elections(cluster) - before, sum(map(sum, jobs.answered))
    row = (point.size, point.queues, point.depth, len(cluster.nodes), added / took,
           added / took * point.size / MIB, sum(jobs.refusals[code] for code in BUSY), elections,
           max(peaks), state, log, waited)
    print("  ".join(f"{value:>{max(8, len(title))}.0f}" for title, value in zip(COLUMNS, row)),
          flush=True)

    # One that has started again in the same process says so first.
    if any(not node.process.running or "stopping at once" in node.log for node in cluster):
        yield "a node exited"
    if elections:
        yield f"{elections} elections were held"
    if max(peaks) * MIB > MOST_MEGABYTES * 1_000_000:
        yield f"a node took more than {MOST_MEGABYTES} MB"
    if not added or jobs.lost() or jobs.spoilt:
        yield f"of {added} answered adds, {jobs.lost()} were lost and {jobs.spoilt} spoilt"
    yield from (f"a reply was {code}" for code in jobs.refusals if code not in BUSY)
    if waited >= FREED_WITHIN:
        yield f"the space of the finished jobs was not back within {FREED_WITHIN} s"


def _load(cluster, jobs, seconds):
    """Returns for how long jobs were added. Then all have been finished too."""
    began, nodes = time.monotonic(), itertools.cycle(cluster)
    with ThreadPoolExecutor(2 * PRODUCERS) as pool:
        producers = [pool.submit(jobs.produce, next(nodes), number, began + seconds)
                     for number in range(PRODUCERS)]
        consumers = [pool.submit(jobs.consume, next(nodes),
                                 lambda: all(each.done() for each in producers)) for _ in range(2)]
        for producer in producers:
            producer.result()
        took = time.monotonic() - began
        for consumer in consumers:
            consumer.result()
    return took


@contextlib.contextmanager
def _watching_memory(cluster):
    peaks, stopping = [0.0] * len(cluster.nodes), threading.Event()

    def watch():
        while not stopping.wait(0.02) and all(node.process.running for node in cluster):
            peaks[:] = map(max, peaks, (node.process.resident_megabytes() for node in cluster))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        stopping.set()
        watcher.join()


def _disk_once_freed(cluster):
    """The largest state and log, and how long it took them to become small, if they did."""
    began = time.monotonic()
    while True:
        state, log = (max(megabytes(node.data / part) for node in cluster)
                      for part in ("state", "log"))
        waited = time.monotonic() - began
        freed = state <= MOST_STATE_LEFT and log <= MOST_LOG_LEFT[len(cluster.nodes)]
        if freed or waited >= FREED_WITHIN:
            return state, log, waited
        time.sleep(0.2)


def _elections(cluster):
    return sum(node.log.count("this node leads") for node in cluster)


def _elections_once_calm(cluster):
    """A new cluster hands each shard to its preferred node, once that has been well for 3 s."""
    seen = 0
    while seen != (count := _elections(cluster)):
        seen = count
        time.sleep(4)
    return seen
