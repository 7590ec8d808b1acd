"""A RESP2 client that forgives nothing, so that a malformed reply fails the test."""

import re
import socket

from .hosts import THIS_HOST
from .waiting import PATIENCE, eventually

_INTEGER = re.compile(rb"0|-?[1-9][0-9]*")


class Status(str):
    """A simple string, such as OK. Bulk strings are `bytes`."""


class ReplyError(Exception):
    """An error reply. `code` is its first word."""

    @property
    def code(self):
        return str(self).split(" ", 1)[0]


class ProtocolError(Exception):
    """The server sent something that is not RESP."""


def encode(*words):
    """One command as a frame. Words that are not bytes are written as text."""
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


def fields(reply):
    """A name/value list, as SHOW and QSTAT answer, as a dict keyed by `str`."""
    names = (name.decode() if isinstance(name, bytes) else name for name in reply[::2])
    return dict(zip(names, reply[1::2], strict=True))


def lease(client, *options, queue="q"):
    """Fetches one job through a Client or a Server, and returns its token."""
    [job] = client.call("GETJOB", "WITHLEASE", *options, "FROM", queue)
    return fields(job[3:])["lease"]


class Client:
    """One connection to a loopback port of `host`. A lost connection raises ConnectionError."""

    def __init__(self, port, timeout=PATIENCE, host=THIS_HOST):
        self.socket = host.connect(port, timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._input.close()
        self.socket.close()

    def call(self, *words):
        """Sends a command and returns its reply. An error reply is raised."""
        self.send(*words)
        reply = self.read()
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def insist(self, *words):
        """As `call`, but asks again until a leader answers. So the command may run twice."""
        def answered():
            [reply] = self.pipeline([words])
            lost = isinstance(reply, ReplyError) and reply.code in ("UNAVAILABLE", "UNKNOWN")
            return not lost and [reply]

        [reply] = eventually(answered, f"an answer to {words[0]}")
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def refused(self, *words):
        """Sends a command that must fail, and returns its ReplyError."""
        self.send(*words)
        reply = self.read()
        assert isinstance(reply, ReplyError), f"expected an error, got {reply!r}"
        return reply

    def pipeline(self, commands):
        """Sends the commands in one write and returns their replies, errors as values."""
        frames = [encode(*words) for words in commands]
        self.send_raw(b"".join(frames))
        return [self.read() for _ in frames]

    def send(self, *words):
        self.send_raw(encode(*words))

    def send_raw(self, data):
        self.socket.sendall(data)

    def read(self):
        """The next reply: a Status, bytes, an int, a list, None or a ReplyError."""
        line = self._line()
        kind, rest = line[:1], line[1:]
        if kind == b"+":
            return Status(rest.decode())
        if kind == b"-":
            return ReplyError(rest.decode())
        if kind not in (b":", b"$", b"*") or not _INTEGER.fullmatch(rest):
            raise ProtocolError(f"not a reply: {line[:80]!r}")
        number = int(rest)
        if kind == b":":
            return number
        if number == -1:
            return None
        if number < 0:
            raise ProtocolError(f"negative length: {line!r}")
        return self._bulk(number) if kind == b"$" else [self.read() for _ in range(number)]

    def is_closed(self):
        """Waits for the server's next move, and says whether it was to hang up."""
        try:
            return not self._input.peek(1)
        except ConnectionError:
            return True

    def _line(self):
        line = self._input.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the server closed the connection")
        if not line.endswith(b"\r\n") or b"\r" in line[:-2]:
            raise ProtocolError(f"bad line ending: {line[:80]!r}")
        return line[:-2]

    def _bulk(self, size):
        data = self._input.read(size + 2)
        if len(data) < size + 2:
            raise ConnectionError("the server closed the connection")
        if not data.endswith(b"\r\n"):
            raise ProtocolError("a bulk string is longer than it says")
        return data[:-2]
