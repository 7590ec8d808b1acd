#!/usr/bin/env python3
"""Black-box check that a server speaks Disque's client protocol.

Needs a server without a password. Cases are independent and use fresh queue
names, so the server need not be empty. Every case passes on Disque 1.0-rc1;
none depends on a point where Muster differs on purpose (see docs/protocol.md).
test_disque.py runs it against Muster.
"""

from __future__ import annotations

import argparse
import contextlib
import enum
import re
import socket
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

HOST = "127.0.0.1"
REPLY_TIMEOUT = 8.0
JOB_ID = re.compile(rb"D-[0-9a-f]{8}-[A-Za-z0-9+/]{24}-[0-9a-f]{4}")
# The even tail keeps a Disque cluster from remembering an ACKJOB of this ID.
UNKNOWN_ID = b"D-00000000-AAAAAAAAAAAAAAAAAAAAAAAA-05a0"


# ---- The wire: every RESP2 type decodes to a distinct Python value ----


@dataclass(frozen=True)
class Simple:
    """A simple string (+). Bulk strings ($) are plain bytes."""

    text: bytes


@dataclass(frozen=True)
class Error:
    """An error reply (-)."""

    text: bytes


class Null(enum.Enum):
    """The two nulls, which are not interchangeable."""

    BULK = "$-1"
    ARRAY = "*-1"


Arg: TypeAlias = bytes | str | int
Reply: TypeAlias = "Simple | Error | Null | bytes | int | list[Reply]"
T = TypeVar("T")
PONG = Simple(b"PONG")


class Mismatch(Exception):
    """The server did something other than what the case expects."""

    def __init__(self, what: str, expected: str, got: object) -> None:
        super().__init__(f"{what}\n  expected: {expected}\n  got:      {brief(got)}")


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 400 else f"{text[:400]}... ({len(text)} characters)"


def encode(*args: Arg) -> bytes:
    words = [arg if isinstance(arg, bytes) else str(arg).encode() for arg in args]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


def same(what: str, got: object, expected: object) -> None:
    if got != expected:
        raise Mismatch(what, brief(expected), got)


def typed(what: str, got: object, kind: type[T]) -> T:
    if not isinstance(got, kind):
        raise Mismatch(what, f"a reply of type {kind.__name__}", got)
    return got


def within(what: str, got: object, low: float, high: float) -> None:
    if not isinstance(got, int | float) or not low <= got <= high:
        raise Mismatch(what, f"a number from {low} to {high}", got)


def is_error(what: str, got: Reply, code: str) -> None:
    """Only the first word of an error is compared; the rest is prose."""
    if not isinstance(got, Error) or got.text.split(b" ")[0] != code.encode():
        raise Mismatch(what, f"an error with code {code}", got)


def job_id(reply: Reply) -> bytes:
    if not isinstance(reply, Simple) or not JOB_ID.fullmatch(reply.text):
        raise Mismatch("ADDJOB reply", "a job ID as a simple string", reply)
    return reply.text


def fields(what: str, reply: Reply) -> dict[str, Reply]:
    """Decode a flat name/value array."""
    items = typed(what, reply, list)
    if len(items) % 2:
        raise Mismatch(what, "name/value pairs", items)
    names = [typed(f"{what} field name", name, bytes).decode() for name in items[::2]]
    return dict(zip(names, items[1::2], strict=True))


def has(what: str, got: dict[str, Reply], expected: dict[str, Reply]) -> None:
    """Compare the named fields and ignore any others."""
    same(what, {name: got.get(name) for name in expected}, expected)


def counted(queue: bytes, job: bytes, body: bytes, nacks: int, extra: int) -> Reply:
    """One job as GETJOB WITHCOUNTERS returns it."""
    return [queue, job, body, b"nacks", nacks, b"additional-deliveries", extra]


def has_expired(shown: Reply) -> bool:
    """Disque forgets an expired job; Muster keeps it as history."""
    return shown is Null.BULK or fields("SHOW", shown).get("status") == b"expired"


