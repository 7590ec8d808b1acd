"""The clients for Python and TypeScript, installed as a user would, on one shared cluster."""

import contextlib
import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, Cluster, Processes, Server, eventually, fields
from harness.names import NAME, behind_bad_addresses, resolving, start_with_certificate
from harness.ports import Ports
from harness.proxy import Proxy

pytestmark = [
    pytest.mark.xdist_group("clients"),
    pytest.mark.skipif(SANITIZED, reason="the clients have no C++ in them"),
]

SCENARIOS = Path(__file__).parent
COMPILING = 300
LEFTOVERS = shutil.ignore_patterns("node_modules", "dist", "build", "*.egg-info", "__pycache__")


@dataclass
class Installed:
    language: str
    interpreter: str
    scenarios: Path
    example: Path

    def command(self, scenario, queue=None):
        return self.interpreter, self.scenarios, scenario, queue or self.queue(scenario)

    def about_actors(self, scenario, queue):
        script = Path(self.scenarios).with_stem("actors")
        return self.interpreter, script, scenario, queue

    def queue(self, scenario):
        return f"{self.language}.{scenario}"


def readme_example(source):
    """The first, and that of actors, which goes on from it."""
    blocks = re.findall(r"```(?:python|ts)\n(.*?)```", (source / "README.md").read_text(), re.S)
    return "".join(blocks[:2])


@pytest.fixture(scope="module")
def lasting(tmp_path_factory):
    """As `processes`, for all the tests here."""
    with contextlib.closing(Processes(tmp_path_factory.mktemp("processes"))) as processes:
        yield processes


@pytest.fixture(scope="module")
def nodes(lasting, tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        ports = Ports()
        cleanup.callback(ports.release)

        def new_server(*flags, start):
            server = Server(lasting, ports, tmp_path_factory.mktemp("data"), flags)
            cleanup.callback(server.close)
            return server.start()

        yield Cluster(new_server, shards=1).grow(3)


@pytest.fixture(scope="module")
def python(lasting, tmp_path_factory):
    home = tmp_path_factory.mktemp("python")
    source = shutil.copytree(ROOT / "clients/python", home / "source", ignore=LEFTOVERS)
    lasting.run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation",
                "--target", home, source)
    assert (home / "muster/py.typed").exists()
    (home / "example.py").write_text(readme_example(source))
    shutil.copy(SCENARIOS / "actors.py", home)
    scenarios = shutil.copy(SCENARIOS / "scenarios.py", home)
    return Installed("python", sys.executable, scenarios, home / "example.py")


@pytest.fixture(scope="module")
def typescript(lasting, tmp_path_factory):
    home = tmp_path_factory.mktemp("typescript")
    source = shutil.copytree(ROOT / "clients/typescript", home / "source", ignore=LEFTOVERS)
    tools = source / "node_modules"
    tools.symlink_to(ROOT / "clients/typescript/node_modules")
    (home / "package.json").write_text('{"type": "module"}')
    npm = "npm", "--offline", "--no-update-notifier", "--no-audit", "--no-fund"
    lasting.run(*npm, "pack", "--pack-destination", home, cwd=source, timeout=COMPILING)
    lasting.run(*npm, "install", *home.glob("*.tgz"), cwd=home)
    (home / "example.ts").write_text(readme_example(source))
    lasting.run(tools / ".bin/tsc", "--strict", "--module", "nodenext", "--skipLibCheck",
                "--typeRoots", tools / "@types", "example.ts", cwd=home, timeout=COMPILING)
    shutil.copy(SCENARIOS / "tasks.js", home)
    shutil.copy(SCENARIOS / "actors.js", home)
    shutil.copy(SCENARIOS / "core.js", home)
    scenarios = shutil.copy(SCENARIOS / "scenarios.js", home)
    return Installed("typescript", "node", scenarios, home / "example.js")


