"""Jobs whose bodies are too large for a History: only their checksums are kept."""

import contextlib
import hashlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from .load import TOO_LATE, TROUBLE
from .resp import ReplyError
from .waiting import eventually

LARGEST = 16 << 20
SIZES = (0, 100, 3_000, 70_000, 300_000, 1 << 20, 5 << 20, LARGEST)


class Freight:
    """Adds a job of each of `sizes` through each server in turn, and takes it through the next.

    It rests for `pause` seconds after each job. `troubles` has each error that it has got over.
    """

    def __init__(self, servers, queues, sizes=SIZES, pause=0, seed=0):
        self.added_bytes = 0
        self.troubles = []
        self._servers, self._queues, self._sizes = list(servers), list(queues), sizes
        self._pause = pause
        self._random = random.Random(seed)
        self._numbers = itertools.count()
        self._added, self._taken = {}, {}  # id: checksum; id: checksums
        self._stopping = threading.Event()
        self._lock = threading.Lock()

    def carry_each(self, clients=1):
        """One job of each size, so many at a time."""
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(self._carry, self._random.sample(self._sizes, len(self._sizes))))

    @contextlib.contextmanager
    def running(self):
        """Goes on in the background while it is entered."""
        def run():
            while not self._stopping.is_set():
                self.carry_each()

        with ThreadPoolExecutor(1) as pool:
            client = pool.submit(run)
            try:
                yield self
            finally:
                self._stopping.set()
        client.result()

    def audit(self):
        """Takes what is left. Returns each kind of broken promise with its jobs' ids."""
        def all_taken():
            while any(self._take(self._servers[0], queue) for queue in self._queues):
                pass
            return self._added.keys() <= self._taken.keys()

        with contextlib.suppress(TimeoutError):
            eventually(all_taken)
        faults = {
            "answered, and lost": [job for job in self._added if job not in self._taken],
            "delivered with another body": [
                job for job, added in self._added.items()
                if self._taken.get(job, {added}) != {added}],
        }
        return {kind: jobs for kind, jobs in faults.items() if jobs}

    def _carry(self, size):
        if self._stopping.wait(self._pause):
            return
        number = next(self._numbers)
        here, there = (self._servers[(number + n) % len(self._servers)] for n in (0, 1))
        queue = self._queues[number % len(self._queues)]
        body = random.Random(number).randbytes(size)
        with self._lock:
            self.added_bytes += size
        with self._getting_over_trouble(), here.connect() as client:
            job = client.call("ADDJOB", queue, body, 0, "ATTEMPTS", 1000)
            self._added[job if isinstance(job, str) else job.decode()] = _checksum(body)
        self._take(there, queue)

    def _take(self, server, queue):
        with self._getting_over_trouble(), server.connect() as client:
            jobs = client.call("GETJOB", "NOHANG", "WITHLEASE", "LEASE", "20s", "FROM", queue)
            for _, job, body, _, token, *_ in jobs or []:
                self._taken.setdefault(job.decode(), set()).add(_checksum(body))
                client.call("ACKJOB", token)
            return jobs

    @contextlib.contextmanager
    def _getting_over_trouble(self):
        try:
            yield
        except (ConnectionError, ReplyError) as error:
            if isinstance(error, ReplyError) and error.code not in TROUBLE + TOO_LATE:
                raise
            self.troubles.append(error)


def _checksum(body):
    return hashlib.sha1(body).digest()
