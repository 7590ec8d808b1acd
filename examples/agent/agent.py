"""An agent's loop as one task: the model thinks, its tools run side by side, and a person approves
the dangerous one. `examples/agent/run python` plays it, with a redeploy in the middle.

Usage: python3 agent.py RELEASE
"""

import signal
import sys
import threading
import time
from functools import partial
from typing import Callable, TypedDict

import muster

# A constant in real code. Here one file plays both the old release and the new.
RELEASE = int(sys.argv[1])


class Request(TypedDict):
    pages: int
    patience: int  # The seconds that a person has to answer.


class Reply(TypedDict):
    text: str
    tools: list[str]


def agent(job: muster.Job) -> str:
    request: Request = job.body.json()
    job.version(RELEASE)
    job.step("screen", partial(run_tool, "screen"), since=2)

    history: list[list[str]] = []
    while True:
        n = len(history) + 1
        turn = job.scope(f"turn-{n}")
        reply = turn.step("think", lambda _: model(request, history, partial(job.write, "reply")))
        job.log("turn %d: %s", n, reply["text"])
        if not reply["tools"]:
            return reply["text"]

        if "publish" in reply["tools"]:
            gate = turn.first("gate", signals=["approve", "abort"], within=request["patience"])
            if gate.kind == "timeout":
                return "Nobody answered."
            if gate.name == "abort":
                return "Aborted."
        history.append(job.all(*(partial(call_once, turn, tool) for tool in reply["tools"])))


def call_once(turn: muster.Job, tool: str) -> str:
    return turn.step(tool, partial(run_tool, tool))


def model(request: Request, history: list[list[str]], emit: Callable[[str], None]) -> Reply:
    """Stands in for a model. It takes a turn for each page, and then one to publish."""
    page = len(history) + 1
    reply = Reply(text="Published.", tools=[])
    if page <= request["pages"]:
        reply = Reply(text=f"Reading page {page}.", tools=["fetch", "search"])
    if page == request["pages"] + 1:
        reply = Reply(text="May I publish?", tools=["publish"])
    for token in reply["text"].split():
        time.sleep(0.001)
        emit(token)
    return reply


def run_tool(tool: str, key: str) -> str:
    """Stands in for a tool. A real one uses the key to recognise a repeated request."""
    print(f"began {key}\n", end="", flush=True)  # In one piece, since threads share the output.
    time.sleep(0.01)
    print(f"ended {key}\n", end="", flush=True)
    return f"the result of {tool}"


if __name__ == "__main__":
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    muster.Client().work("agents", agent, stop=stop)
