"""An application in TypeScript calls, and is called by, Python and C++."""

import sys

import pytest

from harness import ROOT, SANITIZED, eventually, program

pytestmark = [
    pytest.mark.xdist_group("typescript_app"),
    pytest.mark.skipif(SANITIZED, reason="the clients have no C++ in them"),
]


def test_python_and_typescript_call_each_other(project, server, processes):
    options = {"cwd": project.home, "env": {
        "MUSTER_SERVER": server.address, "PYTHONPATH": str(ROOT / "clients/python")}}
    project.work("polyglot.js", server=server)
    processes.spawn(sys.executable, "-m", "muster", "work", "polyglot:app", **options)
    assert project.node("polyglot.js", "call", server=server).stdout == "done\n"
    assert processes.run(sys.executable, "polyglot.py", **options).stdout == "done\n"


def test_typescript_calls_an_actor_of_cpp(project, server, processes):
    worker = processes.spawn(program("wallet-worker"), server.cluster_address)
    eventually(lambda: worker.stdout, "the worker to start")
    ran = project.node("-e", """
        const wallets = new (require("muster-client").App)().actor("wallets", { state: {} });
        wallets.message("Deposit").ask("ada", { from: "bank", number: 1, cents: 5 })
          .then(async (none) => console.log(none, await wallets.message("Look").ask("ada")));
        """, server=server)
    assert ran.stdout == "undefined 5\n"
