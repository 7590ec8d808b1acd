"""Many connections at once that ask too much, never read, or never finish what they send."""

import contextlib
import select
import socket
import time
from collections import Counter

from harness import PATIENCE, encode

MIB = 1 << 20
ADD = encode("ADDJOB", "flood", "x" * 64, 0)


def statistic(server, name):
    lines = server.call("INFO", "memory", "stats").decode().split("\r\n")
    return int(dict(line.split(":") for line in lines if ":" in line)[name])


class Crowd(contextlib.ExitStack):
    """Its sockets do not block, and are closed with it."""

    def __init__(self, server):
        super().__init__()
        self._server = server

    def never_read(self, resp, http):
        """Each asks for tens of megabytes: over RESP by fetching and by looking."""
        jobs = [self._server.call("ADDJOB", "large", b"x" * (4 * MIB), 0, "ATTEMPTS", 10**6)
                for _ in range(4)]
        fetch = encode("GETJOB", "NOHANG", "COUNT", 2, "LEASE", "1s", "FROM", "large")
        for each in self._connect(self._server.port, resp, deaf=True):
            each.send((fetch + encode("SHOW", jobs[0]) * 4) * 4)
        for each in self._connect(self._server.http_port, http, deaf=True):
            each.send(f"GET /v1/jobs/{jobs[0]} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 8)

    def never_finish(self, resp, http):
        """Each sends 15 MiB of a body of 16. Returns their sockets, on which refusals may wait."""
        command = b"*4\r\n$6\r\nADDJOB\r\n$1\r\nq\r\n$%d\r\n" % (16 * MIB)
        request = b"POST /v1/queues/q/jobs HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (16 * MIB)
        heads = dict.fromkeys(self._connect(self._server.port, resp), command)
        heads |= dict.fromkeys(self._connect(self._server.http_port, http), request)
        pieces = [heads] + [dict.fromkeys(heads, b"x" * (MIB // 4))] * 60
        for each, piece in (pair for turn in pieces for pair in turn.items()):
            each.settimeout(PATIENCE)
            with contextlib.suppress(ConnectionError):
                each.sendall(piece)
        return list(heads)

    def flood(self, connections, burst, seconds):
        """Each sends `burst` adds a second, unless it still waits for the last: those are "unsent".

        Returns how many got each code, and how long each burst with a refusal waited for its last
        reply.
        """
        senders = [_Sender(each) for each in self._connect(self._server.port, connections)]
        by_descriptor = {sender.socket.fileno(): sender for sender in senders}
        poll = self.enter_context(select.epoll())
        for descriptor in by_descriptor:
            poll.register(descriptor, select.EPOLLIN)
        codes, refusal_times = Counter(), []
        began, turn, turns = time.monotonic(), 0, connections * seconds
        while turn < turns or codes["unanswered"]:
            if time.monotonic() > began + seconds + PATIENCE:
                raise TimeoutError(f"{codes['unanswered']:,} adds were never answered")
            due = min(turns, int((time.monotonic() - began) * connections), turn + 200)
            for turn in range(turn + 1, due + 1):
                senders[turn % connections].send(burst, codes)
            for descriptor, _ in poll.poll(0.002):
                by_descriptor[descriptor].read(codes, refusal_times)
        return +codes, sorted(refusal_times)

    def _connect(self, port, count, deaf=False):
        sockets = [self.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            if deaf:
                each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            each.connect(("127.0.0.1", port))
            each.setblocking(False)
        return sockets


class _Sender:
    """It counts replies in bulk, since parsing each would be slower than the node."""

    def __init__(self, connection):
        self.socket = connection
        self._sent_at = self._unanswered = self._refused = 0
        self._unsent = self._partial = b""

    def send(self, burst, codes):
        codes["unsent" if self._unanswered else "unanswered"] += burst
        if not self._unanswered:
            self._unsent = ADD * burst
            self._sent_at, self._unanswered, self._refused = time.monotonic(), burst, 0
        self._flush()

    def read(self, codes, refusal_times):
        received = self.socket.recv(1 << 16)
        if not received:
            raise ConnectionError("the node dropped a client that was reading")
        data = self._partial + received
        end = data.rfind(b"\n") + 1
        self._partial = data[end:]
        replies, added = data.count(b"\n"), data.count(b"+D-", 0, end)
        refused = data.count(b"-UNAVAILABLE", 0, end)
        codes.update(added=added, refused=refused, unknown=replies - added - refused,
                     unanswered=-replies)
        self._unanswered -= replies
        self._refused += refused
        if self._refused and not self._unanswered:
            refusal_times.append(time.monotonic() - self._sent_at)
        self._flush()

    def _flush(self):
        with contextlib.suppress(BlockingIOError):
            if self._unsent:
                self._unsent = self._unsent[self.socket.send(self._unsent):]
