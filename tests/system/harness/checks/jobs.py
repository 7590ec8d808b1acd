"""No job is lost, doubled or revived."""

from collections import defaultdict

from ..ledger import fence_of, job_of


def lost(ledger):
    for job in {job for job, *_ in ledger.ids} | ledger.deliveries.keys():
        shown = ledger.shown.get(job)
        if shown is None or job not in ledger.deliveries:
            yield "answered, and lost", job
        elif shown["status"] != "succeeded":
            yield "never finished", (job, shown)
    for call in ledger.answered("FINISH"):
        if ledger.shown.get(job_of(call.words[1])) and not ledger.was_kept(call):
            yield "an answered finish was replaced", call


def doubled(ledger):
    ids, names = defaultdict(set), defaultdict(set)
    sightings = [(job, queue, body) for job, queue, body, _ in ledger.ids]
    for job, *name in sightings + [(d.id, d.queue, d.body) for d in ledger.every_delivery()]:
        ids[tuple(name)].add(job)
        names[job].add(tuple(name))
    yield from (("added twice", each) for each in ids.items() if len(each[1]) > 1)
    yield from (("one id for two jobs", each) for each in names.items() if len(each[1]) > 1)

    for first, *_ in ledger.deliveries.values():
        offer = ledger.offer_of(first)
        if offer is None:
            yield "a job that nobody added", first
        elif offer.refused:
            yield "refused, and added", (first, offer)
    for calls in ledger.settlements.values():
        if len({call.words[1] for call in calls}) > 1:
            yield "settled twice", calls


def revived(ledger):
    for job, (settlement, *_) in ledger.settlements.items():
        for delivery in ledger.deliveries.get(job, []):
            if (delivery.fence > fence_of(settlement.words[1])
                    or delivery.fetch.sent > settlement.answered):
                yield "acknowledged, and came back", (settlement, delivery)


def stale_reads(ledger):
    added = {job: call for job, _, _, call in ledger.ids if call.words[0] == "ADDJOB"}
    for show in ledger.answered("SHOW"):
        job = show.words[1]
        missed = [added[job]] if show.reply is None and job in added else []
        if show.reply is None or show.reply["status"] != "succeeded":
            missed += ledger.settlements.get(job, [])
        if any(change.answered < show.sent for change in missed):
            yield "a read missed an answered change", (show, missed)


def follow_ups(ledger):
    delivered = {(each.queue, each.body) for each in ledger.every_delivery()}
    for name, offer in ledger.jobs.items():
        finish = offer.calls[0]
        if finish.words[0] == "FINISH" and ledger.was_kept(finish) != (name in delivered):
            yield ("a follow-up without its finish" if name in delivered
                   else "a finish without its follow-up"), finish
