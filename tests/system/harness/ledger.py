"""A history, arranged by job and by record for the checks.

It counts on two habits of the clients. No two jobs of a queue, and no two records of a topic, have
the same body. And a FINISH stores its token as the result, which shows whose finish was kept.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from .history import Call
from .resp import fields


@dataclass(slots=True, eq=False)
class Delivery:
    queue: str
    id: str
    body: str
    token: str
    lease_ms: int
    fetch: Call | None = field(default=None, repr=False)

    @classmethod
    def of(cls, job, fetch=None):
        """From an item of GETJOB's reply."""
        lease = fields(job[3:])
        return cls(*job[:3], lease["lease"], lease["lease-ms"], fetch)

    @property
    def fence(self):
        return fence_of(self.token)


@dataclass(slots=True, eq=False)
class Offer:
    """The calls that asked for one job or one record: several, if it was safe to repeat."""

    key: str | None
    calls: list

    @property
    def accepted(self):
        """The first call that succeeded, or None."""
        return next((call for call in self.calls if call.ok), None)

    @property
    def refused(self):
        return not any(call.ok or call.uncertain for call in self.calls)

    @property
    def sent(self):
        return self.calls[0].sent

    @property
    def in_place(self):
        """When it was certainly in its queue or topic. What an outbox carries comes later."""
        call = self.accepted
        return call.answered if call and call.words[0] in ("ADDJOB", "TADD") else math.inf


def job_of(token):
    return token.rpartition(":")[0]


def fence_of(token):
    return int(token.rpartition(":")[2])


class Ledger:
    def __init__(self, calls):
        self.jobs = {}  # (queue, body): Offer
        self.records = {}  # (topic, body): Offer
        self.ids = []  # (id, queue, body, call) of each job that was answered for
        self.deliveries = defaultdict(list)  # id: each Delivery, by fence
        self.uses = defaultdict(list)  # token: each call that named it
        self.settlements = defaultdict(list)  # id: each FINISH and ACKJOB that was accepted
        self.shown = {}  # id: the reply to its last SHOW
        self._calls = defaultdict(list)
        for call in sorted(calls, key=lambda call: call.sent):
            self._calls[call.words[0]].append(call)
            self._enter(call)
        for deliveries in self.deliveries.values():
            deliveries.sort(key=lambda delivery: delivery.fence)
        self.subscriptions = {call.words[2]: call.words[1] for call in self.answered("TSUBSCRIBE")}

    def calls(self, command):
        """In the order of their sending."""
        return self._calls.get(command, [])

    def answered(self, *commands):
        return (call for command in commands for call in self.calls(command) if call.ok)

    def every_delivery(self):
        return (each for deliveries in self.deliveries.values() for each in deliveries)

    def offer_of(self, delivery):
        """What asked for a job, or for the record that it was made of; or None."""
        topic = self.subscriptions.get(delivery.queue)
        if topic:
            return self.records.get((topic, delivery.body))
        return self.jobs.get((delivery.queue, delivery.body))

    def was_kept(self, finish):
        """Whether a FINISH is the one that its job ended with."""
        token = finish.words[1]
        return (self.shown.get(job_of(token)) or {}).get("result") == token

    def _enter(self, call):
        match call.words:
            case ["ADDJOB", queue, body, *_] | ["SPAWN", _, _, queue, body, *_]:
                _offer(self.jobs, queue, body, call)
                if call.ok:
                    self.ids.append((call.reply, queue, body, call))
            case ["TADD", topic, body, *_]:
                _offer(self.records, topic, body, call)
            case ["GETJOB", *_]:
                for job in call.reply or []:
                    self.deliveries[job[1]].append(Delivery.of(job, call))
            case ["SHOW", job] if call.ok:
                self.shown[job] = call.reply
            case ["FINISH" | "ACKJOB", token, *rest]:
                if call.reply in ("OK", 1):
                    self.settlements[job_of(token)].append(call)
                for at, word in enumerate(rest):
                    if word in ("THEN", "EMIT"):
                        offers = self.jobs if word == "THEN" else self.records
                        _offer(offers, *rest[at + 1:at + 3], call, keyed=False)
        if len(call.words) > 1 and call.words[1].startswith("D-") and ":" in call.words[1]:
            self.uses[call.words[1]].append(call)


def _offer(offers, name, body, call, keyed=True):
    key = call.option("KEY") if keyed else None
    offers.setdefault((name, body), Offer(key, [])).calls.append(call)
