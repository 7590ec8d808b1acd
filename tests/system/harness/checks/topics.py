"""A topic is one log, the same for everyone."""

from collections import defaultdict

from .order import overtaken


def places(ledger):
    bodies, where = defaultdict(set), defaultdict(set)
    for topic, place, body in _sightings(ledger):
        bodies[topic, place].add(body)
        where[topic, body].add(place)
    yield from (("two records at one offset", each) for each in bodies.items() if len(each[1]) > 1)
    for name, found in where.items():
        if len(found) > 1:
            yield "a record was appended twice", (name, found)
        if name not in ledger.records or ledger.records[name].refused:
            yield "a record that was refused or never sent", (name, found)


def order(ledger):
    for (topic, _), log in _logs(ledger).items():
        offers = (ledger.records.get((topic, log[offset])) for offset in sorted(log))
        yield from (("a record was overtaken", offer) for offer in overtaken(filter(None, offers)))


def groups(ledger):
    """Members commit only what they were given, so all below a commit was given to one of them."""
    given, committed = defaultdict(set), defaultdict(int)
    for call in ledger.answered("TPOLL"):
        for partition, offset, *_ in call.reply[1]:
            given[(*call.words[1:3], partition)].add(offset)
    for call in ledger.answered("TCOMMIT"):
        position = (*call.words[1:3], int(call.words[5]))
        committed[position] = max(committed[position], int(call.words[6]))
    for position, end in committed.items():
        if skipped := set(range(end)) - given[position]:
            yield "a group skipped a record", (position, min(skipped))


def lost(ledger):
    """For the topics that were read from end to end."""
    logs = _logs(ledger)
    for name, log in logs.items():
        if gaps := set(range(max(log))) - log.keys():
            yield "a gap in a partition", (name, min(gaps))
    read = {call.words[1] for call in ledger.answered("TREAD")}
    present = {(topic, body) for (topic, _), log in logs.items() for body in log.values()}
    for name, offer in ledger.records.items():
        call = offer.calls[0]
        if name[0] not in read:
            continue
        if call.words[0] == "FINISH" and ledger.was_kept(call) != (name in present):
            yield ("a record without its finish" if name in present
                   else "a finish without its record"), call
        elif call.words[0] == "TADD" and offer.accepted and name not in present:
            yield "a record was lost", offer


def subscriptions(ledger):
    delivered = {(each.queue, each.body) for each in ledger.every_delivery()}
    for (topic, _), log in _logs(ledger).items():
        for queue in (queue for queue, source in ledger.subscriptions.items() if source == topic):
            missing = (body for body in log.values() if (queue, body) not in delivered)
            yield from (("a record without its job", (queue, body)) for body in missing)


def _sightings(ledger):
    for call in ledger.answered("TADD"):
        yield call.words[1], tuple(call.reply), call.words[2]
    for call in ledger.answered("TREAD", "TPOLL"):
        records = call.reply if call.words[0] == "TREAD" else call.reply[1]
        for partition, offset, _, body, _ in records:
            yield call.words[1], (partition, offset), body


def _logs(ledger):
    """(topic, partition): {offset: body}, as TREAD gave them."""
    logs = defaultdict(dict)
    for call in ledger.answered("TREAD"):
        for partition, offset, _, body, _ in call.reply:
            logs[call.words[1], partition][offset] = body
    return logs
