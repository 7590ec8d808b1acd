"""All that clients were told, and the promises that it is checked against.

A command without an answer may or may not have been applied, so nothing is concluded from it.
"""

import itertools
import threading
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Delivery:
    queue: bytes
    id: bytes
    body: bytes = field(repr=False)
    token: bytes

    @property
    def fence(self):
        return int(self.token.rpartition(b":")[2])

    @property
    def has_follow_up(self):
        return self.body.startswith(b"parent-")

    @property
    def follow_up(self):
        """Names the lease too, so that it shows which attempt's finish was kept."""
        return b"after %b %b" % (self.id, self.token)


@dataclass(frozen=True)
class Moment:
    """What was known just before a fetch was sent. Later answers may have overtaken its own."""

    settlements: int
    fences: dict


@dataclass(frozen=True)
class Addition:
    """An answered ADDJOB. `sent` and `answered` are on one scale, for all clients."""

    body: bytes = field(repr=False)
    connection: object
    sent: int
    answered: int


def number_of(body):
    return int(body.partition(b"-")[2])


class Ledger:
    """Thread-safe. `faults` maps a kind of broken promise to its cases."""

    def __init__(self):
        self.faults = defaultdict(list)
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._added = {}  # id: its Addition
        self._sequences = []  # Lists of the ids that one queue gave out, one after the other.
        self._refused = set()  # bodies
        self._deliveries = {}  # id: its latest Delivery
        self._leases = set()  # (queue, fence)
        self._fences = {}  # queue: the highest fence
        self._settled = {}  # id: (how many were settled before it, token)

    @property
    def settlements(self):
        return len(self._settled)

    def new_body(self, has_follow_up):
        """For a job that is about to be sent."""
        with self._lock:
            return b"%b-%d" % (b"parent" if has_follow_up else b"plain", next(self._numbers))

    def now(self):
        with self._lock:
            return Moment(len(self._settled), dict(self._fences))

    def added(self, body, job, connection):
        with self._lock:
            if job in self._added:
                self.faults["one id for two jobs"].append(job)
            self._added[job] = Addition(body, connection, number_of(body), next(self._numbers))

    def refused(self, body):
        with self._lock:
            self._refused.add(body)

    def delivered(self, delivery, asked_at):
        queue, fence = delivery.queue, delivery.fence
        with self._lock:
            settlement = self._settled.get(delivery.id)
            if settlement and settlement[0] < asked_at.settlements:
                self.faults["acknowledged, and came back"].append(delivery)
            if fence <= asked_at.fences.get(queue, -1) or (queue, fence) in self._leases:
                self.faults["a fence did not grow"].append(delivery)
            self._leases.add((queue, fence))
            self._fences[queue] = max(fence, self._fences.get(queue, -1))
            self._deliveries[delivery.id] = delivery

    def lined_up(self, deliveries):
        """These were in their queues together, and were given out in this order."""
        by_queue = defaultdict(list)
        for delivery in deliveries:
            by_queue[delivery.queue].append(delivery.id)
        with self._lock:
            self._sequences += (ids for ids in by_queue.values() if len(ids) > 1)

    def settled(self, delivery):
        with self._lock:
            if delivery.id in self._settled:
                self.faults["settled twice"].append(delivery)
            self._settled.setdefault(delivery.id, (len(self._settled), delivery.token))

    def followed(self):
        """The jobs of which a follow-up has been delivered."""
        return {job for job, _ in self._follow_ups()}

    def audit(self, show):
        """For when every queue has been drained. `show(ids)` gives each job's fields, or None."""
        ids = list(self._added | self._deliveries)
        jobs = dict(zip(ids, show(ids), strict=True))
        self._audit_jobs(jobs)
        self._audit_follow_ups(jobs)
        for ids in self._sequences:
            self._audit_order([self._added[job] for job in ids if job in self._added])
        return dict(self.faults)

    def _audit_jobs(self, jobs):
        bodies = set()
        for job, shown in jobs.items():
            delivery = self._deliveries.get(job)
            if shown is None or delivery is None:
                self.faults["answered, and lost"].append(job)
                continue
            if shown["status"] != b"succeeded":
                self.faults["never finished"].append(shown)
            if job in self._added and delivery.body != self._added[job].body:
                self.faults["the body changed"].append(delivery)
            if delivery.body in self._refused:
                self.faults["refused, and added"].append(delivery)
            if delivery.body in bodies:
                self.faults["added twice"].append(delivery)
            bodies.add(delivery.body)

    def _audit_order(self, additions):
        """A job is behind those sent earlier on its connection, and those answered before."""
        latest, latest_by_connection = -1, defaultdict(lambda: -1)
        for each in additions:
            if each.answered < latest or each.sent < latest_by_connection[each.connection]:
                self.faults["overtaken in its queue"].append(each)
            latest = max(latest, each.sent)
            latest_by_connection[each.connection] = each.sent

    def _audit_follow_ups(self, jobs):
        """A finish stores its token as the result, and names it in its follow-up."""
        finishes = {
            job: jobs[job]["result"]
            for job, delivery in self._deliveries.items() if delivery.has_follow_up and jobs[job]
        }
        follow_ups = self._follow_ups()
        for job, token in finishes.items() - follow_ups:
            self.faults["a finish without its follow-up"].append((job, token))
        for job, token in follow_ups - finishes.items():
            self.faults["a follow-up without its finish"].append((job, token))
        for job, token in finishes.items():
            if job in self._settled and self._settled[job][1] != token:
                self.faults["an answered finish was replaced"].append((job, token))

    def _follow_ups(self):
        return {
            tuple(delivery.body.split()[1:])
            for delivery in self._deliveries.values() if delivery.body.startswith(b"after ")
        }
