"""RESP, HTTP and SQS, each through the least client that can speak it."""

import io
import itertools
import json
import socket
from typing import Any

from ..apis import SQS_BATCH
from ..deployment import PATIENCE_SECONDS, BenchError
from .tour import Tour

HTTP_BATCH_BYTES = 8 << 20


def _connect(port: int) -> io.BufferedRWPair:
    with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection.makefile("rwb")


class Resp:
    def __init__(self, port: int) -> None:
        self._stream = _connect(port)

    def call(self, *words: bytes | str | int) -> Any:
        return self.pipeline([words])[0]

    def pipeline(self, commands: list[tuple[bytes | str | int, ...]]) -> list[Any]:
        for words in commands:
            self._stream.write(b"*%d\r\n" % len(words))
            for word in words:
                data = word if isinstance(word, bytes) else str(word).encode()
                self._stream.write(b"$%d\r\n%b\r\n" % (len(data), data))
        self._stream.flush()
        return [self._read() for _ in commands]

    def lease(self, queue: str, *before: tuple[bytes | str | int, ...]) -> tuple[bytes, bytes]:
        """A job's token and body. The commands before it share its round trip."""
        *_, [job] = self.pipeline([*before, ("GETJOB", "WITHLEASE", "FROM", queue)])
        return job[job.index(b"lease") + 1], job[2]

    def _read(self) -> Any:
        line = self._stream.readline()[:-2]
        kind, rest = line[:1], line[1:]
        if kind == b"*":
            return [self._read() for _ in range(int(rest))]
        if kind == b"$":
            return self._stream.read(int(rest) + 2)[:-2] if int(rest) >= 0 else None
        if kind not in (b"+", b":"):
            raise BenchError(f"a command has failed: {line!r}")
        return rest


class Http:
    def __init__(self, port: int) -> None:
        self._stream = _connect(port)

    def call(self, route: str, fields: str = "", headers: str = "") -> Any:
        """`fields` is the inside of a JSON object."""
        body = f"{{{fields}}}".encode() if fields else b""
        self._stream.write(f"{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
                           f"Content-Type: application/json\r\n{headers}\r\n".encode() + body)
        self._stream.flush()
        status, *head = iter(self._stream.readline, b"\r\n")
        [length] = (line[15:] for line in head if line.lower().startswith(b"content-length:"))
        reply = self._stream.read(int(length))
        if not status.startswith(b"HTTP/1.1 2"):
            raise BenchError(f"{route} has failed: {reply!r}")
        return json.loads(reply)


def by_resp(tour: Tour, port: int) -> None:
    server, body, numbers = Resp(port), tour.file.read_bytes(), itertools.count()

    def work() -> list[bytes]:
        jobs = [server.lease("jobs")]
        while len(jobs) < tour.times:
            jobs.append(server.lease("jobs", ("FINISH", jobs[-1][0], "RESULT", body)))
        return [its_body for _, its_body in jobs]

    tour.time_each("add", lambda: server.call("ADDJOB", "added", body, 0))
    job, *_ = tour.time_all(
        "add many", lambda: server.pipeline([("ADDJOB", "jobs", body, 0)] * tour.times))
    tour.time_each("show", lambda: server.call("SHOW", job))
    tour.time_each("signal", lambda: server.call("SIGNAL", job, "signal", body))
    tour.check(tour.time_all("work", work), body)

    task = server.call("ADDJOB", "tasks", "", 0)
    token, _ = server.lease("tasks")
    tour.time_each("step", lambda: server.call("STEPSET", token, next(numbers), body))
    tour.time_each("write", lambda: server.call("WRITE", token, "stream", body))
    tour.check(tour.time_pages(
        "follow", lambda at: server.call("FOLLOW", task, "stream", "FROM", at)[1]), body)
    tour.time_each("tell", lambda: server.call("TELL", "idle", "key", body))
    tour.time_each("publish", lambda: server.call("TADD", "topic", body))
    records = tour.time_pages("read", lambda at: server.call("TREAD", "topic", 0, at))
    tour.check([record[3] for record in records], body)


def by_http(tour: Tour, port: int) -> None:
    call, body, numbers = Http(port).call, tour.file.read_text(), itertools.count()
    value = json.loads(body)

    def add_many() -> list[str]:
        ids: list[str] = []
        while left := min(tour.times - len(ids), HTTP_BATCH_BYTES // len(body)):
            jobs = ",".join([f'{{"queue": "jobs", "body": {body}}}'] * left)
            ids += call("POST /v1/jobs", f'"jobs": [{jobs}]')["ids"]
        return ids

    def lease(queue: str, finish: str = "") -> Any:
        return call("POST /v1/leases", f'"queues": ["{queue}"], "finishes": [{finish}]')["jobs"][0]

    last_finish = ""

    def work() -> Any:
        nonlocal last_finish
        job = lease("jobs", last_finish)
        last_finish = f'{{"token": "{job["lease"]}", "result": {body}}}'
        return job["body"]

    tour.time_each("add", lambda: call("POST /v1/queues/added/jobs", f'"body": {body}'))
    job, *_ = tour.time_all("add many", add_many)
    tour.time_each("show", lambda: call(f"GET /v1/jobs/{job}")["id"])
    tour.time_each("signal", lambda: call(f"POST /v1/jobs/{job}/signals/a", f'"payload": {body}'))
    tour.check(tour.time_each("work", work), value)

    task = call("POST /v1/queues/tasks/jobs", '"body": ""')["id"]
    held = f"/v1/leases/{lease('tasks')['lease']}"
    tour.time_each("step", lambda: call(f"PUT {held}/steps/{next(numbers)}", f'"value": {body}'))
    tour.time_each("write", lambda: call(f"POST {held}/streams/a", f'"items": [{body}]'))
    items = tour.time_pages(
        "follow", lambda at: call(f"GET /v1/jobs/{task}/streams/a?from={at}")["items"])
    tour.check([item["item"] for item in items], value)
    tour.time_each("tell", lambda: call("POST /v1/queues/idle/actors/a/tell", f'"body": {body}'))
    tour.time_each("publish", lambda: call("POST /v1/topics/a/records", f'"body": {body}'))
    records = tour.time_pages(
        "read", lambda at: call(f"GET /v1/topics/a/partitions/0/records?offset={at}")["records"])
    tour.check([record["body"] for record in records], value)


def by_sqs(tour: Tour, port: int) -> None:
    server, body = Http(port), tour.file.read_text()
    message = f'"MessageBody": {json.dumps(body)}'
    batch = min(SQS_BATCH, (1 << 20) // len(body.encode()))
    entries = ",".join(f'{{"Id": "{number}", {message}}}' for number in range(batch))

    def call(action: str, fields: str) -> Any:
        return server.call("POST /", fields, f"X-Amz-Target: AmazonSQS.{action}\r\n")

    def work() -> Any:
        [received] = call("ReceiveMessage", queue)["Messages"]
        call("DeleteMessage", f'{queue}, "ReceiptHandle": "{received["ReceiptHandle"]}"')
        return received["Body"]

    queue = '"QueueUrl": "%s"' % call("CreateQueue", '"QueueName": "jobs"')["QueueUrl"]
    tour.time_each("add", lambda: call("SendMessage", f"{queue}, {message}"))
    tour.time_each("add many", lambda: call("SendMessageBatch", f'{queue}, "Entries": [{entries}]'),
                   -(-tour.times // batch))
    tour.seconds["add many"] /= batch
    tour.check(tour.time_each("work", work), body)
