"""One node under more than it can take, while a worker tries to keep its lease."""

import math
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import fields

from .crowds import ADD, Crowd, statistic
from .stage import Stage
from .verdict import PASSED, VIOLATED

# With the worker's and this script's own, that is the node's limit of 10,000.
CONNECTIONS = 9_990
OPEN_FILES = 13_088  # What the node needs to take so many.
TIMES_CAPACITY = 10
LEASE_SECONDS = 5
MOST_MEGABYTES = 512
# For 99% of the bursts that have a refusal, from their first byte to their last reply.
REFUSAL_SECONDS = 0.1


class Witness:
    """While it is entered, it heartbeats ten times a second and watches the node's memory."""

    def __init__(self, server):
        self.heartbeats, self.failures, self.megabytes = [], [], 0
        self._server = server
        self._client = server.connect()
        self._client.call("ADDJOB", "held", "x", 0, "RETRY", 0)
        [job] = self._client.call("GETJOB", "WITHLEASE", "LEASE", LEASE_SECONDS, "FROM", "held")
        self._token = fields(job[3:])["lease"]
        self._stopping = threading.Event()

    def __enter__(self):
        self._watching = ThreadPoolExecutor(1).submit(self._watch)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._watching.result()
        self._client.close()

    def _watch(self):
        while not self._stopping.wait(0.1):
            sent = time.monotonic()
            [left] = self._client.call("HEARTBEAT", self._token)
            self.heartbeats.append(time.monotonic() - sent)
            self.failures += [] if isinstance(left, int) else [left]
            self.megabytes = max(self.megabytes, self._server.process.resident_megabytes())


def overload(folder, seconds):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most_files < OPEN_FILES:
        raise ValueError(f"it needs {OPEN_FILES} open files, and may have {most_files}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    failures = []
    with Stage(folder) as stage:
        for trial in (_flood, _never_read, _never_finish):
            server = stage.new_server()
            with Witness(server) as witness, Crowd(server) as crowd:
                failures += trial(server, crowd, seconds)
            print(f"  heartbeats: {_spread(sorted(witness.heartbeats))}, "
                  f"{len(witness.failures)} failed\n  most memory: {witness.megabytes:.0f} MiB")
            failures += (f"a heartbeat got {failure}" for failure in witness.failures[:1])
            if witness.megabytes > MOST_MEGABYTES:
                failures.append(f"the node took more than {MOST_MEGABYTES} MiB")
            server.stop()
    print("\n".join(f"FAILED: {failure}" for failure in failures) or "It held.")
    return VIOLATED if failures else PASSED


def _flood(server, crowd, seconds):
    capacity = _capacity(server)
    burst = math.ceil(TIMES_CAPACITY * capacity / CONNECTIONS)
    print(f"{CONNECTIONS:,} connections offer {burst * CONNECTIONS:,} adds a second "
          f"for {seconds} s to a node that takes {capacity:,.0f}")
    before, began = server.call("QLEN", "flood"), time.monotonic()
    codes, refusal_times = crowd.flood(CONNECTIONS, burst, seconds)
    print(f"  in {time.monotonic() - began:.1f} s: "
          + ", ".join(f"{count:,} {code}" for code, count in codes.most_common()))
    print(f"  refusals: {_spread(refusal_times)}")
    if not 0 <= server.call("QLEN", "flood") - before - codes["added"] <= codes["unknown"]:
        yield "the queue does not hold the jobs that were answered for, and only those"
    if not refusal_times or _percentile(refusal_times, 99) > REFUSAL_SECONDS:
        yield f"99% of the refusals did not come within {REFUSAL_SECONDS * 1000:.0f} ms"


def _never_read(server, crowd, seconds):
    print("200 RESP and 100 HTTP clients ask for large jobs, and never read")
    crowd.never_read(resp=200, http=100)
    time.sleep(seconds)
    if statistic(server, "evicted_clients") == 0:
        yield "no client was dropped for not reading"


def _never_finish(server, crowd, _):
    print("100 RESP and 50 HTTP clients send 15 MiB of a job, and never the rest")
    crowd.never_finish(resp=100, http=50)
    time.sleep(1)
    if statistic(server, "overload_refusals") == 0:
        yield "no unfinished job was refused"


def _capacity(server, window=2000, seconds=2):
    """Adds a second, from two pipelines that are kept full."""
    def add(_):
        added = 0
        with server.connect() as client:
            client.send_raw(ADD * window)
            while time.monotonic() < began + seconds:
                replies = client.socket.recv(1 << 20).count(b"\n")
                client.send_raw(ADD * replies)
                added += replies
            # Those still in flight must not count for the flood.
            client.socket.shutdown(socket.SHUT_WR)
            while data := client.socket.recv(1 << 20):
                added += data.count(b"\n")
        return added

    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        return sum(pool.map(add, range(2))) / (time.monotonic() - began)


def _percentile(times, percent):
    return times[(len(times) - 1) * percent // 100]


def _spread(times):
    if not times:
        return "none"
    return "median {:.0f} ms, 99% {:.0f} ms, slowest {:.0f} ms".format(
        *(_percentile(times, percent) * 1000 for percent in (50, 99, 100)))
