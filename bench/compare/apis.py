"""Whether the rate holds through each of a node's APIs, with the same batches."""

from dataclasses import replace
from functools import partial

from . import muster
from .deployment import System
from .measure import BATCHED, PLAIN, Rig, Workload
from .rounds import Contest, contest
from .shapes import on_new_node

SQS_BATCH = 10
WORKLOADS = {
    1: replace(PLAIN, name="APIs, 1 at a time"),
    SQS_BATCH: Workload("APIs, 10 at a time", "8 producers and 8 consumers, 10 jobs at a time each",
                        "--producers 8 --consumers 8 --window 10"),
    100: replace(BATCHED, name="APIs, 100 at a time"),
}


def on_http_port(node: System, rig: Rig) -> System:
    return replace(node, set_up=partial(muster.set_up_for_http, rig.program("muster")))


def measure(node: System, rig: Rig) -> list[Contest]:
    web = on_http_port(node, rig)
    systems = {"RESP": node, "HTTP": replace(web, protocol="http"),
               "SQS": replace(web, protocol="sqs")}
    return [
        contest(workload.name, workload.description,
                {name: on_new_node(system, workload, rig) for name, system in systems.items()
                 if name != "SQS" or batch <= SQS_BATCH}, rig.rounds)
        for batch, workload in WORKLOADS.items()
    ]
