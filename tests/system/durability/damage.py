"""Ways to spoil a stopped node's folder."""

import random

from .disk import written_size

LARGE = random.Random(0).randbytes(100_000)  # Compressed, it is still most of its file.


def fill(server, queue):
    """Leaves jobs in each kind of file, and the server killed. Returns their bodies."""
    bodies = [b"%04d" % number * 250 for number in range(40)] + [LARGE]
    with server.connect() as client:
        for body in bodies:
            client.call("ADDJOB", queue, body, 0)
    server.restart()
    server.call("ADDJOB", queue, b"only in the log", 0)
    server.kill()
    return [*bodies, b"only in the log"]


def largest(folder, pattern):
    return max(folder.glob(pattern), key=lambda path: path.stat().st_size)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[written_size(data) // 3] ^= 1
    path.write_bytes(data)


def cut_short(path):
    data = path.read_bytes()
    path.write_bytes(data[:written_size(data) - 5])


def delete(path):
    path.unlink()
