"""A job has one holder at a time."""

import itertools
import math
from collections import defaultdict

# What these do not refuse, they have done under the lease.
_NEED_A_LEASE = ("FINISH", "ACKJOB", "HEARTBEAT", "FAIL", "RELEASE", "STEPSET", "SPAWN")
# These can end a lease early without ending its job.
_HAND_BACK = ("FAIL", "RELEASE", "SLEEP", "AWAIT", "JOIN")
# Leases are told in whole milliseconds.
_ROUNDING = 0.002


def fences(ledger):
    """No fence is given twice, or is below one that was answered before its fetch was sent."""
    queues = defaultdict(list)
    for delivery in ledger.every_delivery():
        queues[delivery.queue].append(delivery)
    for deliveries in queues.values():
        first_answer_above, above = math.inf, None
        for each in sorted(deliveries, key=lambda delivery: -delivery.fence):
            if each.fetch.sent > first_answer_above or (above and above.fence == each.fence):
                yield "a fence did not grow", each
            first_answer_above, above = min(first_answer_above, each.fetch.answered), each


def old_tokens(ledger):
    for earlier, later in _successive(ledger):
        for call in ledger.uses.get(earlier.token, []):
            if call.sent > later.fetch.answered and _was_honoured(call):
                yield "an old token was honoured", (call, later)


def overlaps(ledger):
    """A lease lasts as long as was said, counted from before it was asked for."""
    for earlier, later in _successive(ledger):
        uses = ledger.uses.get(earlier.token, [])
        if any(_may_have_handed_back(call) and call.sent < later.fetch.answered for call in uses):
            continue
        ends = [earlier.fetch.sent + earlier.lease_ms / 1000]
        ends += (call.sent + call.reply[0] / 1000 for call in uses
                 if call.words[0] == "HEARTBEAT" and _was_honoured(call))
        if later.fetch.answered < max(ends) - _ROUNDING:
            yield "two leases overlapped", (earlier, later, later.fetch)


def _successive(ledger):
    for deliveries in ledger.deliveries.values():
        yield from itertools.pairwise(deliveries)


def _was_honoured(call):
    if not call.ok or call.words[0] not in _NEED_A_LEASE:
        return False
    return isinstance(call.reply[0], int) if call.words[0] == "HEARTBEAT" else call.reply != 0


def _may_have_handed_back(call):
    if call.words[0] not in _HAND_BACK:
        return False
    if call.uncertain or call.code == "SUSPENDED":
        return True
    return call.ok and call.words[0] in ("FAIL", "RELEASE")
