"""The Python client under asyncio, and the process that keeps its leases."""

import json
import sys
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, program

pytestmark = pytest.mark.skipif(SANITIZED, reason="the client has no C++ in it")

OPENTELEMETRY = ROOT / "build/opentelemetry/lib/python3.11/site-packages"


@pytest.mark.parametrize("scenario", [
    "crowds", "cancelled_calls", "adding_many", "many_handlers", "cancelled_waits", "mixed",
    "cancelled_work", "refused_finish", "killed_keeper", "too_many_hangs", "web", "forks",
    "kept", "interrupted", "ending_loop", "early_stops",
])
def test_asyncio_copes_with(scenario, new_server, processes):
    play(scenario, new_server("--shards", 1), processes, MUSTER=program("muster"))


def test_the_keeper_trusts_what_the_programs_context_does(new_server, processes, tmp_path):
    cert, key, config = (str(tmp_path / name) for name in ("node.pem", "node.key", "muster.json"))
    processes.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=node",
                  "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE",
                  "-out", cert, "-keyout", key)
    grant = {"token": "an-administrator-s-token", "role": "admin"}
    Path(config).write_text(json.dumps({"tokens": [grant], "tls": {"cert": cert, "key": key}}))
    play("pinned", new_server("--config", config, "--shards", 1), processes,
         PINNED=cert, TOKEN=grant["token"])


@pytest.mark.skipif(not OPENTELEMETRY.exists(), reason="scripts/test installs it with micromamba")
def test_a_trace_runs_from_the_producer_through_attempts_and_steps(new_server, processes):
    play("traces", new_server("--shards", 1), processes,
         PYTHONPATH=f"{ROOT / 'clients/python'}:{OPENTELEMETRY}")


def play(scenario, server, processes, **env):
    ran = processes.run(
        sys.executable, Path(__file__).with_name("python_asyncio.py"), scenario, "jobs",
        env={"MUSTER_SERVER": server.address, "PYTHONPATH": ROOT / "clients/python"} | env)
    assert ran.stderr == ""
