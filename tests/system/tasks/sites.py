"""Where scenarios run: some nodes, and the workers of each language on them."""

import contextlib
import itertools
import re
import sys
from pathlib import Path

from harness import ROOT, Cluster, Processes, Server, program
from harness.ports import Ports
from harness.proxy import Proxy

INTERPRETERS = Path(__file__).parent / "interpreters"


class Clients:
    """The clients of one source tree, and the `muster` that goes with them."""

    def __init__(self, source, muster, folder):
        self._source, self._muster, self._folder = source, Path(muster), folder

    def worker(self, language, settings):
        """The command of a worker, and what it needs in its environment."""
        if language == "cpp":
            return [program("task-interpreter")], {}
        if language in ("python", "asyncio"):
            return ([sys.executable, INTERPRETERS / "interpreter.py", language],
                    {"PYTHONPATH": self._source / "clients/python"})
        if language == "typescript":
            return ["node", self.javascript(INTERPRETERS / "interpreter.js")], {}
        return ([self._muster, "work", settings["queue"], "--concurrency", settings["concurrency"],
                 "--lease", f"{settings['lease']}ms", "--grace", "10m",
                 *(["--max-warm", settings["keep"]] if settings["keep"] else []),
                 "--", "sh", "-c", 'read -r program; exec sh "$program.sh"'],
                {"PATH": f"{self._muster.parent}:/usr/bin:/bin"})

    def javascript(self, script):
        """A copy of the script, beside the compiled client."""
        package = self._folder / "node_modules/muster-client"
        if not (package / "package.json").exists():
            source = self._source / "clients/typescript"
            tools = ROOT / "clients/typescript/node_modules"
            with contextlib.closing(Processes(self._folder)) as processes:
                processes.run(tools / ".bin/tsc", "--project", source, "--noCheck",
                              "--declaration", "false", "--typeRoots", tools / "@types",
                              "--outDir", package / "dist", timeout=300)
            (package / "package.json").write_text((source / "package.json").read_text())
        copy = self._folder / f"{script.stem}.mjs"
        if not copy.exists():
            copy.write_text(script.read_text())
        return copy


class Site:
    """A cluster of one shard, with the workers that scenarios share on it. Use it in a `with`."""

    #: So long that no lease lapses on a busy machine. `end_lease` stands in for the wait.
    lease_ms = 600_000

    def __init__(self, folder, clients, *flags, size=1, muster=None):
        self.folder, self.clients = folder, clients
        self.processes, self._ports = Processes(folder), Ports()
        self._muster = muster or program("muster")
        self._numbers = itertools.count(1)
        self._shared = {}
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(self._ports.release)
        self._cleanup.callback(self.processes.close)
        self.cluster = Cluster(self._new_node, flags, shards=1)
        try:
            self.cluster.grow(size)
        except BaseException:
            self._cleanup.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.close_shared_workers()
        finally:
            self._cleanup.close()

    def call(self, *words):
        return self.cluster.awake[0].insist(*words)

    def new_name(self, kind):
        return f"{kind}-{next(self._numbers)}"

    def start_worker(self, language, queue, name, code=None, concurrency=8, keep=""):
        settings = {"queue": queue, "worker": name, "code": code or language, "keep": keep,
                    "concurrency": concurrency, "lease": self.lease_ms}
        command, env = self.clients.worker(language, settings)
        env |= {f"TASK_{name.upper()}": value for name, value in settings.items()}
        return self.processes.spawn(*command, env=env | self._addresses())

    def shared_worker(self, language):
        """The worker of the queue that is named as the language, which no story ends."""
        if language not in self._shared:
            self._shared[language] = self.start_worker(language, language, "shared", concurrency=16)
        return self._shared[language]

    def close_shared_workers(self):
        while self._shared:
            self._shared.popitem()[1].close()

    def latest_fence(self):
        self.call("ADDJOB", "fences", "", 0)
        [grant] = self.call("GETJOB", "WITHLEASE", "FROM", "fences")
        self.call("FINISH", grant[4])
        return int(re.search(rb":(\d+)$", grant[4])[1])

    def end_lease(self, job, fences):
        """Has the job's lease lapse now, if its fence is one of these."""
        with self.cluster.awake[0].connect() as client:
            client.pipeline([("WORKING", f"{job}:{fence}", "LEASE", "1ms") for fence in fences])

    def _new_node(self, *flags, start):
        node = Server(self.processes, self._ports, self.folder / self.new_name("data"), flags)
        node.program = self._muster
        self._cleanup.callback(node.close)
        self._prepare(node)
        return node.start()

    def _prepare(self, node):
        pass

    def _addresses(self):
        return {"MUSTER_SERVER": self.cluster.addresses,
                "TASK_MEMBERS": ",".join(node.cluster_address for node in self.cluster)}


class TappedSite(Site):
    """One node, which its workers reach through proxies."""

    @contextlib.contextmanager
    def losing_replies(self):
        """The node's replies are lost, and at the end so are its workers' connections."""
        for tap in self._taps:
            tap.deaf = True
        yield
        sent = None
        # A change is answered once it is synced, and so then are the requests that came before it.
        for _ in range(20):
            if sent == (sent := [len(tap.requests) for tap in self._taps]):
                break
            self.latest_fence()
        for tap in self._taps:
            tap.reset()
            tap.deaf = False

    def times_sent(self, text):
        return sum(asked.count(text.encode())
                   for tap in self._taps for asked, _ in tap.connections)

    def _prepare(self, node):
        self._taps = [self._cleanup.enter_context(Proxy(port))
                      for port in (node.port, node.cluster_port)]
        node.flags += ["--advertise", self._taps[1].address]

    def _addresses(self):
        return {"MUSTER_SERVER": self._taps[0].address, "TASK_MEMBERS": self._taps[1].address}
