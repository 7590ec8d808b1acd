"""Programs that were written for SQS, with nothing set but the endpoint and a key."""

import json
import sys
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, eventually

from .aws import Queue, connect, endpoint

pytestmark = pytest.mark.skipif(SANITIZED, reason="the other tests reach the same C++")

SECRET = "dummy0123456789abcdef"
STARTING = 300


@pytest.fixture
def server(new_server, monkeypatch, tmp_path):
    """It has tokens, so that each client's way of signing is verified too."""
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    config = tmp_path / "muster.json"
    config.write_text(json.dumps(
        {"tokens": [{"access-key": "dummy", "token": SECRET, "role": "admin"}]}))
    return new_server("--config", config)


def test_awscli(server, processes):
    def aws(*words, **options):
        return processes.run("/usr/bin/aws", "--endpoint-url", endpoint(server), "sqs", *words,
                             timeout=STARTING, **options)

    url = aws("create-queue", "--queue-name", "mail").json()["QueueUrl"]
    sent = aws("send-message", "--queue-url", url, "--message-body", "héllo").json()
    [message] = aws("receive-message", "--queue-url", url).json()["Messages"]
    assert (message["MessageId"], message["Body"]) == (sent["MessageId"], "héllo")
    aws("delete-message", "--queue-url", url, "--receipt-handle", message["ReceiptHandle"])
    assert Queue(connect(server, secret=SECRET), VisibilityTimeout=30).counts() == [0, 0, 0]


@pytest.mark.parametrize("scenario", ["sdk", "consumer"])
def test_javascript(server, processes, scenario):
    ran = processes.run("node", ROOT / "tests/system/clients/sqs.js", scenario, endpoint(server),
                        timeout=STARTING)
    assert ran.stdout == f"{scenario} passed\n"


def run_celery(server, processes, flags, lines, **env):
    """Sends the application's tasks, and works them until all of `lines` have been printed."""
    env |= {"BROKER_URL": f"sqs://dummy:{SECRET}@127.0.0.1:{server.http_port}",
            "PYTHONPATH": Path(__file__).parent, "PYTHONDONTWRITEBYTECODE": 1}
    processes.run(sys.executable, "-m", "celery_app", env=env, timeout=STARTING)
    worker = processes.spawn(sys.executable, "-m", "celery", "--app", "celery_app", "worker",
                             *flags, env=env)

    def done():
        assert worker.running or pytest.fail(worker.stderr)
        return all(line in worker.stderr for line in lines)

    eventually(done, "the tasks", STARTING)
    return worker


def test_celery_runs_tasks_of_a_fifo_queue_side_by_side(server, processes, tmp_path):
    (meeting := tmp_path / "meeting").mkdir()
    worker = run_celery(server, processes, ["--concurrency", 2, "--queues", "tasks.fifo"],
                        ["ada has met", "bob has met"], MEETING=meeting)
    queue = Queue(connect(server, secret=SECRET), "tasks.fifo", FifoQueue="true",
                  VisibilityTimeout=1800)
    eventually(lambda: queue.counts() == [0, 0, 0], "every task to be acknowledged")
    assert worker.stderr.count("has met") == 2


def test_celery_retries_and_counts_down(server, processes):
    worker = run_celery(server, processes, ["--concurrency", 1],
                        ["flaky succeeded", "punctual ran"])
    assert [worker.stderr.count(f"flaky tried {number}") for number in range(4)] == [1, 1, 1, 0]
    assert "punctual ran in time" in worker.stderr
    queue = Queue(connect(server, secret=SECRET), "celery", VisibilityTimeout=1800)
    eventually(lambda: queue.counts() == [0, 0, 0], "every task to be acknowledged")
