"""The benchmark's figures are worth only as much as its driver's accounting."""

import collections
import socketserver
import threading

import pytest

from harness import eventually, program


def driver(server, *flags):
    return program("muster-lifecycle"), "--port", server.port, "--name", "load", *flags


def test_every_job_of_a_clean_run_is_accounted_for(server, processes):
    result = processes.run(*driver(server, "--seconds", 1, "--window", 10)).json()
    assert result["added"] == result["acked"] > 0
    assert server.call("QLEN", "loadq0") == 0


def test_a_body_that_the_driver_did_not_send_fails_the_run(server, processes):
    server.call("ADDJOB", "loadq0", b"x" * 128, 0)
    result = processes.run(*driver(server, "--seconds", 1), expect=1).json()
    assert (result["corrupt"], result["ok"]) == (1, False)


def test_a_server_that_dies_fails_the_run(server, processes):
    run = processes.spawn(*driver(server, "--seconds", 60))
    eventually(lambda: server.call("QSTAT", "loadq0"), "the first job")
    server.kill()
    assert (run.wait(), run.stdout) == (2, "")


def test_fill_leaves_exactly_that_many_jobs(server, processes):
    processes.run(*driver(server, "--fill", 1234, "--window", 100))
    assert server.call("QLEN", "loadq0") == 1234


@pytest.mark.parametrize("flags, complaint", [
    (["--window", 0], "--window must be positive"),
    (["--bytes", 8], "--bytes must be at least 16"),
    (["--seconds", "soon"], "not a number"),
    (["--protocol", "smtp"], "unknown protocol"),
    (["--queues"], "--queues has no value"),
])
def test_wrong_usage_is_explained(processes, ports, flags, complaint):
    run = processes.run(program("muster-lifecycle"), "--port", ports.take(), *flags, expect=2)
    assert complaint in run.stderr


def test_standing_jobs_are_taken_first_and_replaced(server, processes):
    processes.run(*driver(server, "--fill", 5000, "--window", 100))
    result = processes.run(*driver(server, "--seconds", 1, "--standing", "yes")).json()
    assert server.call("QLEN", "loadq0") == 5000 + result["added"] - result["acked"]
    assert abs(result["added"] - result["acked"]) <= 64


def test_a_pull_that_jetstream_drops_is_made_again(processes):
    jobs = collections.deque()

    class SilentWhenEmpty(socketserver.StreamRequestHandler):
        def handle(self):
            pulls = 0
            for line in self.rfile:
                if not line.startswith(b"PUB "):
                    continue
                _, subject, inbox, size = line.split()
                body = self.rfile.read(int(size) + 2)
                if b".MSG.NEXT." not in subject:
                    if subject == b"loadq0":
                        jobs.append(body)
                    self.wfile.write(b"MSG %s 1 2\r\n{}\r\n" % inbox)
                elif (pulls := pulls + 1) > 1 and jobs:
                    self.wfile.write(b"MSG %s 2 ack 128\r\n%s" % (inbox, jobs.popleft()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SilentWhenEmpty) as nats:
        threading.Thread(target=nats.serve_forever, daemon=True).start()
        try:
            result = processes.run(
                program("muster-lifecycle"), "--port", nats.server_address[1], "--name", "load",
                "--protocol", "nats", "--producers", 1, "--consumers", 1, "--seconds", 1).json()
        finally:
            nats.shutdown()
    assert result["added"] == result["acked"] > 0
