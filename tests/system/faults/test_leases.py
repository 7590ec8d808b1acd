"""Jobs that run twice, or never."""

import signal
import time

from harness import eventually, fields, is_running
from harness.bench import HELD
from harness.ledger import fence_of
from harness.proxy import Proxy


def test_a_busy_handler_does_not_look_dead(bench):
    spin = "echo $$ >> starts; timeout 5 sh -c 'while :; do :; done'; true"
    for _ in range(2):
        bench.work(spin, "--lease", "1s")
    shown = bench.finished(bench.add())
    assert (shown["status"], shown["attempt"], len(bench.lines("starts"))) == (b"succeeded", 1, 1)


def test_heartbeats_do_not_keep_a_hung_handler_past_its_max_run(bench):
    bench.work(HELD, "--lease", "1s")
    job = bench.add("x", "MAXRUN", "2s", "ATTEMPTS", 1)
    [(pid, _)] = bench.lines("starts")
    shown = bench.finished(job)
    assert (shown["status"], shown["error"]) == (b"dead", b"the attempt reached its max-run")
    eventually(lambda: not is_running(int(pid)))


def test_a_frozen_worker_cannot_complete_the_job_that_another_took(bench, cluster):
    with Proxy(bench.server.port) as proxy:
        first, job = bench.work(HELD, "--lease", "1s", "--server", proxy.address), bench.add()
        [(pid, token)] = bench.lines("starts")
        first.signal(signal.SIGSTOP)
        second = bench.work("echo $MUSTER_LEASE > second; until [ -e end ]; do sleep 0.05; done;"
                            "printf second", "--server", cluster[1].address)
        [[second_token]] = bench.lines("second")
        assert fence_of(second_token) > fence_of(token)

        bench.let_go()
        eventually(lambda: not is_running(int(pid)))
        first.signal(signal.SIGCONT)
        eventually(lambda: b"-STALE" in proxy.replies)
        with bench.server.connect() as client:
            late = client.pipeline([["WORKING", token], ["STEPSET", token, "checkpoint", "late"],
                                    ["FAIL", token], ["ACKJOB", token], ["FINISH", token]])
        assert [refusal.code for refusal in late] == ["STALE"] * 5

        (bench.folder / "end").touch()
        shown = bench.finished(job)
        assert shown.items() >= {"result": b"second", "attempt": 2, "lapses": 1}.items()
        assert second.stop() == 0
        assert bench.finished(bench.add())["result"] == b"done"


def test_a_crash_is_noticed_within_a_lease_however_long_the_job_has_run(bench):
    first = bench.work("echo >> starts; sleep 3; echo >> aged; sleep 600", "--lease", "1s")
    job = bench.add()
    bench.lines("starts")
    bench.work("true")
    bench.lines("aged")
    assert bench.show(job).items() >= {"status": b"running", "attempt": 1}.items()
    first.kill()
    assert bench.show(job)["next-requeue-within"] <= 1000
    shown = bench.finished(job)
    assert shown.items() >= {"status": b"succeeded", "attempt": 2, "lapses": 1}.items()


def test_a_job_delayed_past_many_leases_runs_once_and_not_early(bench, cluster):
    def work():
        return bench.work("date +%s.%N >> starts", "--lease", "2s", "--server", cluster.addresses)

    workers = [work() for _ in range(4)]
    leader = cluster.leader(bench.queue)
    due = time.time() + 4
    job = bench.add("x", "RETRY", "400ms", "DELAY", "4s")
    workers[0].kill()
    leader.kill()
    leader.start()
    work()
    assert bench.finished(job).items() >= {"status": b"succeeded", "attempt": 1}.items()
    [[started]] = bench.lines("starts")
    assert float(started) >= due


def test_elections_leave_no_job_leased_without_an_owner(network, spread_cluster):
    cluster = spread_cluster

    def lease(node, duration):
        jobs = node.call("GETJOB", "COUNT", 10, "WITHLEASE", "LEASE", duration, "FROM", "q")
        return [fields(job[3:])["lease"] for job in jobs]

    held = []
    for _ in range(2):
        leader = cluster.leader("q")
        majority = cluster.others(leader)
        leader.client().pipeline([["ADDJOB", "q", "x", 0]] * 20)
        held += lease(leader, "1h")
        lease(leader, "1s")  # No worker ever hears of these.
        with network.cut([leader.host], [node.host for node in majority]):
            # Nor of what a leader that is cut off makes of this.
            leader.client().send("GETJOB", "NOHANG", "COUNT", 10, "LEASE", "1s", "FROM", "q")
            eventually(lambda: cluster.leader("q", majority[0]) is not leader)
        cluster.settle()

    client = cluster[0].client()
    eventually(lambda: fields(client.call("QSTAT", "q")).items()
               >= {"running": len(held), "ready": 40 - len(held)}.items())
    while len(held) < 40:
        held += lease(cluster[0], "1h")
    assert client.pipeline([["FINISH", token] for token in held]) == ["OK"] * 40
    assert fields(client.call("QSTAT", "q")).items() >= {"succeeded": 40, "running": 0}.items()