@pytest.fixture(params=["python", "typescript"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_the_readme_example_runs(installed, server, processes):
    ran = processes.run(installed.interpreter, installed.example,
                        env={"MUSTER_SERVER": server.address})
    assert (ran.stdout, ran.stderr) == ("shipped for 950\n5\n", "")


@pytest.mark.parametrize(
    "scenario", ["jobs", "turns", "resources", "topics", "unrun", "operating"])
def test_a_client_does(scenario, installed, nodes, processes):
    ran = processes.run(*installed.command(scenario), env={"MUSTER_SERVER": nodes.addresses})
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize(
    "scenario", ["wallets", "outside", "timers", "asks", "failed_ask", "changed_while_waiting",
                 "undecodable"])
def test_actors(scenario, installed, new_server, processes):
    ran = processes.run(*installed.about_actors(scenario, "wallets"),
                        env={"MUSTER_SERVER": new_server("--shards", 2).address})
    assert ran.stderr == ""


def test_the_languages_share_an_actor(python, typescript, nodes, processes):
    totals = [processes.run(*each.about_actors("deposits", "wallets"),
                            env={"MUSTER_SERVER": nodes.addresses}).stdout
              for each in (python, typescript, python)]
    assert totals == ["5\n", "10\n", "15\n"]


@pytest.mark.parametrize("scenario", ["forks", "forking_handlers"])
def test_each_side_of_a_fork_keeps_to_its_own(scenario, python, nodes, processes):
    ran = processes.run(*python.command(scenario), env={"MUSTER_SERVER": nodes.addresses})
    assert ran.stderr == ""


def test_an_add_in_doubt_is_repeated_only_with_dedup(installed, nodes, processes, ports):
    with Proxy(nodes[0].port, reply_limit=len(b"+PONG\r\n") + 1) as lossy:
        processes.run(*installed.command("doubt"), env={
            "MUSTER_SERVER": f"{lossy.address},{nodes.addresses}",
            "NOBODY": f"127.0.0.1:{ports.take()}",
        })
        assert lossy.requests.count(b"ADDJOB") == 2
    jobs = nodes[0].call("QPEEK", installed.queue("doubt"), 10)
    assert [body for _, _, body in jobs] == [b"once", b"named"]


@pytest.mark.parametrize(
    "scenario", re.findall(r"^  async (\w+)", (SCENARIOS / "tasks.js").read_text(), re.M))
def test_in_typescript(scenario, typescript, nodes, processes):
    ran = processes.run("node", typescript.example.with_name("tasks.js"), scenario,
                        typescript.queue(scenario), env={"MUSTER_SERVER": nodes.addresses})
    assert ran.stderr == ""


@pytest.mark.parametrize(
    "scenario", re.findall(r"^  async (\w+)", (SCENARIOS / "core.js").read_text(), re.M))
def test_the_core_in_typescript(scenario, typescript, nodes, processes):
    traced = {"NODE_PATH": SCENARIOS / "node_modules"} if "Trace" in scenario else {}
    ran = processes.run("node", typescript.example.with_name("core.js"), scenario,
                        typescript.queue(scenario),
                        env={"MUSTER_SERVER": nodes.addresses, **traced})
    assert ran.stderr == ""


def test_a_bundled_typescript_worker_needs_no_other_file(typescript, server, processes, tmp_path):
    """Nor does its thread run what the program preloads."""
    bundle, preload = tmp_path / "bundle.mjs", tmp_path / "preload.cjs"
    banner = "import {createRequire} from 'module'; const require = createRequire(import.meta.url);"
    processes.run(SCENARIOS / "node_modules/.bin/esbuild", typescript.example, "--bundle",
                  "--minify", "--keep-names", "--platform=node", "--format=esm",
                  f"--banner:js={banner}", f"--outfile={bundle}")
    preload.write_text('if (!require("worker_threads").isMainThread) throw new Error("preloaded");')
    ran = processes.run("node", "--require", preload, bundle, env={
        "MUSTER_SERVER": server.address, "NODE_OPTIONS": f"--require {preload}"})
    assert (ran.stdout, ran.stderr) == ("shipped for 950\n5\n", "")


def test_a_client_gives_its_token_over_tls(installed, new_server, processes, tmp_path):
    cert, key, config = (str(tmp_path / name) for name in ("node.pem", "node.key", "muster.json"))
    processes.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=node",
                  "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key)
    grant = {"token": "a-producer-s-token", "role": "producer", "queues": ["*.secured"]}
    Path(config).write_text(json.dumps({"tokens": [grant], "tls": {"cert": cert, "key": key}}))
    server = new_server("--config", config, "--shards", 1)
    processes.run(*installed.command("secured"), env={
        "MUSTER_SERVER": server.address, "MUSTER_TOKEN": grant["token"], "MUSTER_TLS_CA": cert,
    })


def test_every_address_of_a_name_is_tried(installed, server, processes, tmp_path):
    with behind_bad_addresses(server, tmp_path) as env:
        processes.run(*installed.command("add", "q"), env=env)
    assert server.call("QLEN", "q") == 1


def test_the_name_is_sent_with_tls(installed, new_server, muster, processes, tmp_path):
    server, authority = start_with_certificate(new_server, muster, tmp_path)
    with Proxy(server.port) as link:
        processes.run(*installed.command("add"), env=resolving(tmp_path, "127.0.0.1") | {
            "MUSTER_SERVER": link.address.replace("127.0.0.1", NAME), "MUSTER_TLS_CA": authority})
        assert NAME.encode() in link.requests


def test_a_token_is_not_shown_for_want_of_tls(installed, new_server, muster, processes, tmp_path):
    token = "a-producer-s-token"
    grants = json.dumps([{"token": token, "role": "producer"}])
    plain = new_server("--tokens", grants, "--shards", 1)
    processes.run(*installed.command("add"),
                  env={"MUSTER_SERVER": plain.address, "MUSTER_TOKEN": token})
    server, _ = start_with_certificate(new_server, muster, tmp_path)
    with Proxy(server.port) as link:
        ran = processes.run(*installed.command("add"), expect=1,
                            env={"MUSTER_SERVER": link.address, "MUSTER_TOKEN": token})
        assert "only TLS" in ran.stderr and token.encode() not in link.requests


def test_work_goes_on_when_the_leader_is_killed(python, typescript, nodes, processes, tmp_path):
    leader = nodes.leader("any")
    env = {
        "MUSTER_SERVER": ",".join(node.address for node in [leader, *nodes.others(leader)]),
        "KILLED": tmp_path / "killed",
    }
    runs = {each.queue("failover"): processes.spawn(*each.command("failover"), env=env)
            for each in (python, typescript)}
    eventually(lambda: all(run.stdout or not run.running for run in runs.values()), "the workers")
    with nodes.down(leader):
        env["KILLED"].touch()
        for queue, run in runs.items():
            assert run.wait() == 0, run.stderr
            counts = fields(nodes.awake[0].call("QSTAT", queue))
            stored = sum(counts[status] for status in ("succeeded", "ready", "running"))
            assert stored == int(run.stdout.split()[-1])
    nodes.settle()
