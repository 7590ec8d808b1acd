"""Fixtures for tests with real processes.

    def test_a_job_survives_a_crash(server):
        job = server.run("add", "mail", "hello").stdout.strip()
        server.kill()
        server.start()
        assert fields(server.call("SHOW", job))["body"] == b"hello"

A test also fails if one of its servers died or would not stop cleanly, or if any of its processes
printed a sanitizer's report.
"""

import contextlib
import itertools
import signal

import pytest

pytest.register_assert_rewrite("harness", "peers.pods", "tasks.stage", "workers.facts")

from harness import ROOT, Cluster, Processes, Server, program  # noqa: E402
from harness.network import Network, NoNamespaces  # noqa: E402
from harness.ports import Ports  # noqa: E402
from tasks.sites import Clients  # noqa: E402

# A shell's background job ignores Ctrl-C, and so would every program that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So it is with these, there and under nohup. A handler is not inherited, and keeps the tests going.
for number in (signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def ports():
    """`ports.take()` is a free loopback port."""
    ports = Ports()
    yield ports
    ports.release()


@pytest.fixture
def processes(tmp_path_factory):
    """Runs any program: `processes.run(...)` to its end, `processes.spawn(...)` behind the test."""
    processes = Processes(tmp_path_factory.mktemp("processes"))
    yield processes
    processes.close()


@pytest.fixture
def new_server(ports, processes, tmp_path_factory):
    """`new_server(*flags, start=True, env=None, host=...)` makes a Server, as often as needed."""
    folder = tmp_path_factory.mktemp("servers")
    numbers = itertools.count(1)
    with contextlib.ExitStack() as cleanup:
        def make(*flags, start=True, **options):
            server = Server(processes, ports, folder / f"data-{next(numbers)}", flags, **options)
            cleanup.callback(server.close)
            return server.start() if start else server

        yield make


@pytest.fixture
def server(new_server):
    """A running Server on an empty folder."""
    return new_server()


@pytest.fixture
def client(server):
    """A connection to `server`."""
    return server.client()


@pytest.fixture
def new_cluster(new_server):
    """`new_cluster(size, *flags, shards=4)` starts a Cluster, and waits until it has settled."""
    return lambda size, *flags, **options: Cluster(new_server, flags, **options).grow(size)


@pytest.fixture
def cluster(new_cluster):
    """A settled Cluster of three nodes and four shards."""
    return new_cluster(3)


@pytest.fixture
def network():
    try:
        network = Network()
    except NoNamespaces as refusal:
        pytest.skip(f"partitions need root, an unprivileged user namespace or sudo: {refusal}")
    yield network
    network.close()


@pytest.fixture
def spread_cluster(network, new_server):
    """A settled Cluster of three nodes, each on a host of `network`."""
    def on_new_host(*flags, **options):
        return new_server(*flags, host=network.add_host(), **options)

    return Cluster(on_new_host).grow(3)


@pytest.fixture
def muster(ports, processes):
    """`muster(*arguments, expect=0)` runs the program with no server to reach; see Server.run."""
    nowhere = {"MUSTER_SERVER": f"127.0.0.1:{ports.take()}"}

    def run(*arguments, env=None, **options):
        return processes.run(program("muster"), *arguments, env=nowhere | (env or {}), **options)

    return run


@pytest.fixture(scope="session")
def clients(tmp_path_factory):
    """The Python and TypeScript clients of this source tree, for the workers of scenarios."""
    return Clients(ROOT, program("muster"), tmp_path_factory.mktemp("clients"))


def pytest_collection_modifyitems(items):
    """The long tests come first, so that the workers end together."""
    items.sort(key=lambda item: item.path.parent.name not in ("cluster", "durability", "peers"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows what a failed test's processes wrote."""
    report = (yield).get_result()
    processes = (getattr(item, "funcargs", None) or {}).get("processes")
    if report.failed and processes is not None:
        report.sections.append(("processes", processes.transcript()))
