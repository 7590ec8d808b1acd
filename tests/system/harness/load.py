"""Clients that add, fetch, acknowledge and finish jobs, through whatever happens to the servers."""

import itertools
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .checks import audit
from .history import History
from .ledger import Delivery
from .paths import SANITIZED
from .resp import ReplyError, fields
from .waiting import eventually

CLIENTS = 6
# The audit's jobs in one command, few enough for a sanitized node on a busy machine.
BATCH = 100
# Sanitized nodes are so slow that a part of the jobs keeps them busy for longer than all of them
# keep optimised ones.
SHARE_OF_JOBS = 0.25 if SANITIZED else 1
# A job whose holder was cut off comes back soon, and as often as it takes.
JOB_OPTIONS = ("RETRY", 1, "ATTEMPTS", 1000)
# The answers of a node in trouble: certainly not applied, perhaps applied, and about to stop.
TROUBLE = ("UNAVAILABLE", "UNKNOWN", "LEAVING")
# The answers to a former holder. NOJOB means that the job is lost, which the audit will say.
TOO_LATE = ("STALE", "NOJOB")
UNFINISHED = ("scheduled", "ready", "running", "waiting")


@dataclass(frozen=True)
class Lane:
    """Three queues. Nothing is taken from `kept` before the end, so all its order is seen."""

    work: str = "work"
    follow_ups: str = "follow-ups"
    kept: str = "kept"


