"""Clients that add, fetch, acknowledge and finish jobs, through whatever happens to the servers."""

import itertools
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .ledger import Delivery, Ledger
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


@dataclass(frozen=True)
class Lane:
    """Three queues. Nothing is taken from `kept` before the end, so all its order is seen."""

    work: str = "work"
    follow_ups: str = "follow-ups"
    kept: str = "kept"


class Load:
    """Runs from when it is entered until `audit`, or until it is left.

    Each client stays with one of the servers, and rests for `pause` seconds between rounds.
    """

    def __init__(self, *servers, lanes=(Lane(),), body_bytes=0, pause=0):
        self._servers = list(servers)
        self._lanes = lanes
        self._body_bytes = body_bytes
        self._pause = pause
        self._follow_ups = {lane.work.encode(): lane.follow_ups for lane in lanes}
        self._worked = [queue for lane in lanes for queue in (lane.work, lane.follow_ups)]
        self._ledger = Ledger()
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
        goal = self._ledger.settlements + jobs * SHARE_OF_JOBS
        before = {key: self._answered[key] for key in itertools.product(servers, self._lanes)}

        def progress():
            for client in self._clients:
                if client.done():
                    raise RuntimeError("a client gave up") from client.exception()
            for server in servers:
                if not server.process.running:
                    raise RuntimeError(f"{server} died")
            stalled = [key for key, count in before.items() if self._answered[key] == count]
            assert not stalled
            return self._ledger.settlements >= goal

        eventually(progress)

    def take_failures(self):
        """Each (server, error) of TROUBLE or of a lost connection, since the last call."""
        taken = self._failures[:]
        del self._failures[:len(taken)]
        return taken

    def audit(self):
        """Stops, works off every job that is left, and returns the Ledger's faults."""
        self._stopping.set()
        for client in self._clients:
            client.result()
        server = next(server for server in self._servers if server.process)
        with server.connect() as client:
            def show(ids):
                for first in range(0, len(ids), 200):
                    replies = client.pipeline(("SHOW", job) for job in ids[first:first + 200])
                    yield from (reply and fields(reply) for reply in replies)

            self._drain_kept(client)
            self._drain_worked(server, client)
            return self._ledger.audit(show)

    def _drain_kept(self, client):
        """Fetches all before it settles any, on leases that outlast that."""
        deliveries = []
        for lane in self._lanes:
            while jobs := self._fetch(client.call, "NOHANG", "COUNT", BATCH, "LEASE", "1h",
                                      "FROM", lane.kept):
                deliveries += jobs
        self._ledger.lined_up(deliveries)
        for first in range(0, len(deliveries), BATCH):
            client.call("ACKJOB", *(each.token for each in deliveries[first:first + BATCH]))

    def _drain_worked(self, server, client):
        def is_empty():
            while self._work(server, client, "NOHANG", "COUNT", 200):
                pass
            counts = [fields(client.call("QSTAT", queue) or []) for queue in self._worked]
            return not any(
                count[status] for count in counts if count
                for status in ("scheduled", "ready", "running")
            )

        eventually(is_empty)
        # An outbox is delivered in order, so once the follow-ups of these are out, all are.
        last = {self._add_parent(client, lane) for lane in self._lanes}
        eventually(lambda: is_empty() and last <= self._ledger.followed(), "the last follow-ups")

    def _add_parent(self, client, lane):
        body = self._ledger.new_body(has_follow_up=True)
        job = client.call("ADDJOB", lane.work, body, 0, *JOB_OPTIONS).encode()
        self._ledger.added(body, job, client)
        return job

    def _run_client(self, server):
        # A timeout is not caught: every command must get an answer, or its connection an end.
        lanes = itertools.cycle(self._lanes)
        while not self._stopping.is_set():
            try:
                with server.connect() as client:
                    while not self._stopping.wait(self._pause):
                        self._add(server, client, next(lanes))
                        # With their follow-ups that makes six jobs, so a backlog builds up.
                        self._work(server, client, "TIMEOUT", 50, "COUNT", 5)
            except ConnectionError as error:
                self._failures.append((server, error))
                self._stopping.wait(0.02)

    def _add(self, server, client, lane):
        jobs = [
            (lane.work, self._ledger.new_body(has_follow_up).ljust(self._body_bytes))
            for has_follow_up in (False, True) * 2
        ] + [(lane.kept, self._ledger.new_body(has_follow_up=False)) for _ in range(2)]
        for queue, body in jobs:
            client.send("ADDJOB", queue, body, 0, *JOB_OPTIONS)
        for _, body in jobs:
            reply = self._read(server, client)
            if not isinstance(reply, ReplyError):
                self._ledger.added(body, reply.encode(), client)
                self._answered[server, lane] += 1
            elif reply.code == "UNAVAILABLE":
                self._ledger.refused(body)

    def _work(self, server, client, *fetch_options):
        """Fetches some jobs and settles them. Returns whether there were any."""
        def call(*words):
            client.send(*words)
            return self._read(server, client)

        queues = random.sample(self._worked, len(self._worked))
        deliveries = self._fetch(call, *fetch_options, "FROM", *queues)
        self._ledger.lined_up(deliveries)
        for delivery in deliveries:
            if delivery.has_follow_up:
                client.send("FINISH", delivery.token, "RESULT", delivery.token, "THEN",
                            self._follow_ups[delivery.queue], delivery.follow_up, *JOB_OPTIONS)
            else:
                client.send("ACKJOB", delivery.token)
        for delivery in deliveries:
            # NOJOB for a job that was delivered means that it is lost, which the audit will say.
            if self._read(server, client, "STALE", "NOJOB") in ("OK", 1):
                self._ledger.settled(delivery)
        return bool(deliveries)

    def _fetch(self, call, *words):
        asked_at = self._ledger.now()
        reply = call("GETJOB", "WITHLEASE", *words)
        jobs = reply if isinstance(reply, list) else []
        deliveries = [Delivery(*job[:3], token=fields(job[3:])["lease"]) for job in jobs]
        for delivery in deliveries:
            self._ledger.delivered(delivery, asked_at)
        return deliveries

    def _read(self, server, client, *expected_errors):
        reply = client.read()
        if isinstance(reply, ReplyError):
            if reply.code in TROUBLE:
                self._failures.append((server, reply))
            elif reply.code not in expected_errors:
                raise reply
        return reply
