"""`scripts/cluster`, used as its own output says."""

import os
import re
import shlex
import signal

from harness import BUILD, ROOT, Client, eventually, is_running, program


def test_the_local_cluster_archives_survives_a_kill_and_keeps_its_data(processes, ports, tmp_path):
    port = ports.take(offsets=(1, 2, 10, 11, 12, 20, 21, 22))
    script = ROOT / "scripts/cluster", tmp_path / "it's data"
    env = {"MUSTER_BUILD_DIR": BUILD}

    def start(*flags):
        run = processes.spawn(*script, *flags, env=env)
        eventually(lambda: "Ctrl-C stops" in run.stdout or not run.running)
        assert run.running, run.stderr
        return run, [int(pid) for pid in re.findall(r"is process (\d+)", run.stdout)]

    run, nodes = start("--port", port)
    assert len(re.findall(r"^\d +(?:[0-9a-f]{8} *){4}$", run.stdout, re.MULTILINE)) == 4
    assert "node 1 did not start" in processes.run(*script, env=env, expect=1).stderr

    os.kill(nodes[0], signal.SIGKILL)
    hint = eventually(lambda: re.search(r"Node 1 has ended.*terminal: (.*)\n", run.stderr))[1]
    (tmp_path / "source").mkdir()
    (tmp_path / "source/file").write_text("text")
    members = re.search(r"muster-archive \S+ --cluster (\S+)", run.stdout)[1]
    archive = program("muster-archive"), "source", "--cluster", members
    assert "Archived 1 file" in processes.run(*archive, cwd=tmp_path).stdout

    by_hand = processes.spawn(*shlex.split(hint))
    eventually(lambda: "serving on" in by_hand.stderr)
    with Client(port) as client:
        assert len(client.call("HELLO")) == 2 + 3
    assert by_hand.stop() == 0

    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == 0
    assert not any(map(is_running, nodes))
    for number in (2, 3):
        assert (script[1] / f"node-{number}.log").read_text().endswith(" stopped\n")

    assert "holds a cluster" in processes.run(*script, "--port", port + 10, env=env,
                                              expect=1).stderr
    run, _ = start()
    assert "1 file already done" in processes.run(*archive, cwd=tmp_path).stdout
    assert run.stop() == 0