class Load:
    """Runs from when it is entered until `drain` or `audit`, or until it is left.

    Each client stays with one of the servers, and rests for `pause` seconds between rounds.
    """

    def __init__(self, *servers, lanes=(Lane(),), body_bytes=0, pause=0, history=None):
        self._servers = list(servers)
        self._lanes = lanes
        self._body_bytes = body_bytes
        self._pause = pause
        self._history = history or History()
        self._lane_of = {lane.work: lane for lane in lanes}
        self._worked = [queue for lane in lanes for queue in (lane.work, lane.follow_ups)]
        self._numbers = itertools.count()
        self._jobs = set()  # The id of each that was answered for or delivered.
        self._delivered = set()  # (queue, the first two words of the body)
        self._settled = set()  # ids
        self._answered = Counter()  # (server, lane): adds
        self._failures = []  # (server, error)
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(4 * CLIENTS)
        self._clients = []

    def __enter__(self):
        for server in itertools.islice(itertools.cycle(self._servers), CLIENTS):
            self._clients.append(self._pool.submit(self._run_client, server))
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown(wait=False)

    def include(self, server):
        """Starts a client for one more server."""
        self._servers.append(server)
        self._clients.append(self._pool.submit(self._run_client, server))

    def wait_for_progress(self, jobs=50, through=None):
        """Returns once that many more jobs have been acknowledged or finished, and each server
        (or each of `through`) has taken new jobs for every lane."""
        servers = self._servers if through is None else through
        goal = len(self._settled) + jobs * SHARE_OF_JOBS
        before = {key: self._answered[key] for key in itertools.product(servers, self._lanes)}

        def progress():
            self.require_clients()
            for server in servers:
                if not server.process.running:
                    raise RuntimeError(f"{server} died")
            stalled = [key for key, count in before.items() if self._answered[key] == count]
            assert not stalled
            return len(self._settled) >= goal

        eventually(progress)

    def require_clients(self):
        """Raises what has made a client give up, if anything has."""
        for client in self._clients:
            if client.done():
                client.result()

    def take_failures(self):
        """Each (server, error) of TROUBLE or of a lost connection, since the last call."""
        taken = self._failures[:]
        del self._failures[:len(taken)]
        return taken

    def stop(self):
        """Returns once every client has ended its round."""
        self._stopping.set()
        self._pool.shutdown()

    def drain(self):
        """Stops, works off every job that is left, and asks how each one has ended."""
        self.stop()
        for client in self._clients:
            client.result()
        server = next(server for server in self._servers if server.process)
        with self._history.connect(server) as client:
            for lane in self._lanes:
                self._work_off(client, [lane.kept])
            self._drain_worked(client)
            jobs = list(self._jobs)
            for first in range(0, len(jobs), BATCH):
                self._insist(client, *(("SHOW", job) for job in jobs[first:first + BATCH]))

    def audit(self):
        """Drains, and returns each kind of broken promise with its cases."""
        self.drain()
        return audit(self._history.calls)

    def _drain_worked(self, client):
        self._work_off(client, self._worked)
        # An outbox is delivered in order, so once the follow-ups of these are out, all are.
        parents = self._insist(client, *(
            self._addition(lane.work, body := self._body("parent"), "DEDUP", body)
            for lane in self._lanes
        ))
        self._jobs.update(parents)
        last = {each for lane, job in zip(self._lanes, parents) for each in self._sequel(lane, job)}
        self._work_off(client, self._worked, last)

    def _sequel(self, lane, parent):
        """The jobs that come of a parent's finish, as `_delivered` has them."""
        return [(lane.follow_ups, f"after {parent}")]

    def _work_off(self, client, queues, awaited=frozenset()):
        def all_work_done():
            while self._work(client, queues, "NOHANG", "COUNT", BATCH, "LEASE", "10s"):
                pass
            assert awaited <= self._delivered, awaited - self._delivered
            for stat in filter(None, self._insist(client, *(("QSTAT", each) for each in queues))):
                assert not any(fields(stat)[status] for status in UNFINISHED), stat
            return True

        eventually(all_work_done)

    def _run_client(self, server):
        # A timeout is not caught: every command must get an answer, or its connection an end.
        lanes = itertools.cycle(self._lanes)
        while not self._stopping.is_set():
            try:
                with self._history.connect(server) as client:
                    while not self._stopping.wait(self._pause):
                        self._round(client, next(lanes))
            except ConnectionError as error:
                self._failures.append((server, error))
                self._stopping.wait(max(self._pause, 0.02))

    def _round(self, client, lane):
        self._add(client, lane, self._additions(lane))
        # With their follow-ups that makes six jobs, so a backlog builds up.
        self._work(client, self._worked, "TIMEOUT", 50, "COUNT", 5)

    def _body(self, kind):
        return f"{kind}-{next(self._numbers)}"

    def _addition(self, queue, body, *options):
        return "ADDJOB", queue, body, 0, *JOB_OPTIONS, *options

    def _additions(self, lane):
        return [
            self._addition(lane.work, self._body(kind).ljust(self._body_bytes))
            for kind in ("plain", "parent") * 2
        ] + [self._addition(lane.kept, self._body("plain")) for _ in range(2)]

    def _add(self, client, lane, additions):
        replies = self._exchange(client, additions)
        ids = [reply for reply in replies if not isinstance(reply, ReplyError)]
        self._jobs.update(ids)
        self._answered[client.server, lane] += len(ids)
        return replies

    def _work(self, client, queues, *options):
        """Fetches some jobs and handles them. Returns whether there were any."""
        queues = random.sample(queues, len(queues))
        [reply] = self._exchange(client, [("GETJOB", "WITHLEASE", *options, "FROM", *queues)])
        deliveries = [Delivery.of(job) for job in (reply if isinstance(reply, list) else [])]
        for each in deliveries:
            self._jobs.add(each.id)
            self._delivered.add((each.queue, " ".join(each.body.split()[:2])))
        self._handle(client, deliveries)
        return bool(deliveries)

    def _handle(self, client, deliveries):
        replies = self._exchange(client, map(self._settlement, deliveries), *TOO_LATE)
        self._settled.update(d.id for d, reply in zip(deliveries, replies) if reply in ("OK", 1))

    def _settlement(self, delivery):
        if not delivery.body.startswith("parent-"):
            return "ACKJOB", delivery.token
        # The follow-up names the lease too, so that it shows which attempt's finish was kept.
        return ("FINISH", delivery.token, "RESULT", delivery.token,
                "THEN", self._lane_of[delivery.queue].follow_ups,
                f"after {delivery.id} {delivery.token}", *JOB_OPTIONS)

    def _insist(self, client, *commands):
        """Repeats commands, which must be safe to repeat, until none of them meets trouble."""
        def answered():
            replies = self._exchange(client, commands)
            assert not any(isinstance(reply, ReplyError) for reply in replies), replies
            return replies

        return eventually(answered)

    def _exchange(self, client, commands, *expected_errors):
        """Pipelines the commands. Trouble and the expected errors are returned as values."""
        sent = [client.send(*words) for words in commands]
        replies = [client.read() for _ in sent]
        for error in (reply for reply in replies if isinstance(reply, ReplyError)):
            if error.code in TROUBLE:
                self._failures.append((client.server, error))
            elif error.code not in expected_errors:
                raise error
        return replies
