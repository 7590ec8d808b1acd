"""Jobs come out in the order in which they went in."""

import itertools
import math
from collections import defaultdict


def overtaken(offers):
    """Of offers in the order of their effect, each that is behind one that it was ahead of.

    It was ahead of those sent after it was in place, and of later ones on its connection.
    """
    latest, latest_on = -math.inf, defaultdict(lambda: -math.inf)
    for offer in offers:
        call, *repeats = offer.calls
        on_its_connection = not repeats and offer.in_place != math.inf
        if offer.in_place < latest or on_its_connection and offer.sent < latest_on[call.connection]:
            yield offer
        latest = max(latest, offer.sent)
        latest_on[call.connection] = max(latest_on[call.connection], offer.sent)


def queues(ledger):
    for deliveries in _line_ups(ledger):
        offers = (ledger.jobs.get((each.queue, each.body)) for each in deliveries)
        for offer in overtaken(offer for offer in offers if offer and offer.key is None):
            yield "overtaken in its queue", offer


def keys(ledger):
    """The fences of a queue give the order of all its leases."""
    lines = defaultdict(list)
    for delivery in ledger.every_delivery():
        offer = ledger.offer_of(delivery)
        if offer and offer.key is not None:
            lines[delivery.queue, offer.key].append(delivery)
    for line in lines.values():
        line.sort(key=lambda delivery: delivery.fence)
        for earlier, later in itertools.pairwise(line):
            if earlier.id != later.id and not _may_have_ended(ledger, earlier, later):
                yield "two jobs of one key ran at once", (earlier, later)
        offers = dict.fromkeys(map(ledger.offer_of, line))
        yield from (("overtaken behind its key", offer) for offer in overtaken(offers))


def _may_have_ended(ledger, earlier, later):
    return earlier is ledger.deliveries[earlier.id][-1] and any(
        call.words[0] in ("FINISH", "ACKJOB") and call.sent < later.fetch.answered
        for delivery in ledger.deliveries[earlier.id]
        for call in ledger.uses.get(delivery.token, [])
    )


def _line_ups(ledger):
    """Lists of deliveries that stood in one queue in that order.

    A job that was out on a lease is rightly passed over. So order shows only within one reply, or
    for as long as one connection has had every job that a queue has given out.
    """
    replies = defaultdict(list)
    for delivery in ledger.every_delivery():
        replies[delivery.fetch, delivery.queue].append(delivery)
    for deliveries in replies.values():
        deliveries.sort(key=lambda delivery: delivery.fence)
    yield from replies.values()

    fetches = defaultdict(list)
    for call in ledger.calls("GETJOB"):
        for queue in call.words[call.words.index("FROM") + 1:]:
            fetches[queue].append(call)
    for queue, calls in fetches.items():
        if len({call.connection for call in calls}) == 1:
            seen = itertools.takewhile(lambda call: call.ok and "NOHANG" in call.words, calls)
            firsts = {}
            for delivery in (each for call in seen for each in replies.get((call, queue), [])):
                firsts.setdefault(delivery.id, delivery)
            yield firsts.values()
