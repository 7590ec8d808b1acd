"""Usage: python -m compare.features.python_client PORT BODY_FILE TIMES

Uses each feature so many times, and prints the seconds of one use, as JSON."""

import json
import sys
import threading
from pathlib import Path

import muster

from .tour import Tour


def by_python(tour: Tour, client: muster.Client, stop: threading.Event) -> None:
    body: object = json.loads(tour.file.read_bytes())

    def handle(job: muster.Job) -> object:
        match job.queue:
            case "jobs":
                return job.body.json()
            case "step":
                for number in range(tour.times):
                    job.step(str(number), lambda _: body)
            case "write":
                for _ in range(tour.times):
                    job.write("stream", body)
            case "actors":
                job.state = job.body.json()
        return True

    def await_success(job: str) -> str:
        outcome = client.wait(job)
        tour.check([outcome and outcome.status], "succeeded", 1)
        return job

    def work() -> None:
        client.call("PAUSE", "jobs", "none")
        await_success(jobs[-1])

    client.call("PAUSE", "jobs", "out")
    queues = ["start", "jobs", "step", "write", "actors"]
    threading.Thread(
        target=lambda: client.work(queues, handle, actors=["actors"], stop=stop)).start()
    await_success(client.add("start", ""))

    tour.time_each("add", lambda: client.add("added", body))
    jobs = tour.time_all("add many", lambda: client.add_many("jobs", [body] * tour.times))
    tour.time_each("show", lambda: client.show(jobs[0]))
    tour.time_each("signal", lambda: client.signal(jobs[0], "signal", body))
    tour.time_all("work", work)
    tour.time_all("step", lambda: await_success(client.add("step", "")))
    writer = tour.time_all("write", lambda: await_success(client.add("write", "")))
    tour.check(tour.time_all(
        "follow", lambda: [item.json() for item in client.follow(writer, "stream")]), body)
    tour.time_each("tell", lambda: client.actor("idle", "key").tell(body))
    tour.time_each("ask", lambda: client.actor("actors", "key").ask(body))
    tour.time_each("publish", lambda: client.publish("topic", body))
    tour.check(tour.time_pages(
        "read", lambda at: [record.body.json() for record in client.read("topic", 0, at)]), body)


def main(port: str, file: str, times: str) -> None:
    tour, stop = Tour(Path(file), int(times)), threading.Event()
    try:
        by_python(tour, muster.Client(f"127.0.0.1:{port}"), stop)
    finally:
        stop.set()
    print(json.dumps(tour.seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
