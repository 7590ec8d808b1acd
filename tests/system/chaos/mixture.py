"""A Load that also uses keys, tasks and topics, and whose workers sometimes behave badly."""

import contextlib
import random
import time
from collections import deque
from dataclasses import dataclass

from harness import ReplyError
from harness.ledger import Delivery
from harness.load import JOB_OPTIONS, TOO_LATE, Load

TOPIC, SUBSCRIBER, GROUP = "events", "subscriber", "readers"
PARTITIONS = 4
KEYS = [f"key-{number}" for number in range(8)]
# Longer than all the steps of the wall clock together, which count at a failover.
FOR_EVER = "36500d"
# A few bytes a job would never fill a log. This brings on checkpoints, and so snapshots.
BALLAST = 24 << 10


@dataclass
class Held:
    """A job that takes a while. Without heartbeats its holder may well be too late."""

    delivery: Delivery
    until: float
    heartbeats: bool


class _Interrupted(Exception):
    """A step was not answered, so this attempt at its task is over."""


class Mixture(Load):
    def __init__(self, *servers, **options):
        super().__init__(*servers, **options)
        self._worked.append(SUBSCRIBER)
        self._held = deque()
        self._repeats = deque()  # Commands with a DEDUP name that have not succeeded yet.
        self._recent = deque(maxlen=20)  # ids

    def __enter__(self):
        queues = [*self._worked, *(lane.kept for lane in self._lanes)]
        with self._history.connect(self._servers[0]) as client:
            self._insist(
                client,
                *(("QCONFIG", queue, "retention", FOR_EVER, "dedup-window", FOR_EVER,
                   "lease", "1s", "attempts", 1000) for queue in queues),
                ("TCONFIG", TOPIC, "partitions", PARTITIONS, "retention", "forever",
                 "dedup-window", FOR_EVER),
                ("TCONFIG", "ballast", "retention-bytes", 1 << 20),
            )
            self._insist(client, ("TSUBSCRIBE", TOPIC, SUBSCRIBER, "FROM", "EARLIEST"))
        return super().__enter__()

    def _round(self, client, lane):
        replies = self._add(client, lane, self._additions(lane))
        self._recent.extend(reply for reply in replies if not isinstance(reply, ReplyError))
        self._append(client, lane)
        self._work(client, self._worked, "TIMEOUT", 50, "COUNT", 20)
        self._tend_held(client)
        if random.random() < 0.3:
            self._consume(client)
        if self._recent:
            self._exchange(client, [("SHOW", random.choice(self._recent))])

    def _additions(self, lane):
        rare = random.choice(["task", "slow", "plain"])
        return [
            *(self._addition(lane.work, self._body(kind)) for kind in ("parent", rare)),
            self._addition(lane.work, self._body("plain"), "KEY", random.choice(KEYS)),
            self._addition(lane.kept, self._body("plain")),
        ]

    def _append(self, client, lane):
        """A record, and something that is repeated, through any node, until it succeeds."""
        body = self._body("once")
        once = _taken(self._repeats, 1) or [random.choice([
            self._addition(lane.work, body, "DEDUP", body),
            ("TADD", TOPIC, body, "KEY", random.choice(KEYS), "DEDUP", body),
        ])]
        reply = ReplyError()
        try:
            reply, *_ = self._exchange(client, [
                *once,
                ("TADD", TOPIC, self._body("record"), "KEY", random.choice(KEYS)),
                ("TADD", "ballast", self._body("ballast").ljust(BALLAST)),
            ])
        finally:
            if isinstance(reply, ReplyError):
                self._repeats.extend(once)
        if isinstance(reply, str):
            self._jobs.add(reply)

    def _consume(self, client):
        member = f"member-{client.connection}"
        [reply] = self._exchange(client, [("TPOLL", TOPIC, GROUP, member, "LEASE", "3s")])
        if not isinstance(reply, ReplyError):
            generation, records = reply
            ends = {partition: offset + 1 for partition, offset, *_ in records}
            commits = (("TCOMMIT", TOPIC, GROUP, member, generation, *end) for end in ends.items())
            self._exchange(client, commits, "STALE")

    def _handle(self, client, deliveries):
        done, handed_back = [], []
        for delivery in deliveries:
            luck = 1 if self._stopping.is_set() else random.random()
            if luck < 0.02:
                handed_back.append(("FAIL", delivery.token, "DELAY", "50ms"))
            elif luck < 0.04:
                handed_back.append(("RELEASE", delivery.token))
            elif luck < 0.05 or (luck < 1 and delivery.body.startswith("slow-")):
                until = time.monotonic() + random.uniform(0.5, 3)
                self._held.append(Held(delivery, until, heartbeats=random.random() < 0.5))
            else:
                done.append(delivery)
        self._exchange(client, handed_back, *TOO_LATE)
        self._complete(client, done)

    def _tend_held(self, client):
        """Any client carries on any other's job, so that tokens travel between nodes."""
        held, now = _taken(self._held, 10), time.monotonic()
        later = [each for each in held if each.until > now]
        self._held.extend(later)
        beats = (("HEARTBEAT", each.delivery.token) for each in later if each.heartbeats)
        self._exchange(client, beats)
        self._complete(client, [each.delivery for each in held if each.until <= now])

    def _complete(self, client, deliveries):
        super()._handle(client, [each for each in deliveries if not each.body.startswith("task-")])
        for task in (each for each in deliveries if each.body.startswith("task-")):
            with contextlib.suppress(_Interrupted):
                self._run_task(client, task)
                super()._handle(client, [task])

    def _run_task(self, client, task):
        def step(command, *words):
            asked = (command, task.token, *words)
            [reply] = self._exchange(client, [asked], "SUSPENDED", *TOO_LATE)
            if isinstance(reply, ReplyError):
                raise _Interrupted
            return reply

        step("STEPSET", "first", task.token)  # Each attempt offers another value.
        if step("STEPGET", "draw") is None:
            step("STEPSET", "draw", task.token)
            self._exchange(client, [("SIGNAL", task.id, "go", task.token)], "TOOLATE", "NOJOB")
        for name, queue in enumerate([task.queue, self._lane_of[task.queue].follow_ups]):
            self._jobs.add(step("SPAWN", name, queue, f"child-{task.id}-{name}", *JOB_OPTIONS))
        step("AWAIT", "go", "WITHIN", "2s")
        step("SLEEP", "nap", "100ms")
        step("JOIN", "children")

    def _settlement(self, delivery):
        if delivery.body.startswith("child-"):
            return "FINISH", delivery.token, "RESULT", delivery.token
        words = super()._settlement(delivery)
        if words[0] == "FINISH":
            # The key is the same for a lane, so its last record comes after all its others.
            words += ("EMIT", TOPIC, f"emitted {delivery.id} {delivery.token}",
                      "KEY", delivery.queue)
        return words

    def _sequel(self, lane, parent):
        return [*super()._sequel(lane, parent), (SUBSCRIBER, f"emitted {parent}")]

    def _drain_worked(self, client):
        # A subscription takes each partition in order, so once these have their jobs, all have.
        last = {self._body("last"): key for key in KEYS}
        self._insist(client, *(
            ("TADD", TOPIC, body, "KEY", key, "DEDUP", body) for body, key in last.items()))
        self._work_off(client, self._worked, {(SUBSCRIBER, body) for body in last})
        super()._drain_worked(client)
        for partition in range(PARTITIONS):
            offset = 0
            while records := self._insist(client, ("TREAD", TOPIC, partition, offset))[0]:
                offset = records[-1][1] + 1


def _taken(shared, most):
    """From the front of a deque that other threads take from too."""
    items = []
    with contextlib.suppress(IndexError):
        while len(items) < most:
            items.append(shared.popleft())
    return items
