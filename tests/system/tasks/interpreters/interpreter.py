"""A Python worker that runs the programs of the scenarios. See ../README.md."""

import concurrent.futures
import datetime
import json
import os
import signal
import threading
import time
import uuid
from pathlib import Path

import muster

SETTINGS = {name[5:].lower(): value for name, value in os.environ.items() if name[:5] == "TASK_"}
AWKWARD = {"set": {1, 2}, "huge": 2**70 + 1, "infinity": float("inf"), "bytes": b"\0\xff",
           "time": datetime.datetime(2027, 1, 1), "table": {1: (2, 3)}}

client = muster.Client()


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

    def run(self, job, block):
        return flat([self.operate(job, node) or [] for node in block])

    def operate(self, job, node):
        name, queue = node.get("name"), self.queue

        def body():
            return self.run(job, node["body"])

        def branches():
            return [lambda each=each: self.run(job, [each]) for each in node["body"]]

        def turn(number):
            return self.run(job, node["turns"][number])

        match node["op"]:
            case "start":
                self.note("start", SETTINGS["worker"])
            case "say":
                return [node["text"]]
            case "draw":
                return [str(uuid.uuid4())]
            case "note":
                self.note(node["text"], *(words := body()))
                return words
            case "hold":
                self.note("at", node["gate"])
                while not (self.folder / f"open-{node['gate']}").exists():
                    time.sleep(0.02)
            case "fail":
                self.fail(node)
            case "do":
                return body()
            case "when":
                return body() if node["code"] == SETTINGS["code"] else []
            case "try":
                try:
                    return body()
                except Exception as error:
                    gave_up = isinstance(error, muster.StepFailed)
                    self.note("caught", error.step if gave_up else "error")
                    return self.run(job, node.get("catch", []))
            case "wrap":
                try:
                    return body()
                except Exception as error:
                    raise RuntimeError("with more context") from error
            case "step":
                return self.step(job, node)
            case "keep":
                kept = job.step(name, lambda key: self.note("ran", name) or AWKWARD[name])
                return ["same" if repr(kept) == repr(AWKWARD[name]) else repr(kept)]
            case "sleep":
                job.sleep(name, node["duration"] / 1000)
            case "await":
                payload = job.await_signal(name, **options(node, "signal", "within"))
                return ["timeout" if payload is None else payload.text]
            case "first":
                won = job.first(name, **options(node, "signals", "child", "within"))
                if won.kind == "signal":
                    return [f"{won.name}:{won.payload.text}"]
                return [f"child:{won.name}" if won.kind == "child" else won.kind]
            case "all":
                return flat(job.all(*branches()))
            case "each":
                return flat(job.all(*(lambda n=n: turn(n) for n in range(len(node["turns"])))))
            case "threads":
                with concurrent.futures.ThreadPoolExecutor(len(node["body"])) as pool:
                    return flat(pool.map(lambda branch: branch(), branches()))
            case "scope":
                return self.run(job.scope(name), node["body"])
            case "loop" if "by_hand" in node:
                for number in range(job.resume(name, 0), len(node["turns"])):
                    turn(number)
                    job.checkpoint(name, number + 1,
                                   progress=f"{number + 1} of {len(node['turns'])}")
            case "loop":
                def advance(number):
                    turn(number)
                    return number + 1, number + 1 < len(node["turns"])

                job.loop(name, 0, advance)
            case "for_each":
                job.for_each(name, range(len(node["turns"])), turn)
            case "spawn":
                job.spawn(name, queue, node["program"], muster.Options(**options(node, "attempts")),
                          **options(node, "fail_fast", "undoable"))
            case "spawn_many":
                job.spawn_many(name, queue, node["programs"])
            case "map":
                return told(job.map(name, queue, node["programs"], **options(
                    node, "parallel", "fail_fast", "undoable", "attempts")))
            case "join":
                return told(job.join_any(name) if "any" in node else job.join_all(name))
            case "undo":
                job.undo(name, queue, node["undo"])
            case "version":
                return [f"version:{job.version(node['number'])}"]
            case "write":
                job.write(node["stream"], node["text"])
            case "log":
                job.log(node["text"])
            case "progress":
                job.progress(node["text"])
            case "submit":
                client.add(queue, node["program"], name=name)
            case "send":
                client.signal(client.find(queue, name), node["signal"], node["text"],
                              **options(node, "dedup"))
            case "follow":
                items = client.follow(client.find(queue, name), node["stream"])
                return [item.text for item in items]
            case "value":
                return [client.step_value(client.find(queue, name), node["step"])]
            case op:
                raise muster.Fatal(f"Python has no {op}")

    def step(self, job, node):
        def action(key):
            self.note("ran", node["name"])
            self.note("key", key)
            return " ".join(self.run(job, node["body"]))

        given = options(node, "attempts", "since")
        if "backoff" in node:
            given["backoff"] = (node["backoff"] / 1000,) * 2
        if "undo" in node:
            given["undo"] = muster.Undo(self.queue, node["undo"])
        value = job.step(node["name"], action, **given)
        return ["skipped" if value is None else value]

    def fail(self, node):
        failures = (self.folder / "notes").read_text().splitlines().count(f"failed {node['text']}")
        if failures < node.get("times", failures + 1):
            self.note("failed", node["text"])
            if "delay" in node:
                raise muster.RetryAfter(node["delay"] / 1000, node["text"])
            raise (muster.Fatal if "fatal" in node else ValueError)(node["text"])


def handle(job):
    program = json.loads(Path(job.body.text + ".json").read_text())
    return " ".join(Task(program).run(job, program["body"]))


def main():
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: (stop.set(), os.write(1, b"stopping\n")))
    client.work(SETTINGS["queue"], handle, concurrency=int(SETTINGS["concurrency"]),
                lease=int(SETTINGS["lease"]) / 1000, grace=600, stop=stop,
                **({"max_warm": int(SETTINGS["keep"])} if SETTINGS["keep"] else {}))


main()
