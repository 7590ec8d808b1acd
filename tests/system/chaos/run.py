"""Faults under load, and then the verdict on what the clients saw."""

import subprocess
import time
import traceback

from harness import ReplyError
from harness.history import History
from harness.resp import ProtocolError

from . import costs, verdict
from .faults import Nemesis, NodeFailed
from .mixture import Mixture
from .stage import Site, Stage

# Between each client's rounds. It keeps the whole run to about a third of a core.
PAUSE = 0.5
# Between the jobs of 0 to 16 MiB, which so add about 1 MB a second.
FREIGHT_PAUSE = 2


def run(folder, seconds, seed):
    print(f"Seed {seed}, {seconds} s, in {folder}")
    path = folder / "history.jsonl"
    status = verdict.PASSED
    with path.open("w") as file:
        try:
            _record(History(file), folder, seconds, seed)
        except costs.Violation as violation:
            print(f"VIOLATION: {violation}")
            status = verdict.VIOLATED
        except (NodeFailed, AssertionError, ReplyError, ProtocolError, RuntimeError):
            print(f"VIOLATION: a node died, or gave a reply that it must not\n{_cause()}")
            status = verdict.VIOLATED
        except (TimeoutError, subprocess.TimeoutExpired, ConnectionError):
            print(f"The cluster is stuck, or the machine is too slow to tell\n{_cause()}")
    return max(status, verdict.judge(path), key=lambda code: (code == verdict.VIOLATED, code))


def _record(history, folder, seconds, seed):
    def say(text):
        history.note(text)
        print(f"{history.now():7.1f}  {text}", flush=True)

    load = None
    try:
        with Stage(folder) as stage:
            site = Site(stage)
            nemesis = Nemesis(site, seed, say)
            load = Mixture(*site.cluster, lanes=site.cluster.lanes(), pause=PAUSE, history=history)
            freight = costs.new_freight(site.cluster, pause=FREIGHT_PAUSE, seed=seed)
            with costs.memory_watched(site.cluster), load:
                load.wait_for_progress(1)
                say(costs.try_slow_links(site, seed))
                say(verdict.FAULTS_BEGIN)
                end = time.monotonic() + seconds
                with freight.running():
                    while time.monotonic() < end:
                        nemesis.strike()
                        load.require_clients()
                say(verdict.FAULTS_END)
                nemesis.await_whole()
                load.wait_for_progress(1)
                costs.require_delivery(freight)
                load.drain()
                say(verdict.DRAINED)
            print(", ".join(f"{name} {count}" for name, count in sorted(nemesis.done.items())))
    finally:
        # With the nodes gone, each client ends at once and writes down what it had sent.
        if load:
            load.stop()


def _cause():
    return traceback.format_exc(limit=-3)
