"""A child of `muster work --keep`, which does what a job's body says, and answers with its pid."""

import ctypes
import os
import socket
import sys
import threading
from pathlib import Path


class Link:
    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(os.environ["MUSTER_SOCKET"])
        self.replies = self.socket.makefile("rb")

    def call(self, *words):
        words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
        framed = (b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
        self.socket.sendall(b"*%d\r\n" % len(words) + b"".join(framed))
        return self.read()

    def read(self):
        line = self.replies.readline()
        if line[:1] == b"*":
            return [self.read() for _ in range(int(line[1:]))]
        return self.replies.read(int(line[1:]) + 2)[:-2] if line[:1] == b"$" else line[:-2]


if len(sys.argv) > 1 and Path(sys.argv[1]).exists():
    sys.exit(3)
link, hoard = Link(), []
while jobs := link.call("GETJOB"):
    _, _, body, _, token, *_ = jobs[0]
    print("began", os.getpid(), flush=True)
    words = ["RESULT", body if body.startswith(b"echo") else os.getpid()]
    if body == b"segfault":
        ctypes.string_at(0)
    elif body == b"hang":
        threading.Event().wait()
    elif body == b"watch":
        print("heard", b" ".join(Link().call("WATCH")[::2]).decode(), flush=True)
    elif body == b"give up":
        while Link().call("WATCH")[0] != b"stop":
            pass
        link.call("SUSPENDED", token)
        continue
    elif body == b"grow":
        hoard.append(b"x" * (100 << 20))
    elif body == b"forget":
        continue
    elif body == b"misspell":
        words = ["RESLT", 1]
    elif body == b"huge":
        words = ["RESULT", bytes(17 << 20)]
    elif body == b"deposit":
        words += ["STATE", 5, "TIMER", "t", "1h", "x", "THEN", "receipts", "r"]
    elif body == b"report":
        assert link.call("FINISH", token + b"0").startswith(b"-")
        assert link.call("ADDJOB", "q", "x", 0).startswith(b"-ERR unknown command")
        assert link.call("WORKING", token, "PROGRESS", "half") == b"+OK"
        Link().call("WATCH")
    link.call("FINISH", token, *words)
    if body == b"leave":
        break
print("exits", flush=True)
