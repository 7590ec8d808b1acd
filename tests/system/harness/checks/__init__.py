"""The promises that a history is checked against.

Each check takes a Ledger, and yields (kind, evidence) for each promise that was broken. Nothing is
concluded from a call that may or may not have been applied, nor from how long anything took.
"""

from collections import defaultdict

from ..ledger import Ledger
from . import jobs, leases, order, tasks, topics

_AT_ANY_TIME = (
    jobs.doubled, jobs.revived, jobs.stale_reads,
    leases.fences, leases.old_tokens, leases.overlaps,
    order.queues, order.keys,
    tasks.steps, tasks.joins,
    topics.places, topics.order, topics.groups,
)
_ONCE_DRAINED = (jobs.lost, jobs.follow_ups, topics.lost, topics.subscriptions)


def audit(calls, drained=True):
    """Maps each kind of broken promise to its cases.

    `drained` says that the history ends with all work done, each job shown and each topic read.
    """
    ledger = Ledger(calls)
    faults = defaultdict(list)
    for check in _AT_ANY_TIME + (_ONCE_DRAINED if drained else ()):
        for kind, evidence in check(ledger):
            faults[kind].append(evidence)
    return dict(faults)
