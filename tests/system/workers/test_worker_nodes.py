"""What a member knows of the C++ workers on worker nodes."""

from harness import eventually, fields, program
from harness.web import Web

from .kinds import Kind


def listed(server):
    return {tuple(each["queues"]): each for each in map(fields, server.call("WORKERS"))}


def test_idle_workers_on_a_worker_node_count_as_waiting(server, processes, tmp_path):
    kind = Kind("cpp", None)
    settings = {"name": "one", "role": "work", "queue": "mail", "folder": tmp_path,
                "members": server.cluster_address, "concurrency": 3, "lease": 600, "grace": 600,
                "stop_timeout": 600}
    processes.spawn(*kind.command(settings), env=kind.environment(settings))
    assert server.call("WAITJOB", server.call("ADDJOB", "mail", "job", 0), 60_000)

    def counted():
        [queue] = map(fields, fields(server.call("QTOP", "MAXAGE", 0))["queues"])
        assert (queue["workers"], queue["slots"]) == (1, 3)
        metrics = Web(server).ask("GET /metrics").raw.decode().splitlines()
        assert [line for line in metrics if line.startswith("muster_queue_waiting_fetches")] == [
            'muster_queue_waiting_fetches{queue="mail"} 3']
        return True

    eventually(counted, "the workers to be counted")


def test_a_node_runs_until_its_last_host_is_drained(server, processes):
    worker = processes.spawn(program("wallet-worker"), server.cluster_address)
    hosts = eventually(lambda: len(found := listed(server)) == 2 and found, "both hosts")
    auditors, wallets = hosts[b"auditors",], hosts[b"wallets",]
    assert (wallets["kind"], wallets["pid"], wallets["slots"]) == (b"cpp", worker.pid, 16)

    assert server.call("DRAIN", auditors["name"]) == 1
    eventually(lambda: list(listed(server)) == [(b"wallets",)], "one host to leave")
    job, status, _ = server.call("ASK", "wallets", "ada", '{"Look": {}}')
    assert status == b"succeeded"
    assert fields(server.call("SHOW", job))["worker"] == wallets["name"]

    assert server.call("DRAIN", wallets["name"]) == 1
    assert worker.wait() == 0
    eventually(lambda: not listed(server), "the other to leave")
