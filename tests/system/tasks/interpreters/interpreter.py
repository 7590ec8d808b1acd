"""A Python worker that runs the programs of the scenarios. See ../README.md.

Usage: interpreter.py python|asyncio. It is written as coroutines, which in threads never suspend.
"""

import asyncio
import concurrent.futures
import datetime
import inspect
import json
import os
import signal
import sys
import threading
import time
import uuid
from pathlib import Path

import muster

SETTINGS = {name[5:].lower(): value for name, value in os.environ.items() if name[:5] == "TASK_"}
AWKWARD = {"set": {1, 2}, "huge": 2**70 + 1, "infinity": float("inf"), "bytes": b"\0\xff",
           "time": datetime.datetime(2027, 1, 1), "table": {1: (2, 3)}}

ON_LOOP = sys.argv[1] == "asyncio"

client = muster.AsyncClient() if ON_LOOP else muster.Client()


async def given(answer):
    return await answer if inspect.isawaitable(answer) else answer


def complete(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("a coroutine has suspended in a thread")


def native(function):
    """A coroutine function, as this kind of handler would write it."""
    return function if ON_LOOP else lambda *arguments: complete(function(*arguments))


def options(node, *names):
    """Those that the node has. Its durations are milliseconds."""
    return {name: node[name] / 1000 if name == "within" else node[name]
            for name in names if name in node}


def told(children):
    return [f"{child.name}:{child.result.text if child.status == 'succeeded' else child.status}"
            for child in children]


def flat(lists):
    return [word for words in lists for word in words]


class Task:
    def __init__(self, program):
        self.folder, self.queue = Path(program["folder"]), program["queue"]

    def note(self, *words):
        with (self.folder / "notes").open("a") as notes:
            notes.write(" ".join(words) + "\n")

    async def run(self, job, block):
        return flat([await self.operate(job, node) or [] for node in block])

    async def operate(self, job, node):
        name, queue = node.get("name"), self.queue

        async def body():
            return await self.run(job, node["body"])

        def branches():
            return [native(lambda each=each: self.run(job, [each])) for each in node["body"]]

        async def turn(number):
            return await self.run(job, node["turns"][number])

        match node["op"]:
            case "start":
                self.note("start", SETTINGS["worker"])
            case "say":
                return [node["text"]]
            case "draw":
                return [str(uuid.uuid4())]
            case "note":
                self.note(node["text"], *(words := await body()))
                return words
            case "hold":
                self.note("at", node["gate"])
                while not (self.folder / f"open-{node['gate']}").exists():
                    await given((asyncio if ON_LOOP else time).sleep(0.02))
            case "fail":
                self.fail(node)
            case "do":
                return await body()
            case "when":
                return await body() if node["code"] == SETTINGS["code"] else []
            case "try":
                try:
                    return await body()
                except Exception as error:
                    gave_up = isinstance(error, muster.StepFailed)
                    self.note("caught", error.step if gave_up else "error")
                    return await self.run(job, node.get("catch", []))
            case "wrap":
                try:
                    return await body()
                except Exception as error:
                    raise RuntimeError("with more context") from error
            case "step":
                return await self.step(job, node)
            case "keep":
                kept = await given(
                    job.step(name, lambda key: self.note("ran", name) or AWKWARD[name]))
                return ["same" if repr(kept) == repr(AWKWARD[name]) else repr(kept)]
            case "sleep":
                await given(job.sleep(name, node["duration"] / 1000))
            case "await":
                payload = await given(job.await_signal(name, **options(node, "signal", "within")))
                return ["timeout" if payload is None else payload.text]
            case "first":
                won = await given(job.first(name, **options(node, "signals", "child", "within")))
                if won.kind == "signal":
                    return [f"{won.name}:{won.payload.text}"]
                return [f"child:{won.name}" if won.kind == "child" else won.kind]
            case "all":
                return flat(await given(job.all(*branches())))
            case "each":
                return flat(await given(job.all(
                    *(native(lambda n=n: turn(n)) for n in range(len(node["turns"]))))))
            case "threads" if ON_LOOP:
                return flat(await asyncio.gather(*(branch() for branch in branches())))
            case "race" | "any":
                runners = [asyncio.create_task(branch()) for branch in branches()]
                [winner], _ = await asyncio.wait(runners, return_when=asyncio.FIRST_COMPLETED)
                return winner.result()
            case "settle":
                ends = await asyncio.gather(*(each() for each in branches()),
                                            return_exceptions=True)
                return flat(["rejected"] if isinstance(end, Exception) else end for end in ends)
            case "early":
                begun = asyncio.create_task(branches()[0]())
                return await self.run(job, node["body"][1:]) + await begun
            case "threads":
                with concurrent.futures.ThreadPoolExecutor(len(node["body"])) as pool:
                    return flat(pool.map(lambda branch: branch(), branches()))
            case "scope":
                return await self.run(job.scope(name), node["body"])
            case "loop" if "by_hand" in node:
                for number in range(await given(job.resume(name, 0)), len(node["turns"])):
                    await turn(number)
                    progress = f"{number + 1} of {len(node['turns'])}"
                    await given(job.checkpoint(name, number + 1, progress=progress))
            case "loop":
                async def advance(number):
                    await turn(number)
                    return number + 1, number + 1 < len(node["turns"])

                await given(job.loop(name, 0, native(advance)))
            case "for_each":
                await given(job.for_each(name, range(len(node["turns"])), native(turn)))
            case "spawn":
                await given(job.spawn(name, queue, node["program"],
                                      muster.Options(**options(node, "attempts")),
                                      **options(node, "fail_fast", "undoable")))
            case "spawn_many":
                await given(job.spawn_many(name, queue, node["programs"]))
            case "map":
                return told(await given(job.map(name, queue, node["programs"], **options(
                    node, "parallel", "fail_fast", "undoable", "attempts"))))
            case "join":
                return told(await given((job.join_any if "any" in node else job.join_all)(name)))
            case "undo":
                await given(job.undo(name, queue, node["undo"]))
            case "version":
                return [f"version:{await given(job.version(node['number']))}"]
            case "write":
                job.write(node["stream"], node["text"])
            case "log":
                job.log(node["text"])
            case "progress":
                job.progress(node["text"])
            case "submit":
                await given(client.add(queue, node["program"], name=name))
            case "send":
                other = await given(client.find(queue, name))
                await given(client.signal(other, node["signal"], node["text"],
                                          **options(node, "dedup")))
            case "follow":
                items = client.follow(await given(client.find(queue, name)), node["stream"])
                return [item.text for item in ([x async for x in items] if ON_LOOP else items)]
            case "value":
                other = await given(client.find(queue, name))
                return [await given(client.step_value(other, node["step"]))]
            case op:
                raise muster.Fatal(f"Python has no {op}")

    async def step(self, job, node):
        async def action(key):
            self.note("ran", node["name"])
            self.note("key", key)
            return " ".join(await self.run(job, node["body"]))

        settings = options(node, "attempts", "since")
        if "backoff" in node:
            settings["backoff"] = (node["backoff"] / 1000,) * 2
        if "undo" in node:
            settings["undo"] = muster.Undo(self.queue, node["undo"])
        value = await given(job.step(node["name"], native(action), **settings))
        return ["skipped" if value is None else value]

    def fail(self, node):
        failures = (self.folder / "notes").read_text().splitlines().count(f"failed {node['text']}")
        if failures < node.get("times", failures + 1):
            self.note("failed", node["text"])
            if "delay" in node:
                raise muster.RetryAfter(node["delay"] / 1000, node["text"])
            raise (muster.Fatal if "fatal" in node else ValueError)(node["text"])


async def handle(job):
    program = json.loads(Path(job.body.text + ".json").read_text())
    return " ".join(await Task(program).run(job, program["body"]))


def work(stop):
    return client.work(SETTINGS["queue"], native(handle), concurrency=int(SETTINGS["concurrency"]),
                       lease=int(SETTINGS["lease"]) / 1000, grace=600, stop=stop,
                       **({"max_warm": int(SETTINGS["keep"])} if SETTINGS["keep"] else {}))


def stopper(stop):
    return lambda *_: (stop.set(), os.write(1, b"stopping\n"))


async def work_on_loop():
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopper(stop := asyncio.Event()))
    await work(stop)


if ON_LOOP:
    asyncio.run(work_on_loop())
else:
    signal.signal(signal.SIGTERM, stopper(stop := threading.Event()))
    work(stop)
