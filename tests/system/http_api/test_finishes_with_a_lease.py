"""`POST /v1/leases` with `finishes`, where one of its halves cannot go on."""

from durability.disk import Disk
from harness import eventually
from harness.web import Web

LONGEST_WAIT = 300_000


def hold_a_job(web):
    web("POST /v1/queues/q/jobs", {"body": ""})
    [held] = web("POST /v1/leases", {"queues": ["q"]})["jobs"]
    return held


def finish_and_wait(server, held, times=1):
    worker = Web(server)
    worker.send("POST /v1/leases", {"queues": ["q"], "timeout": LONGEST_WAIT,
                                    "finishes": [{"token": held["lease"]}] * times})
    return worker


def test_finishes_do_not_wait_for_their_lease_and_outlast_a_caller_that_leaves(web, server):
    held = hold_a_job(web)
    worker = finish_and_wait(server, held)
    assert web(f"GET /v1/jobs/{held['id']}/result")["status"] == "succeeded"
    worker.connection.close()
    later = web("POST /v1/queues/q/jobs", {"body": ""})["id"]
    assert web("POST /v1/leases", {"queues": ["q"], "timeout": 30_000})["jobs"][0]["id"] == later


def test_a_node_that_stops_under_the_lease_tells_of_the_finishes(web, server):
    held = hold_a_job(web)
    worker = finish_and_wait(server, held)
    assert web(f"GET /v1/jobs/{held['id']}/result")["status"] == "succeeded"
    server.stop()
    reply = worker.read()
    assert (reply.status, reply.json) == (200, {"jobs": [], "finished": [held["id"]]})


def test_outcomes_that_wait_count_as_their_clients_memory(web, server):
    worker = finish_and_wait(server, held := hold_a_job(web), times=4096)
    assert web(f"GET /v1/jobs/{held['id']}/result")["status"] == "succeeded"
    eventually(lambda: web("GET /v1/info")["mem_clients_normal"] > 4096 * 64)
    later = web("POST /v1/queues/q/jobs", {"body": ""})["id"]
    assert worker.read().json["jobs"][0]["id"] == later


def test_finishes_that_must_be_sent_again_end_the_wait(new_server, tmp_path):
    server = new_server(start=False)
    disk = Disk(server, tmp_path)
    held = hold_a_job(Web(server.start()))
    with disk.stalled():
        workers = [finish_and_wait(server, held, times=4096) for _ in range(8)]
        replies = [worker.read() for worker in workers]
    assert {reply.status for reply in replies} == {200, 503}
    for reply in replies:
        if reply.status == 503:
            assert "overloaded" in reply.json["detail"]
        else:
            assert reply.json["jobs"] == []
            assert {each["code"] for each in reply.json["finished"]} <= {"UNKNOWN", "UNAVAILABLE"}
