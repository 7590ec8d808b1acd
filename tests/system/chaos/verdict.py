"""What a saved history shows."""

import math
from collections import Counter

from harness.checks import audit
from harness.history import read_history
from harness.load import TROUBLE

FAULTS_BEGIN, FAULTS_END, DRAINED = "the faults begin", "the faults end", "all work is done"
PASSED, VIOLATED, UNFINISHED = 0, 1, 2


def judge(path):
    """Prints it, and returns the exit code."""
    calls, notes = read_history(path)
    if not calls:
        raise ValueError(f"{path} holds no call")
    _print_answers(calls, notes.get(FAULTS_BEGIN, 0), notes.get(FAULTS_END, math.inf))
    faults = audit(calls, drained=DRAINED in notes)
    for kind, cases in faults.items():
        print(f"VIOLATION: {kind} ({len(cases):,})")
        for case in cases[:3]:
            print(f"  {str(case)[:1000]}")
    if faults:
        return VIOLATED
    if DRAINED not in notes:
        print("No violation so far, but the history ends early: lost jobs could not be looked for.")
        return UNFINISHED
    print("No violation.")
    return PASSED


def _print_answers(calls, begin, end):
    calls = [call for call in calls if begin <= call.sent < end]
    if not calls:
        return
    outcomes = Counter(map(_outcome, calls))
    shares = (f"{count / len(calls):.2%} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{len(calls):,} requests during the faults: {', '.join(shares)}")
    # A client that waits sends nothing, so the share of requests alone would flatter an outage.
    adds = [call for call in calls if call.words[0] == "ADDJOB" and call.ok]
    seconds = range(int(begin), int(max(call.sent for call in calls)) + 1)
    served = {int(call.answered) for call in adds}.intersection(seconds)
    print(f"{len(adds):,} jobs added, in {len(served):,} of {len(seconds):,} seconds")


def _outcome(call):
    if call.answered == math.inf:
        return "cut off"
    return call.code if call.code in TROUBLE else "answered"
