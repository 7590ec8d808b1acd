"""Muster nodes, with their default settings."""

import json
import socket
from dataclasses import dataclass
from pathlib import Path

from .deployment import PATIENCE_SECONDS, Launch, Setup, Site


def set_up(program: Path, site: Site) -> Setup:
    cluster_ports = [site.spare_port() for _ in site.ports]
    launches = [
        Launch([
            program, "serve", "--data", site.folder / f"data-{number}", "--port", port,
            "--http-port", site.spare_port(), "--cluster-port", cluster_ports[number],
            *(["--join", f"127.0.0.1:{cluster_ports[0]}"] if number else []),
        ])
        for number, port in enumerate(site.ports)
    ]
    return Setup(launches, lambda: has_settled(site.ports))


def set_up_for_http(program: Path, site: Site) -> Setup:
    """One node, whose load goes to its HTTP port."""
    return Setup([Launch([
        program, "serve", "--data", site.folder / "data", "--port", site.spare_port(),
        "--http-port", site.ports[0], "--cluster-port", site.spare_port(),
    ])])


@dataclass(frozen=True)
class Shard:
    """Nodes are named by their RESP ports."""

    leader: int | None
    voters: set[int]


class Connection:
    """Enough of RESP for inline commands."""

    def __init__(self, port: int) -> None:
        with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as connection:
            self._stream = connection.makefile("rwb")

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def call(self, *commands: str) -> list[str]:
        """Each reply starts with the sign of its type, unless it is a bulk string. The items
        of an array are joined by spaces."""
        self._stream.write("".join(f"{command}\r\n" for command in commands).encode())
        self._stream.flush()
        return [self._read() for _ in commands]

    def _read(self) -> str:
        line = self._stream.readline().decode().rstrip()
        if not line:
            raise ConnectionError("a node closed its connection")
        if line[0] == "*":
            return " ".join(self._read() for _ in range(int(line[1:])))
        is_bulk = line[0] == "$" and line != "$-1"
        return self._stream.read(int(line[1:]) + 2).decode() if is_bulk else line


def count_of(server: Connection, queue: str, status: str) -> int:
    words = server.call(f"QSTAT {queue}")[0].split()
    return int(words[words.index(status) + 1].removeprefix(":"))


def shards(port: int) -> list[Shard]:
    """As that node sees them. A node that it is not in touch with is left out."""
    with Connection(port) as connection:
        status = json.loads(connection.call("CLUSTER STATUS")[0])
    ports = {node["id"]: node["port"] for node in status["nodes"] if node["up"]}
    return [
        Shard(ports.get(shard["leader"]), {ports[id] for id in shard["voters"] if id in ports})
        for shard in status["shards"]
    ]


def has_settled(ports: list[int]) -> bool:
    """Whether each of these nodes sees all of them vote on every shard, and lead their share."""
    for port in ports:
        seen = shards(port)
        leads = [sum(shard.leader == node for shard in seen) for node in ports]
        if any(shard.leader is None or shard.voters != set(ports) for shard in seen):
            return False
        if max(leads) - min(leads) > 1:
            return False
    return True
