"""A system's servers, running on an empty folder, and what they use."""

import contextlib
import os
import random
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

PATIENCE_SECONDS = 120

Command = list[str | int | Path]


class BenchError(Exception):
    """A run that gave no figures to trust."""


@dataclass(frozen=True)
class Site:
    """Where one deployment's servers live."""

    folder: Path
    ports: list[int]  # The load is sent to these, one for each node.
    spare_port: Callable[[], int]


@dataclass(frozen=True)
class Launch:
    command: Command
    env: Mapping[str, str | int | Path] = field(default_factory=dict)
    kill_signal: signal.Signals = signal.SIGKILL


@dataclass(frozen=True)
class Setup:
    launches: list[Launch]
    # Asked once every port listens: whether the nodes have found each other.
    has_formed: Callable[[], bool] = lambda: True
    # In place of the site's: those of a server that is already running, or that has several.
    ports: list[int] | None = None


@dataclass(frozen=True)
class System:
    row: str  # Selects it on the command line.
    name: str
    protocol: str  # As muster-lifecycle calls it.
    nodes: int
    synced: str  # What is on disk when a client gets its answer.
    version: Command | None
    set_up: Callable[[Site], Setup]


class Server:
    """One process, which can be killed and started again."""

    def __init__(self, launch: Launch, log: Path) -> None:
        self.log = log
        self._launch = launch
        self.start()

    def start(self) -> None:
        env = environment() | {name: str(value) for name, value in self._launch.env.items()}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                list(map(str, self._launch.command)),
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, cwd=self.log.parent,
            )

    def kill(self) -> None:
        self._process.send_signal(self._launch.kill_signal)
        self._process.wait()

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise BenchError(f"a server exited with {self._process.returncode}")

    def cpu_seconds(self) -> float:
        """User and system time of all threads, and of the descendants."""
        return _cpu_ticks(self._process.pid) / os.sysconf("SC_CLK_TCK")

    def resident_mb(self, peak: bool = False) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        [kib] = re.findall(r"VmHWM:\s*(\d+)" if peak else r"VmRSS:\s*(\d+)", status)
        return int(kib) * 1024 / 1e6

    def threads(self) -> int:
        return len(os.listdir(f"/proc/{self._process.pid}/task"))


class Deployment:
    def __init__(self, site: Site, setup: Setup) -> None:
        self.ports = setup.ports or site.ports
        self.servers: list[Server] = []
        self._folder = site.folder
        self._setup = setup

    def start(self, count: int | None = None) -> None:
        """Starts that many of the servers that have not been started yet, or all of them."""
        for launch in self._setup.launches[len(self.servers):][:count]:
            self.servers.append(Server(launch, self._folder / f"{len(self.servers)}.log"))

    def start_beside(self, launch: Launch) -> Server:
        """A client, which its caller must stop."""
        return Server(launch, self._folder / "client.log")

    def restart(self, ask: Callable[[], object]) -> float:
        """The seconds from starting a single node, after a kill -9, until `ask` has its answer."""
        [node] = self.servers
        node.kill()
        began = time.monotonic()
        node.start()
        self.wait_until(lambda: listens(self.ports[0]), "the node to listen", every=0.01)
        ask()
        return time.monotonic() - began

    def wait_until(self, condition: Callable[[], bool], what: str, every: float = 0.1) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.check_alive()
            if time.monotonic() > deadline:
                raise BenchError(f"waited {PATIENCE_SECONDS} s for {what}")
            time.sleep(every)

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: all(map(listens, self.ports)), "the servers to listen")
        self.wait_until(self._setup.has_formed, "the cluster to form")

    def cpu_seconds(self) -> float:
        return sum(server.cpu_seconds() for server in self.servers)

    def disk_mb(self) -> float:
        # du goes on when a file disappears under it.
        command: list[str | Path] = ["du", "-sk", "--exclude=reserve", self._folder]
        du = subprocess.run(command, capture_output=True, text=True)
        return int(du.stdout.split()[0]) * 1024 / 1e6

    def check_alive(self) -> None:
        for server in self.servers:
            server.check_alive()

    def close(self) -> None:
        # Their data is about to be removed, so there is nothing to be gentle for.
        for server in reversed(self.servers):
            server.kill()


@contextlib.contextmanager
def prepare(system: System, parent: Path) -> Iterator[Deployment]:
    """A Deployment with no server started yet, in a new folder. Both are removed afterwards."""
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        with contextlib.ExitStack() as held:
            ports = _spare_ports(held)
            site = Site(Path(folder), [next(ports) for _ in range(system.nodes)], ports.__next__)
            deployment = Deployment(site, system.set_up(site))
        try:
            yield deployment
            deployment.check_alive()
        except (BenchError, OSError) as error:
            logs = [server.log.read_text(errors="replace")[-1500:] for server in deployment.servers]
            raise BenchError("\n\n".join([f"{system.name}: {error}", *logs])) from error
        finally:
            deployment.close()


@contextlib.contextmanager
def deploy(system: System, parent: Path) -> Iterator[Deployment]:
    """As `prepare`, with all its servers ready."""
    with prepare(system, parent) as deployment:
        deployment.start()
        deployment.wait_until_ready()
        yield deployment


def _cpu_ticks(pid: int) -> int:
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    for thread in os.listdir(f"/proc/{pid}/task"):
        # A child that has ended meanwhile is in its parent's time from then on.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            children = Path(f"/proc/{pid}/task/{thread}/children").read_text().split()
            ticks += sum(_cpu_ticks(int(child)) for child in children)
    return ticks


def _spare_ports(held: contextlib.ExitStack) -> Iterator[int]:
    """Each is held until all are chosen. They are below the range of outgoing connections, one of
    which could otherwise take a port before its server does."""
    for port in random.sample(range(10000, 15000), 1000):
        with contextlib.suppress(OSError):
            held.enter_context(socket.create_server(("127.0.0.1", port)))
            yield port
    raise BenchError("found no free port")


def environment() -> dict[str, str]:
    """Without the user's own settings, which would change what is measured or connected to."""
    settings = ("MUSTER_", "RABBITMQ_", "ERL_", "RESTATE_", "DBOS_", "PG", "OTEL_", "NODE_",
                "CELERY_")
    return {name: value for name, value in os.environ.items() if not name.startswith(settings)}


def run_to_end(command: Command, patience: float, text: str = "", **env: str) -> str:
    """What it printed, given `text` as its input."""
    try:
        ran = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True,
                             env=environment() | env, timeout=patience)
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"waited {patience} s for {command[0]}") from error
    if ran.returncode != 0:
        raise BenchError(f"{command[0]} failed: {ran.stderr}")
    return ran.stdout


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
