"""Durable actors: beside plain handlers and Restate's virtual objects, and as they grow many."""

import contextlib
import json
import time
from collections.abc import Iterator
from functools import partial

from .deployment import BenchError, Deployment, Launch, Server, System, deploy
from .handlers import HANDLERS, run_embedded
from .measure import Rig
from .muster import Connection, count_of
from .rounds import Contest, contest, in_rounds
from .scale import BATCH, Finding
from .tasks import Figures, run_script

ROWS = ["actors", "objects", "active", "takeover"]
IN_TYPESCRIPT = "Muster in TypeScript"
IN_CPP = "Muster in C++"
NODE_MB = 150
TAKEOVER_MS = 1000
ADD = """'{"Add":{"note":""}}'"""


def embedded(rig: Rig, messages: int) -> Contest:
    run = partial(run_embedded, rig)
    actors = messages // 10
    runs = {
        "plain handlers": partial(run, "muster-embedded", messages, HANDLERS, 0),
        "asks of many actors": partial(run, "muster-actors asks", messages, actors, BATCH),
        f"the same, {HANDLERS} at a time":
            partial(run, "muster-actors asks", messages // 2, actors, HANDLERS),
        "tells to many actors": partial(run, "muster-actors tells", messages, actors),
        "tells to one actor": partial(run, "muster-actors tells", messages, 1),
    }
    return contest("Actors", f"embedded, {BATCH:,} messages at a time, to {actors:,} actors or one",
                   runs, rig.rounds)


def beside_restate(muster: System, restate: System, rig: Rig, seconds: float) -> Figures:
    def run(system: System, counters: str, hosts: int = 0) -> dict[str, float]:
        with deploy(system, rig.folder) as deployment, _hosts(deployment, rig, hosts):
            return run_script(deployment, rig, "actors.js", counters, seconds)

    return in_rounds(rig.rounds, {
        IN_TYPESCRIPT: partial(run, muster, "muster"),
        restate.name: partial(run, restate, "restate"),
        IN_CPP: partial(run, muster, "hosted", hosts=1),
    })


def active(muster: System, rig: Rig, actors: int) -> Finding:
    """One worker node gives ever more actors a message, and so a state."""
    rows = []
    with deploy(muster, rig.folder) as deployment, Connection(deployment.ports[0]) as server:
        with _hosts(deployment, rig, 1) as [worker]:
            def await_handled(count: int) -> None:
                def are_handled() -> bool:
                    worker.check_alive()
                    return count_of(server, "counters", "succeeded") >= count

                deployment.wait_until(are_handled, "the messages to be handled", every=0.02)

            counts = [10, actors // 100, actors // 10, actors]
            for start, end in zip([0, *counts], counts):
                for first in range(start, end, BATCH):
                    keys = range(first, min(first + BATCH, end))
                    server.call(*(f"TELL counters device-{key} {ADD}" for key in keys))
                    await_handled(first - 4 * BATCH)
                await_handled(end)
                if count_of(server, "counters", "actors") != end:
                    raise BenchError("not every actor has its state")
                sizes = (each.resident_mb(peak) for each in (deployment.servers[0], worker)
                         for peak in (False, True))
                rows.append([f"{end:,}", *(f"{mb:.0f}" for mb in sizes), str(worker.threads())])
    heading = ["actors", f"the node's MB (goal: {NODE_MB} more)", "at the peak", "the worker's MB",
               "at the peak", "the worker's threads"]
    return Finding("Active: each actor has had one message.", heading, rows)


def takeover(muster: System, rig: Rig) -> Finding:
    """Of twenty idle actors, some are with the worker that is killed."""
    def slowest_ask(server: Connection) -> float:
        times = []
        for key in range(20):
            began = time.monotonic()
            if "succeeded" not in (reply := server.call(f"ASK counters {key} {ADD}")[0]):
                raise BenchError(f"an ask got {reply}")
            times.append(time.monotonic() - began)
        return max(times) * 1000

    def are_spread(server: Connection) -> bool:
        slowest_ask(server)
        shown = map(str.split, server.call(*(f"ASHOW counters {key}" for key in range(20))))
        return len({words[words.index("worker") + 1] for words in shown}) == 2

    times = []
    for _ in range(rig.rounds):
        with deploy(muster, rig.folder) as deployment, Connection(deployment.ports[0]) as server:
            with _hosts(deployment, rig, 2) as workers:
                deployment.wait_until(partial(are_spread, server), "both workers to have actors")
                workers[0].kill()
                times.append(slowest_ask(server))
    return Finding("Takeover: asks of idle actors, just after the kill -9 of one of two workers.",
                   ["kills", f"ms of the slowest ask (goal: {TAKEOVER_MS:,})"],
                   [[str(len(times)), f"{max(times):,.0f}"]])


@contextlib.contextmanager
def _hosts(deployment: Deployment, rig: Rig, count: int) -> Iterator[list[Server]]:
    with contextlib.ExitStack() as running:
        workers = []
        for _ in range(count):
            with Connection(deployment.ports[0]) as server:
                [node] = json.loads(server.call("CLUSTER STATUS")[0])["nodes"]
            workers.append(deployment.start_beside(
                Launch([rig.program("muster-actors"), "host", node["address"]])))
            running.callback(workers[-1].kill)
        yield workers
