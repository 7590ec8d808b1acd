"""A real `muster serve`."""

import contextlib
import signal

from .hosts import THIS_HOST
from .paths import program
from .resp import Client
from .waiting import eventually


def tree_entries(trees):
    """Every entry of these supervision trees, the deepest first and the roots last."""
    children = [child for tree in trees for child in tree["children"]]
    return (tree_entries(children) if children else []) + list(trees)


class Server:
    """One node, whose folder and ports stay the same through restarts.

    `program`, `flags` and `env` may be changed between starts. It is a failure for the process to
    end otherwise than through `stop`, `kill` or `wait_for_exit`.
    """

    def __init__(self, processes, ports, data, flags=(), env=None, host=THIS_HOST):
        self.host = host
        self.program = program("muster")
        self.data = data
        self.flags = list(flags)
        self.env = dict(env or {})
        self.port, self.http_port, self.cluster_port = ports.take(), ports.take(), ports.take()
        self.address = f"127.0.0.1:{self.port}"
        self.cluster_address = f"{host.ip}:{self.cluster_port}"
        self.process = None
        self.frozen = False
        self.insecure = True  # Only for a host of its own.
        self._processes = processes
        self._runs = []
        self._clients = []

    def __repr__(self):
        return f"<node at {self.address}>"

    @property
    def command(self):
        exposure = ("--bind", "0.0.0.0", "--advertise", self.cluster_address,
                    *(["--insecure"] if self.insecure else []))
        return [
            *self._muster, "serve", "--data", self.data, "--port", self.port,
            "--http-port", self.http_port, "--cluster-port", self.cluster_port,
            *(() if self.host is THIS_HOST else exposure), *self.flags,
        ]

    @property
    def log(self):
        """All that it has written, over every start."""
        return "".join(run.stdout + run.stderr for run in self._runs)

    def launch(self):
        """Starts the process without waiting for it."""
        assert self.process is None, "the server is already running"
        self.process = self._processes.spawn(*self.command, env=self.env)
        self._runs.append(self.process)
        return self

    def start(self):
        """Starts the process, and waits until it answers."""
        ended = self.try_start()
        if ended:
            raise AssertionError(f"the server exited with {ended.returncode}:\n{ended.stderr}")
        return self

    def try_start(self):
        """Returns None once it answers, or the finished Process if it exits instead."""
        self.launch()
        eventually(lambda: not self.process.running or self._answers(), "the server to answer")
        return None if self.process.running else self.wait_for_exit()

    def stop(self):
        """Stops it with SIGTERM, to which it must exit with 0."""
        self._end(signal.SIGTERM, expected_code=0)

    def kill(self):
        """kill -9."""
        self._end(signal.SIGKILL, expected_code=-signal.SIGKILL)

    def restart(self):
        """Stops it gracefully and starts it again. After `kill`, call `start`."""
        self.stop()
        return self.start()

    def reload(self, outcome="reloaded"):
        """SIGHUP, to which it must log `outcome`."""
        before = self.log.count(outcome)
        self.process.signal(signal.SIGHUP)
        eventually(lambda: self.log.count(outcome) > before, f"the log to say '{outcome}'")

    def freeze(self):
        """SIGSTOP: its connections stay open, and it says nothing."""
        self.process.signal(signal.SIGSTOP)
        self.frozen = True

    def thaw(self):
        self.process.signal(signal.SIGCONT)
        self.frozen = False

    def wait_for_exit(self):
        """For a server that should end by itself: waits, and returns the finished Process."""
        process, self.process = self.process, None
        process.wait()
        return process

    def peak_memory(self):
        """The most bytes that its present run has had resident; 0 while it is down."""
        if process := self.process:
            with contextlib.suppress(OSError), open(f"/proc/{process.pid}/status") as status:
                return sum(int(line.split()[1]) << 10 for line in status if "VmHWM" in line)
        return 0

    def connect(self, **options):
        """A new connection, for the caller to close."""
        return Client(self.port, **{"host": self.host} | options)

    def client(self, **options):
        """A new connection, closed with the test."""
        self._clients.append(self.connect(**options))
        return self._clients[-1]

    def call(self, *words):
        """One command on a connection of its own."""
        with self.connect() as client:
            return client.call(*words)

    def insist(self, *words):
        """Client.insist, on a connection of its own."""
        with self.connect() as client:
            return client.insist(*words)

    def run(self, *arguments, env=None, **options):
        """Runs a `muster` subcommand against this server; see Processes.run."""
        __tracebackhide__ = True
        return self._processes.run(*self._muster, *arguments, env=self._aim(env), **options)

    def spawn(self, *arguments, env=None, **options):
        """Starts a `muster` subcommand against this server, in the background."""
        return self._processes.spawn(*self._muster, *arguments, env=self._aim(env), **options)

    def close(self):
        try:
            if self.process is not None:
                self.stop()
        finally:
            for client in self._clients:
                client.close()
            # The folders are kept after the run, and there are hundreds.
            with contextlib.suppress(OSError):
                (self.data / "reserve").unlink()

    @property
    def _muster(self):
        return *self.host.enter, self.program

    def _aim(self, env):
        return {"MUSTER_SERVER": self.address} | (env or {})

    def _answers(self):
        try:
            with self.connect() as client:
                client.pipeline([["PING"]])
        except ConnectionError:
            return False
        return True

    def _end(self, number, expected_code):
        process, self.process = self.process, None
        assert process.running, f"the server died ({process.returncode}):\n{process.stderr}"
        self.frozen = False
        process.signal(number)
        process.signal(signal.SIGCONT)
        code = process.wait()
        assert code == expected_code, f"{number.name} ended it with {code}:\n{process.stderr}"
