"""The `muster` program. Most of its uses start a process, so there are fewer of those."""

import json
import subprocess
from pathlib import Path

from ..deployment import BenchError, Command, Deployment, Launch, environment
from .tour import Tour

MOST_PROCESSES = 20
TASK = """read -r feature
case $feature in
  step) for step in $(seq "$3"); do "$0" step "$step" -- cat "$1" >/dev/null; done ;;
  write) "$0" write stream <"$2" ;;
esac"""


def by_command_line(tour: Tour, program: Path, node: Deployment) -> None:
    server = {"MUSTER_SERVER": f"127.0.0.1:{node.ports[0]}"}
    body, few = tour.file.read_bytes(), min(tour.times, MOST_PROCESSES)
    lines = tour.file.with_suffix(".jsonl")
    lines.write_bytes((body + b"\n") * tour.times)

    def run(*words: str | Path | int, given: bytes = body) -> bytes:
        ran = subprocess.run([program, *map(str, words)], input=given, capture_output=True,
                             env=environment() | server)
        if ran.returncode != 0:
            raise BenchError(f"muster {words[0]} failed: {ran.stderr!r}")
        return ran.stdout

    run("pause", "jobs")
    commands: dict[str, Command] = {
        "jobs": ["cat"], "tasks": ["sh", "-c", TASK, program, tour.file, lines, few]}
    workers = [node.start_beside(Launch([program, "work", queue, "--", *command], server))
               for queue, command in commands.items()]
    try:
        tour.time_each("add", lambda: run("add", "added", "-"), few)
        job = tour.time_all("add many", lambda: run("add", "jobs", "--file", lines)).split()[0]
        tour.time_each("show", lambda: run("show", job.decode(), "--json"), few)
        tour.time_each("signal", lambda: run("signal", job.decode(), "signal", "-"), few)
        run("resume", "jobs")
        tour.check([tour.time_all("work", lambda: run("add", "jobs", "-", "--wait")).strip()],
                   body, 1)
        tour.time_all("step", lambda: run("add", "tasks", "step", "--wait"), few)
        tour.time_all("write", lambda: run("add", "tasks", "write", "--name", "writer", "--wait"))
    finally:
        for worker in workers:
            worker.stop()
    tour.check(tour.time_all("follow", lambda: run(
        "logs", "--queue", "tasks", "--name", "writer", "--stream", "stream")).splitlines(), body)
    tour.time_each("tell", lambda: run("actor", "tell", "idle", "key", "-"), few)
    tour.time_each("publish", lambda: run("topic", "add", "added", "-"), few)
    run("topic", "add", "topic", "--file", lines)
    records = tour.time_all("read", lambda: run("topic", "read", "topic")).splitlines()
    tour.check(list(map(json.loads, records)), json.loads(body))