def eventually(what: str, probe: Callable[[], object], expected: object, limit: float) -> None:
    deadline = time.monotonic() + limit
    while (got := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    same(f"{what} (waited up to {limit} s)", got, expected)


class Client:
    """One connection, with shorthands for the common commands."""

    def __init__(self, port: int) -> None:
        self.sock = socket.create_connection((HOST, port), REPLY_TIMEOUT)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.buffer = bytearray()
        self.added: list[bytes] = []

    def close(self) -> None:
        self.sock.close()

    def write(self, data: bytes) -> None:
        self.sock.sendall(data)

    def send(self, *args: Arg) -> None:
        self.write(encode(*args))

    def _fill(self) -> None:
        try:
            chunk = self.sock.recv(1 << 16)
        except TimeoutError:
            raise Mismatch("reading", f"a reply in {REPLY_TIMEOUT} s", "silence") from None
        if not chunk:
            raise Mismatch("reading", "a reply", "a closed connection")
        self.buffer += chunk

    def _take(self, size: int) -> bytes:
        """Consume size bytes and the CRLF after them."""
        while len(self.buffer) < size + 2:
            self._fill()
        same("terminator", bytes(self.buffer[size:size + 2]), b"\r\n")
        data = bytes(self.buffer[:size])
        del self.buffer[: size + 2]
        return data

    def read(self) -> Reply:
        while (end := self.buffer.find(b"\r\n")) < 0:
            self._fill()
        line = self._take(end)
        marker, rest = line[:1], line[1:]
        if marker == b"+":
            if JOB_ID.fullmatch(rest):
                self.added.append(rest)
            return Simple(rest)
        if marker == b"-":
            return Error(rest)
        if marker == b":":
            return int(rest)
        if marker == b"$":
            return Null.BULK if rest == b"-1" else self._take(int(rest))
        if marker == b"*":
            return Null.ARRAY if rest == b"-1" else [self.read() for _ in range(int(rest))]
        raise Mismatch("reading", "a RESP2 reply", line)

    def call(self, *args: Arg) -> Reply:
        self.send(*args)
        return self.read()

    def pipeline(self, commands: Sequence[Sequence[Arg]]) -> list[Reply]:
        self.write(b"".join(encode(*command) for command in commands))
        return [self.read() for _ in commands]

    def expect(self, expected: object, *args: Arg) -> None:
        same(brief(args), self.call(*args), expected)

    def refuse(self, code: str, *args: Arg) -> None:
        is_error(brief(args), self.call(*args), code)

    def expect_silence(self, seconds: float) -> None:
        self.sock.settimeout(seconds)
        try:
            got = bytes(self.buffer) or self.sock.recv(1 << 16) or "a closed connection"
        except TimeoutError:
            return
        finally:
            self.sock.settimeout(REPLY_TIMEOUT)
        raise Mismatch("waiting client", f"no reply for {seconds} s", got)

    def expect_closed(self) -> None:
        with contextlib.suppress(ConnectionResetError):
            same("end of stream", bytes(self.buffer) or self.sock.recv(1 << 16), b"")

    def add(self, queue: bytes, body: bytes, *options: Arg) -> bytes:
        return job_id(self.call("ADDJOB", queue, body, 0, *options))

    def fill(self, queue: bytes, count: int) -> list[list[bytes]]:
        """Add count jobs; return them in order as [queue, id, body]."""
        bodies = [b"job %d" % n for n in range(count)]
        replies = self.pipeline([("ADDJOB", queue, body, 0) for body in bodies])
        return [[queue, job_id(r), body] for r, body in zip(replies, bodies, strict=True)]

    def hold(self, queue: bytes, body: bytes, *options: Arg) -> bytes:
        """Add a job to an empty queue and fetch it at once."""
        job = self.add(queue, body, *options)
        self.expect([[queue, job, body]], "GETJOB", "NOHANG", "FROM", queue)
        return job

    def show(self, job: bytes) -> dict[str, Reply]:
        return fields("SHOW", self.call("SHOW", job))

    def qstat(self, queue: bytes) -> dict[str, Reply]:
        return fields("QSTAT", self.call("QSTAT", queue))

    def blocked(self, queue: bytes) -> Reply:
        reply = self.call("QSTAT", queue)
        return 0 if reply is Null.ARRAY else fields("QSTAT", reply)["blocked"]

    def scan(self, command: str, *options: Arg) -> list[Reply]:
        """Follow a cursor to its end. An item may appear more than once."""
        cursor = b"0"
        found: list[Reply] = []
        deadline = time.monotonic() + REPLY_TIMEOUT
        while time.monotonic() < deadline:
            page = typed(command, self.call(command, cursor, *options), list)
            same(f"{command} reply length", len(page), 2)
            cursor = typed(f"{command} cursor", page[0], bytes)
            if not cursor.isdigit():
                raise Mismatch(f"{command} cursor", "decimal digits", cursor)
            found += typed(f"{command} items", page[1], list)
            if cursor == b"0":
                return found
        raise Mismatch(command, "the cursor to return to 0", cursor)


# ---- Running cases ----


class Context:
    """What one case owns: its connections and its queue names."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.prefix = f"conform-{uuid.uuid4().hex[:16]}-".encode()
        self.clients: list[Client] = []

    def queue(self, suffix: str) -> bytes:
        return self.prefix + suffix.encode()

    def connect(self) -> Client:
        client = Client(self.port)
        self.clients.append(client)
        return client

    def waiter(self, *queues: bytes, options: Sequence[Arg] = ()) -> Client:
        """Return a new client once the server counts it as blocked in GETJOB."""
        control, client = self.clients[0], self.connect()
        count = typed("QSTAT blocked", control.blocked(queues[0]), int) + 1
        client.send("GETJOB", *options, "FROM", *queues)
        eventually("QSTAT blocked", lambda: control.blocked(queues[0]), count, 3)
        return client

    def close(self) -> None:
        """Close the connections and, if the server allows, delete the jobs seen."""
        jobs = {job for client in self.clients for job in client.added}
        for client in self.clients:
            client.close()
        if jobs:
            with (
                contextlib.suppress(OSError, ValueError, Mismatch),
                contextlib.closing(Client(self.port)) as client,
            ):
                client.call("DELJOB", *jobs)


Case: TypeAlias = Callable[[Context, Client, bytes], None]
QUICK: list[Case] = []
SLOW: list[Case] = []


def case(function: Case) -> Case:
    """Register a case. It receives a context, a connection and an unused queue name."""
    QUICK.append(function)
    return function


def slow_case(function: Case) -> Case:
    """Register a case that waits on the clock; it gets a thread of its own."""
    SLOW.append(function)
    return function


def run_case(function: Case, port: int) -> str | None:
    """Return the failure report, or None for a pass."""
    with contextlib.closing(Context(port)) as context:
        try:
            function(context, context.connect(), context.queue("main"))
        except Mismatch as mismatch:
            return f"FAIL {function.__name__}: {mismatch}"
        except (OSError, ValueError, LookupError, TypeError) as error:
            return f"FAIL {function.__name__}: {Mismatch('exchange', 'a usable reply', error)}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=7711, help=f"server port on {HOST}")
    port = parser.parse_args().port
    with ThreadPoolExecutor(len(SLOW)) as slow, ThreadPoolExecutor(4) as quick:
        runs = [quick.submit(run_case, function, port) for function in QUICK]
        runs += [slow.submit(run_case, function, port) for function in SLOW]
        failures = [report for run in runs if (report := run.result())]
    for report in failures:
        print(report)
    print(f"{len(runs) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures else 0


# ---- Connection and framing ----


@case
def ping(t: Context, c: Client, q: bytes) -> None:
    c.expect(PONG, "PING")
    c.expect(b"are you there", "PING", "are you there")
    c.refuse("ERR", "PING", "one", "two")


@case
def unknown_command_keeps_the_connection(t: Context, c: Client, q: bytes) -> None:
    c.refuse("ERR", "NOSUCHCOMMAND", q)
    c.expect(PONG, "PING")


@case
def wrong_argument_counts(t: Context, c: Client, q: bytes) -> None:
    for name in ("ADDJOB", "GETJOB", "QLEN", "QSTAT", "QPEEK", "SHOW", "WORKING", "PAUSE", "AUTH"):
        c.refuse("ERR", name)
    c.refuse("ERR", "ADDJOB", q, "body without a timeout")
    c.refuse("ERR", "QLEN", q, q)
    c.refuse("ERR", "QPEEK", q)
    c.refuse("ERR", "PAUSE", q)
    c.expect(0, "QLEN", q)


@case
def keywords_ignore_case_and_queue_names_do_not(t: Context, c: Client, q: bytes) -> None:
    job = job_id(c.call("aDdJoB", q, "x", 0, "retry", 50, "Ttl", 500))
    c.expect(0, "qlen", q.upper())
    c.expect([counted(q, job, b"x", 0, 0)], "getjob", "nohang", "WithCounters", "from", q)


@case
def inline_commands(t: Context, c: Client, q: bytes) -> None:
    c.write(b"PING\r\nADDJOB " + q + b" plain 0\r\nQLEN   " + q + b"\n")
    same("inline PING", c.read(), PONG)
    job = job_id(c.read())
    same("inline QLEN ended by a bare LF", c.read(), 1)
    c.expect([[q, job, b"plain"]], "QPEEK", q, 1)


@case
def quit_replies_then_closes(t: Context, c: Client, q: bytes) -> None:
    c.expect(Simple(b"OK"), "QUIT")
    c.expect_closed()


@case
def auth_without_a_configured_password(t: Context, c: Client, q: bytes) -> None:
    c.refuse("ERR", "AUTH", "anything")
    c.expect(0, "QLEN", q)


@case
def client_name_belongs_to_the_connection(t: Context, c: Client, q: bytes) -> None:
    c.expect(Simple(b"OK"), "CLIENT", "SETNAME", "worker-7")
    c.expect(b"worker-7", "CLIENT", "GETNAME")
    t.connect().expect(Null.BULK, "CLIENT", "GETNAME")


@case
def redis_client_greetings_get_one_reply_each(t: Context, c: Client, q: bytes) -> None:
    greetings = [("CLIENT", "SETINFO", "LIB-NAME", "x"), ("COMMAND", "DOCS"), ("PING", "last")]
    same("reply to the final PING", c.pipeline(greetings)[-1], b"last")
    c.expect(0, "QLEN", q)


@case
def hello_lists_the_nodes(t: Context, c: Client, q: bytes) -> None:
    version, myself, *nodes = typed("HELLO", c.call("HELLO"), list)
    same("HELLO version", version, 1)
    if not re.fullmatch(rb"[0-9a-f]{40}", typed("node ID", myself, bytes)):
        raise Mismatch("node ID", "40 lower-case hex digits", myself)
    for node in nodes:
        same("node entry types", [type(part) for part in typed("node", node, list)], [bytes] * 4)
        within("node port", int(node[2]), 1, 65535)
    same("priority of this node", [node[3] for node in nodes if node[0] == myself], [b"1"])


@case
def info_is_name_value_lines(t: Context, c: Client, q: bytes) -> None:
    c.add(q, b"x")
    lines = typed("INFO", c.call("INFO"), bytes).decode().split("\r\n")
    info = dict(line.split(":", 1) for line in lines if line and not line.startswith("#"))
    same("INFO loading", info.get("loading"), "0")
    for name in ("registered_jobs", "registered_queues", "connected_clients"):
        within(f"INFO {name}", int(info.get(name, -1)), 1, 2**63)


@case
def info_section(t: Context, c: Client, q: bytes) -> None:
    lines = typed("INFO jobs", c.call("INFO", "jobs"), bytes).split(b"\r\n")
    same("section headings", [line for line in lines if line.startswith(b"#")], [b"# Jobs"])
    c.expect(b"", "INFO", "nosuchsection")


# ---- ADDJOB ----


@case
def equal_bodies_are_separate_jobs(t: Context, c: Client, q: bytes) -> None:
    same("distinct IDs", len({c.add(q, b"twin") for _ in range(20)}), 20)
    c.expect(20, "QLEN", q)


@case
def job_id_names_the_node(t: Context, c: Client, q: bytes) -> None:
    myself = typed("node ID", typed("HELLO", c.call("HELLO"), list)[1], bytes)
    same("node part of the job ID", c.add(q, b"x")[2:10], myself[:8])


@case
def job_id_carries_ttl_minutes_and_retry_parity(t: Context, c: Client, q: bytes) -> None:
    for ttl, retry, tail in ((3600, 5, b"003d"), (3600, 0, b"003c"), (180, 0, b"0002")):
        job = c.add(q, b"x", "TTL", ttl, "RETRY", retry, "REPLICATE", 1)
        same(f"ID tail for TTL {ttl} RETRY {retry}", job[36:], tail)


@case
def addjob_timeout_must_be_a_whole_number(t: Context, c: Client, q: bytes) -> None:
    for timeout in ("soon", "-1", "1.5"):
        c.refuse("ERR", "ADDJOB", q, "x", timeout)
    job_id(c.call("ADDJOB", q, "x", 5000))
    c.expect(1, "QLEN", q)


@case
def addjob_option_ranges(t: Context, c: Client, q: bytes) -> None:
    for name, low in (("TTL", 0), ("RETRY", -1), ("DELAY", -1), ("MAXLEN", 0), ("REPLICATE", 0)):
        c.refuse("ERR", "ADDJOB", q, "x", 0, name, low)
        c.refuse("ERR", "ADDJOB", q, "x", 0, name, "many")
    c.expect(0, "QLEN", q)


@case
def addjob_option_syntax(t: Context, c: Client, q: bytes) -> None:
    c.refuse("ERR", "ADDJOB", q, "x", 0, "NOSUCHOPTION", 1)
    c.refuse("ERR", "ADDJOB", q, "x", 0, "RETRY")
    c.expect(0, "QLEN", q)


@case
def delay_must_be_shorter_than_ttl(t: Context, c: Client, q: bytes) -> None:
    c.refuse("ERR", "ADDJOB", q, "x", 0, "DELAY", 100, "TTL", 100)
    c.refuse("ERR", "ADDJOB", q, "x", 0, "TTL", 100, "DELAY", 101)
    c.add(q, b"x", "TTL", 100, "DELAY", 99)


@case
def replicate_beyond_the_cluster(t: Context, c: Client, q: bytes) -> None:
    nodes = len(typed("HELLO", c.call("HELLO"), list)) - 2
    c.refuse("NOREPL", "ADDJOB", q, "x", 1000, "REPLICATE", nodes + 1)
    c.expect(0, "QLEN", q)
    c.add(q, b"x", "REPLICATE", nodes)


@case
def async_job_arrives(t: Context, c: Client, q: bytes) -> None:
    job = c.add(q, b"x", "ASYNC", "RETRY", 60)
    c.expect([[q, job, b"x"]], "GETJOB", "TIMEOUT", 3000, "FROM", q)


@case
def maxlen_refuses_at_the_limit(t: Context, c: Client, q: bytes) -> None:
    c.add(q, b"a", "MAXLEN", 2)
    c.add(q, b"b", "MAXLEN", 2)
    c.refuse("MAXLEN", "ADDJOB", q, "c", 0, "MAXLEN", 2)
    c.add(q, b"the limit is not remembered")
    c.expect(3, "QLEN", q)


@case
def default_retry(t: Context, c: Client, q: bytes) -> None:
    for ttl, retry in ((9, 1), (209, 20), (100_000, 300)):
        has(f"SHOW with TTL {ttl}", c.show(c.add(q, b"x", "TTL", ttl)), {"retry": retry})
    has("SHOW with no options", c.show(c.add(q, b"x")), {"retry": 300})


# ---- GETJOB ----


@case
def getjob_returns_one_job_by_default(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 2)
    c.expect(jobs[:1], "GETJOB", "FROM", q)
    c.expect(1, "QLEN", q)


@case
def getjob_count_is_an_upper_bound(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 30)
    c.expect(jobs[:12], "GETJOB", "COUNT", 12, "FROM", q)
    c.expect(jobs[12:], "GETJOB", "COUNT", 100, "FROM", q)


@case
def nohang_on_nothing_is_a_null_array(t: Context, c: Client, q: bytes) -> None:
    c.expect(Null.ARRAY, "GETJOB", "NOHANG", "FROM", q)
    c.hold(q, b"x")
    c.expect(Null.ARRAY, "GETJOB", "NOHANG", "TIMEOUT", 60_000, "FROM", q)


@case
def getjob_prefers_the_leftmost_queue(t: Context, c: Client, q: bytes) -> None:
    older, newer = c.fill(t.queue("right"), 1), c.fill(q, 1)
    for expected in (newer, older):
        c.expect(expected, "GETJOB", "FROM", t.queue("empty"), q, t.queue("right"))


@case
def getjob_count_alternates_between_queues(t: Context, c: Client, q: bytes) -> None:
    a, b = c.fill(q, 4), c.fill(t.queue("b"), 2)
    c.expect([a[0], b[0], a[1], b[1], a[2]], "GETJOB", "COUNT", 5, "FROM", q, t.queue("b"))


@case
def getjob_bad_arguments_take_nothing(t: Context, c: Client, q: bytes) -> None:
    c.add(q, b"x")
    c.refuse("ERR", "GETJOB", q)
    c.refuse("ERR", "GETJOB", "NOHANG", "FROM")
    for name, value in (("COUNT", 0), ("COUNT", "x"), ("TIMEOUT", -1), ("TIMEOUT", "x")):
        c.refuse("ERR", "GETJOB", name, value, "FROM", q)
    c.expect(1, "QLEN", q)


@slow_case
def getjob_timeout_is_a_null_array(t: Context, c: Client, q: bytes) -> None:
    start = time.monotonic()
    c.expect(Null.ARRAY, "GETJOB", "TIMEOUT", 600, "FROM", q)
    within("seconds blocked", time.monotonic() - start, 0.55, 2)


@slow_case
def getjob_blocks_until_a_job_arrives(t: Context, c: Client, q: bytes) -> None:
    for options in ((), ("TIMEOUT", 0)):
        waiter = t.waiter(q, options=options)
        waiter.expect_silence(1.2)
        job = c.add(q, b"x")
        same("blocked GETJOB", waiter.read(), [[q, job, b"x"]])
        c.expect(0, "QLEN", q)


@case
def blocked_getjob_watches_every_queue(t: Context, c: Client, q: bytes) -> None:
    second = t.queue("second")
    waiter = t.waiter(q, second, options=("COUNT", 3, "WITHCOUNTERS"))
    job = c.add(second, b"x")
    same("blocked GETJOB", waiter.read(), [counted(second, job, b"x", 0, 0)])


# ---- Acknowledging, requeueing and deleting ----


@case
def ackjob_counts_jobs_it_finished(t: Context, c: Client, q: bytes) -> None:
    first, second = c.hold(q, b"a"), c.hold(q, b"b")
    t.connect().expect(2, "ACKJOB", first, UNKNOWN_ID, second)
    c.expect(0, "ACKJOB", first)


@case
def ackjob_removes_a_job_still_queued(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 3)
    c.expect(1, "ACKJOB", jobs[1][1])
    c.expect([jobs[0], jobs[2]], "GETJOB", "COUNT", 3, "FROM", q)


@case
def fastack(t: Context, c: Client, q: bytes) -> None:
    held, queued = c.hold(q, b"a"), c.add(q, b"b")
    c.expect(2, "FASTACK", held, queued, UNKNOWN_ID)
    c.expect(0, "QLEN", q)
    c.expect(0, "NACK", held)


@case
def malformed_ids(t: Context, c: Client, q: bytes) -> None:
    for name in ("ACKJOB", "FASTACK", "NACK", "ENQUEUE", "DEQUEUE", "DELJOB", "SHOW", "WORKING"):
        for bad in (b"nonsense", UNKNOWN_ID[:-1], UNKNOWN_ID + b"0", b"X" + UNKNOWN_ID[1:]):
            c.refuse("BADID", name, bad)


@case
def unknown_ids(t: Context, c: Client, q: bytes) -> None:
    c.expect(Null.BULK, "SHOW", UNKNOWN_ID)
    c.refuse("NOJOB", "WORKING", UNKNOWN_ID)
    for name in ("NACK", "ENQUEUE", "DEQUEUE", "DELJOB", "FASTACK", "ACKJOB"):
        c.expect(0, name, UNKNOWN_ID)


@case
def nack_requeues_and_counts(t: Context, c: Client, q: bytes) -> None:
    job = c.hold(q, b"x")
    for nacks in (1, 2, 3):
        c.expect(1, "NACK", job)
        c.expect([counted(q, job, b"x", nacks, 0)], "GETJOB", "NOHANG", "WITHCOUNTERS", "FROM", q)


@case
def nacked_job_regains_its_place(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 3)
    c.expect(jobs[:1], "GETJOB", "FROM", q)
    c.expect(1, "NACK", jobs[0][1])
    c.expect(jobs, "GETJOB", "COUNT", 3, "FROM", q)


@case
def requeueing_a_queued_job_does_nothing(t: Context, c: Client, q: bytes) -> None:
    job = c.add(q, b"x")
    c.expect(0, "NACK", job)
    c.expect(0, "ENQUEUE", job)
    c.expect([counted(q, job, b"x", 0, 0)], "GETJOB", "COUNT", 3, "WITHCOUNTERS", "FROM", q)


@case
def enqueue_counts_an_additional_delivery(t: Context, c: Client, q: bytes) -> None:
    job = c.hold(q, b"x")
    c.expect(1, "ENQUEUE", job)
    c.expect([counted(q, job, b"x", 0, 1)], "GETJOB", "NOHANG", "WITHCOUNTERS", "FROM", q)


@case
def dequeue_keeps_the_job(t: Context, c: Client, q: bytes) -> None:
    job = c.add(q, b"x")
    c.expect(1, "DEQUEUE", job)
    c.expect(0, "DEQUEUE", job)
    c.expect(0, "QLEN", q)
    has("SHOW", c.show(job), {"state": b"active", "body": b"x"})


@case
def deljob_forgets_jobs_in_any_state(t: Context, c: Client, q: bytes) -> None:
    jobs = [c.hold(q, b"held"), c.add(q, b"queued"), c.add(q, b"delayed", "DELAY", 100)]
    c.expect(3, "DELJOB", *jobs)
    c.expect(0, "QLEN", q)
    for job in jobs:
        c.expect(Null.BULK, "SHOW", job)


@case
def working_returns_the_retry_time(t: Context, c: Client, q: bytes) -> None:
    c.expect(47, "WORKING", c.hold(q, b"x", "RETRY", 47, "TTL", 1000))


# ---- Timers (REPLICATE 1 stops another Disque node from winning the requeue) ----


@slow_case
def delay_hides_the_job_until_due(t: Context, c: Client, q: bytes) -> None:
    start = time.monotonic()
    job = c.add(q, b"x", "DELAY", 2)
    c.expect(0, "QLEN", q)
    has("SHOW", c.show(job), {"state": b"active", "delay": 2})
    c.expect([counted(q, job, b"x", 0, 0)], "GETJOB", "TIMEOUT", 5000, "WITHCOUNTERS", "FROM", q)
    within("seconds until delivery", time.monotonic() - start, 1.8, 3.5)


@slow_case
def unacknowledged_job_returns_after_retry(t: Context, c: Client, q: bytes) -> None:
    start = time.monotonic()
    job = c.hold(q, b"x", "RETRY", 2, "REPLICATE", 1)
    c.expect([counted(q, job, b"x", 0, 1)], "GETJOB", "TIMEOUT", 5000, "WITHCOUNTERS", "FROM", q)
    within("seconds until redelivery", time.monotonic() - start, 1.6, 3.7)


@slow_case
def acknowledged_job_never_returns(t: Context, c: Client, q: bytes) -> None:
    for name in ("ACKJOB", "FASTACK"):
        c.expect(1, name, c.hold(q, b"x", "RETRY", 1))
    c.expect(Null.ARRAY, "GETJOB", "TIMEOUT", 2500, "FROM", q)


@slow_case
def retry_zero_is_at_most_once(t: Context, c: Client, q: bytes) -> None:
    job = c.hold(q, b"x", "RETRY", 0, "REPLICATE", 1, "TTL", 10)
    c.expect(0, "NACK", job)
    c.expect(0, "ENQUEUE", job)
    c.expect(Null.ARRAY, "GETJOB", "TIMEOUT", 2500, "FROM", q)
    has("SHOW", c.show(job), {"state": b"active", "retry": 0, "next-requeue-within": Null.BULK})


@slow_case
def ttl_removes_a_queued_job(t: Context, c: Client, q: bytes) -> None:
    job = c.add(q, b"x", "TTL", 3)
    time.sleep(1)
    c.expect(1, "QLEN", q)
    eventually("QLEN", lambda: c.call("QLEN", q), 0, 4.5)
    same("the job has expired", has_expired(c.call("SHOW", job)), True)


@slow_case
def working_postpones_redelivery(t: Context, c: Client, q: bytes) -> None:
    job = c.hold(q, b"x", "RETRY", 2, "REPLICATE", 1, "TTL", 1000)
    for _ in range(7):
        c.expect(Null.ARRAY, "GETJOB", "TIMEOUT", 500, "FROM", q)
        c.expect(2, "WORKING", job)
    c.expect([[q, job, b"x"]], "GETJOB", "TIMEOUT", 4000, "FROM", q)


@slow_case
def working_is_refused_after_half_the_ttl(t: Context, c: Client, q: bytes) -> None:
    job = c.hold(q, b"x", "RETRY", 30, "TTL", 10)
    time.sleep(2.5)
    c.expect(30, "WORKING", job)
    time.sleep(3.2)
    c.refuse("TOOLATE", "WORKING", job)


# ---- Looking at jobs and queues ----


@case
def show_describes_a_job(t: Context, c: Client, q: bytes) -> None:
    job = c.add(q, b"payload", "TTL", 900, "RETRY", 40)
    shown = c.show(job)
    has("SHOW", shown, {"id": job, "queue": q, "state": b"queued", "body": b"payload"})
    has("SHOW", shown, {"delay": 0, "retry": 40, "nacks": 0, "additional-deliveries": 0})
    within("ttl", shown.get("ttl"), 890, 900)
    within("repl", shown.get("repl"), 1, 65535)
    created = typed("ctime", shown.get("ctime"), int) / 1e9
    within("seconds since ctime", time.time() - created, -10, 10)
    for name in ("nodes-delivered", "nodes-confirmed"):
        typed(name, shown.get(name), list)


@case
def show_keeps_its_field_order(t: Context, c: Client, q: bytes) -> None:
    order = (
        "id queue state repl ttl ctime delay retry nacks additional-deliveries"
        " nodes-delivered nodes-confirmed next-requeue-within next-awake-within body"
    ).split()
    shown = c.show(c.add(q, b"x", "TTL", 900))
    same("SHOW fields, leaving out extra ones", [name for name in shown if name in order], order)


@case
def show_follows_a_delivery(t: Context, c: Client, q: bytes) -> None:
    job = c.hold(q, b"x", "RETRY", 40)
    shown = c.show(job)
    has("SHOW after GETJOB", shown, {"state": b"active"})
    within("next-requeue-within (ms)", shown.get("next-requeue-within"), 35_000, 41_000)
    c.expect(1, "NACK", job)
    has("SHOW after NACK", c.show(job), {"state": b"queued", "nacks": 1})


@case
def reading_an_unknown_queue(t: Context, c: Client, q: bytes) -> None:
    c.expect(0, "QLEN", q)
    c.expect([], "QPEEK", q, 5)
    c.expect(Null.ARRAY, "QSTAT", q)


@case
def qstat_describes_a_queue(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 5)
    c.expect(jobs[:2], "GETJOB", "COUNT", 2, "FROM", q)
    stat = c.qstat(q)
    has("QSTAT", stat, {"name": q, "len": 3, "jobs-in": 5, "jobs-out": 2, "blocked": 0})
    has("QSTAT", stat, {"pause": b"none", "import-from": [], "import-rate": 0})
    for name in ("age", "idle"):
        within(name, stat.get(name), 0, 10)


@case
def qpeek_reads_from_either_end(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 4)
    c.expect(jobs[:2], "QPEEK", q, 2)
    c.expect([jobs[3], jobs[2]], "QPEEK", q, -2)
    c.expect(jobs, "QPEEK", q, 50)
    c.expect([], "QPEEK", q, 0)
    c.refuse("ERR", "QPEEK", q, "all")
    c.expect(4, "QLEN", q)


@case
def qscan_filters_by_length(t: Context, c: Client, q: bytes) -> None:
    queues = {t.queue(str(length)): length for length in (1, 2, 3)}
    for queue, length in queues.items():
        c.fill(queue, length)
    for options, lengths in (((), {1, 2, 3}), (("MINLEN", 2), {2, 3}), (("MAXLEN", 2), {1, 2})):
        found = set(c.scan("QSCAN", *options))
        same(f"QSCAN {options}", {n for queue, n in queues.items() if queue in found}, lengths)


@case
def jscan_returns_one_queues_ids_as_simple_strings(t: Context, c: Client, q: bytes) -> None:
    c.add(t.queue("other"), b"x")
    expected = {Simple(job[1]) for job in c.fill(q, 5)}
    same("JSCAN QUEUE", set(c.scan("JSCAN", "QUEUE", q)), expected)


@case
def jscan_filters_by_state(t: Context, c: Client, q: bytes) -> None:
    held, queued = Simple(c.hold(q, b"a")), Simple(c.add(q, b"b"))
    same("active jobs", set(c.scan("JSCAN", "QUEUE", q, "STATE", "active")), {held})
    same("queued jobs", set(c.scan("JSCAN", "QUEUE", q, "STATE", "queued")), {queued})


@case
def jscan_reply_all(t: Context, c: Client, q: bytes) -> None:
    job = c.add(q, b"x", "RETRY", 70)
    found = c.scan("JSCAN", "BUSYLOOP", "QUEUE", q, "REPLY", "all")
    same("jobs found", len(found), 1)
    has("JSCAN item", fields("JSCAN item", found[0]), {"id": job, "body": b"x", "retry": 70})


@case
def scan_bad_arguments(t: Context, c: Client, q: bytes) -> None:
    for name in ("QSCAN", "JSCAN"):
        c.refuse("ERR", name, "not-a-cursor")
        c.refuse("ERR", name, 0, "COUNT", "many")
    c.refuse("ERR", "JSCAN", 0, "STATE", "nosuchstate")
    c.refuse("ERR", "JSCAN", 0, "REPLY", "nosuchform")
    c.expect([b"0", []], "JSCAN", "BUSYLOOP", "QUEUE", q)


# ---- PAUSE ----


@case
def pause_sets_and_reports_the_state(t: Context, c: Client, q: bytes) -> None:
    c.expect(Simple(b"none"), "PAUSE", q, "state")
    c.refuse("ERR", "PAUSE", q, "sideways")
    for state in (b"in", b"out", b"all", b"none"):
        c.expect(Simple(state), "PAUSE", q, state)
        c.expect(Simple(state), "PAUSE", q, "state")
        has("QSTAT", c.qstat(q), {"pause": state})


@case
def pause_in_stops_only_producers(t: Context, c: Client, q: bytes) -> None:
    jobs = c.fill(q, 1)
    c.expect(Simple(b"in"), "PAUSE", q, "in")
    c.refuse("PAUSED", "ADDJOB", q, "x", 0)
    c.expect(jobs, "GETJOB", "COUNT", 2, "FROM", q)
    c.expect(Simple(b"none"), "PAUSE", q, "none")
    c.add(q, b"x")


@case
def pause_out_stops_only_consumers(t: Context, c: Client, q: bytes) -> None:
    c.expect(Simple(b"out"), "PAUSE", q, "out")
    jobs = c.fill(q, 1)
    c.expect(Null.ARRAY, "GETJOB", "NOHANG", "FROM", q)
    c.expect(1, "QLEN", q)
    c.expect(Simple(b"none"), "PAUSE", q, "none")
    c.expect(jobs, "GETJOB", "NOHANG", "FROM", q)


if __name__ == "__main__":
    sys.exit(main())
