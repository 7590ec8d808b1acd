"""The code of docs/tasks.md is quoted from programs, and does there what the page says."""

import ast
import contextlib
import os
import re
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

from harness import ROOT, Processes, eventually, fields, program

pytestmark = pytest.mark.xdist_group("guide")

SNIPPETS = Path(__file__).parent / "guide"
SOURCES = {
    "cpp": [SNIPPETS / "snippets.cpp", ROOT / "examples/order_task.cpp"],
    "python": [SNIPPETS / "snippets.py"],
    "ts": [SNIPPETS / "snippets.ts"],
    "sh": [SNIPPETS / "snippets.sh"],
}
PYTHON_CLIENT = {"PYTHONPATH": ROOT / "clients/python"}
#: What the shell's snippets call.
STAND_INS = {
    "charge": 'echo "payment for $MUSTER_IDEMPOTENCY_KEY"', "ship": 'echo "shipped $1 after $2"',
    "pay-by-card": "echo declined >&2; exit 1", "send-invoice": "echo invoiced",
    "sign": "echo signed", "scan": "echo scanned",
}


def is_quoted(block, source):
    """Whether the source has these lines, at any depth."""
    return any("\n" + textwrap.indent(block, " " * depth) in source for depth in range(5))


@pytest.mark.parametrize("language", SOURCES)
def test_each_block_is_quoted_from_a_program(language):
    page = (ROOT / "docs/tasks.md").read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    source = "".join(path.read_text() for path in SOURCES[language])
    assert blocks
    assert [block for block in blocks if not is_quoted(block, source)] == []


@pytest.fixture(scope="module")
def javascript(tmp_path_factory):
    """The compiled snippets. Their types are checked, and so are those of the agent."""
    home = tmp_path_factory.mktemp("typescript")
    client, package = ROOT / "clients/typescript", home / "node_modules/muster-client"
    tsc = client / "node_modules/.bin/tsc"
    shutil.copy(SNIPPETS / "snippets.ts", home / "snippets.mts")
    shutil.copy(ROOT / "examples/agent/agent.ts", home / "agent.mts")
    with contextlib.closing(Processes(home)) as processes:
        processes.run(tsc, "--project", client, "--noCheck", "--outDir", package / "dist",
                      timeout=300)
        shutil.copy(client / "package.json", package)
        compiled = processes.run(
            tsc, "--strict", "--module", "nodenext", "--skipLibCheck", "--typeRoots",
            client / "node_modules/@types", "snippets.mts", "agent.mts", timeout=300, expect=None)
        assert compiled.returncode == 0, compiled.stdout
    return home / "snippets.mjs"


@pytest.fixture(params=SOURCES)
def language(request):
    return request.param


@pytest.fixture
def start(language, server, processes, request, tmp_path):
    """`start("work")` starts the language's handlers, and `start("watch")` its client."""
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def command(part):
        if language == "cpp":
            return program("guide-snippets"), part, server.cluster_address
        if language == "python":
            return sys.executable, SNIPPETS / "snippets.py", part
        if language == "ts":
            return "node", request.getfixturevalue("javascript"), part
        script = "sh", SNIPPETS / "snippets.sh"
        if part == "watch":
            return *script, part
        return "muster", "work", "orders", "payments", "releases", "gates", "--", *script

    env = PYTHON_CLIENT | {"MUSTER_SERVER": server.address,
                           "PATH": f"{program('muster').parent}:{os.environ['PATH']}"}
    return lambda part: processes.spawn(*command(part), cwd=tmp_path, env=env)


def add(server, queue, body="", *signal):
    job = server.call("ADDJOB", queue, body, 0)
    if signal:
        server.call("SIGNAL", job, *signal)
    return job


def end_of(server, job):
    """Its status, and its result or error."""
    status, text = eventually(lambda: server.call("WAITJOB", job, 100))
    return status.decode(), text.decode()


def take(server, queue):
    """Finishes the queue's next job, and gives its body."""
    [[_, job, body]] = eventually(lambda: server.call("GETJOB", "NOHANG", "FROM", queue))
    server.call("ACKJOB", job)
    return body.decode()


def test_the_handlers_do_what_the_page_says(language, start, server):
    start("work")
    refused = "cancelled" if language == "sh" else "dead"

    payment = add(server, "payments")
    assert "invoiced" in end_of(server, payment)[1]
    card = server.call("STEPSHOW", payment, "card")
    assert card[2] == "failed" and fields(card[5:])["failures"] == 3

    assert sorted(re.findall(r"\w+", end_of(server, add(server, "releases"))[1])) == [
        "scanned", "signed"]

    assert end_of(server, add(server, "gates", "", "approve"))[0] == "succeeded"
    assert end_of(server, add(server, "gates", "", "abort"))[0] == refused

    if language != "cpp":  # Its order is an example, with tests of its own.
        order = add(server, "orders", '"piano"', "approval", "yes")
        assert f"after payment for {order}/0/charge" in end_of(server, order)[1]
        order = add(server, "orders", '"piano"', "approval", "no")
        assert end_of(server, order)[0] == refused
        assert take(server, "refunds") == f"{order}/0/charge"

    if language != "sh":
        assert end_of(server, add(server, "imports")) == ("succeeded", "30")
        rollout = add(server, "rollouts", "[[1, 2], [3]]")
        assert [take(server, "devices") for _ in range(3)] == ["1", "2", "3"]
        assert end_of(server, rollout)[0] == "succeeded"
        assert server.call("STEPSHOW", rollout, "wave-1/flash")


def test_a_client_starts_approves_and_follows_the_agent(language, start, server, processes):
    processes.spawn(sys.executable, ROOT / "examples/agent/agent.py", 1,
                    env=PYTHON_CLIENT | {"MUSTER_SERVER": server.address})
    client = start("watch")
    assert client.wait() == 0, client.stderr
    assert "Reading\npage\n1.\nMay\nI\npublish?\nPublished.\n" in client.stdout
    thought = ast.literal_eval(re.search(r"^\{.*", client.stdout, re.MULTILINE)[0])
    assert thought == {"text": "Reading page 1.", "tools": ["fetch", "search"]}


def test_a_day_passes_in_one_call(processes):
    assert "succeeded" in processes.run(program("guide-snippets"), "test").stdout.splitlines()
