"""What a task has recorded stands."""

from collections import defaultdict

from ..ledger import job_of


def steps(ledger):
    answers = defaultdict(list)
    for call in ledger.answered("STEPGET", "STEPSET", "SPAWN", "AWAIT", "JOIN"):
        answers[job_of(call.words[1]), call.words[2]].append(call)
    for calls in answers.values():
        blanks = [call for call in calls if call.words[0] == "STEPGET" and call.reply is None]
        recorded = [call for call in calls if call not in blanks]
        if any(call.reply != recorded[0].reply for call in recorded):
            yield "a step changed its answer", recorded
        for blank in blanks:
            if any(call.answered < blank.sent for call in recorded):
                yield "a step was forgotten", (blank, recorded)


def joins(ledger):
    """A task joins once, after its spawns: it gets each child, with the result that it ended on."""
    children = defaultdict(set)
    for call in ledger.answered("SPAWN"):
        children[job_of(call.words[1])].add(call.reply)
    for call in ledger.answered("JOIN"):
        joined = sorted(child for _, child, _, _ in call.reply)
        if joined != sorted(children[job_of(call.words[1])]) or any(
            [status, result] != [shown["status"], shown["result"]]
            for _, child, status, result in call.reply if (shown := ledger.shown.get(child))
        ):
            yield "a join did not match its children", call
