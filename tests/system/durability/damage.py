"""Ways to spoil a stopped node's folder."""

import random
import struct

# Of a record in the log: salt, checksum, and the sizes of its two parts.
HEADER = struct.Struct("<8s8sIQ")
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


def record_offsets(log):
    """Where each record of a segment starts, and then where the last one ends."""
    offsets = [0]
    while log[offsets[-1]:].startswith(log[:8]):
        *_, contents, data = HEADER.unpack_from(log, offsets[-1])
        offsets.append(offsets[-1] + HEADER.size + contents + data)
    return offsets


def written_size(path):
    return record_offsets(path.read_bytes())[-1] if path.suffix == ".log" else path.stat().st_size


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[written_size(path) // 3] ^= 1
    path.write_bytes(data)


def cut_short(path):
    data = path.read_bytes()
    path.write_bytes(data[:written_size(path) - 5])


def delete(path):
    path.unlink()
