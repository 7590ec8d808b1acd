"""Dead-letter queues, and tasks that move messages back."""

import json

from harness import eventually

from .aws import FIFO, Queue, arn, bodies, redrive_to, refused


def test_a_message_moves_after_exactly_its_receives(sqs):
    dead = Queue(sqs, "dead")
    queue = Queue(sqs, RedrivePolicy=redrive_to("dead", "3"))
    assert json.loads(queue.attributes()["RedrivePolicy"]) == json.loads(redrive_to("dead", 3))
    assert dead.list_dead_letter_source_queues()["queueUrls"] == [queue.url]
    queue.send("x", MessageAttributes={"a": {"DataType": "String", "StringValue": "v"}})
    for _ in range(3):
        assert dead.counts() == [0, 0, 0]
        [last] = queue.receive()
        queue.hide(last, 0)
    assert queue.counts() == [0, 0, 0]
    moved = dead.next()
    assert moved == last | {"ReceiptHandle": moved["ReceiptHandle"], "Attributes": last[
        "Attributes"] | {"ApproximateReceiveCount": "4", "DeadLetterQueueSourceArn": queue.arn}}

    queue.set_queue_attributes(Attributes={"RedrivePolicy": ""})
    assert "RedrivePolicy" not in queue.attributes()
    queue.send("y")
    for _ in range(30):
        assert bodies(queue.receive(VisibilityTimeout=0)) == ["y"]


def test_a_workers_failures_count_too(server, sqs):
    dead = Queue(sqs, "dead")
    Queue(sqs, RedrivePolicy=redrive_to("dead", 1)).send("x")
    server.spawn("work", "mail", "--", "false")
    assert dead.next()["Body"] == "x"


def test_a_bad_redrive_policy_is_refused(sqs, queue):
    Queue(sqs, "dead.fifo", **FIFO)
    Queue(sqs, "closed", RedriveAllowPolicy=json.dumps(
        {"redrivePermission": "byQueue", "sourceQueueArns": [arn("email")]}))
    for target, receives, cause in (
        ("missing", 1, "does not exist"), ("dead.fifo", 1, "FIFO"), ("mail", 1, "its own"),
        ("closed", 1, "RedriveAllowPolicy"), ("closed", 0, "maxReceiveCount"),
    ):
        with refused("InvalidParameterValue", cause):
            queue.set_queue_attributes(Attributes={"RedrivePolicy": redrive_to(target, receives)})
    Queue(sqs, "email", RedrivePolicy=redrive_to("closed", 1))


def test_a_move_task_goes_on_after_a_crash_and_can_be_cancelled(server, client, sqs, wire):
    dead, other = Queue(sqs, "dead"), Queue(sqs, "other")
    assert "dead-letter" in wire.attempt("StartMessageMoveTask", SourceArn=dead.arn).json["message"]
    Queue(sqs, RedrivePolicy=redrive_to("dead", 1))
    client.pipeline([["ADDJOB", "dead", "x", 0]] * 500)
    start = {"SourceArn": dead.arn, "DestinationArn": other.arn}
    assert wire.attempt("StartMessageMoveTask", SourceArn=arn("missing")).status == 404
    handle = wire.call("StartMessageMoveTask", **start, MaxNumberOfMessagesPerSecond=2)
    assert "runs" in wire.attempt("StartMessageMoveTask", **start).json["message"]
    server.kill()
    wire.connection.close()
    server.start()

    def tasks():
        return wire.call("ListMessageMoveTasks", SourceArn=dead.arn, MaxResults=10)["Results"]

    before = tasks()[0]["ApproximateNumberOfMessagesMoved"]
    eventually(lambda: tasks()[0]["ApproximateNumberOfMessagesMoved"] > before, "a further move")
    assert tasks()[0].items() >= (handle | start | {"Status": "RUNNING"}).items()
    moved = wire.call("CancelMessageMoveTask", **handle)["ApproximateNumberOfMessagesMoved"]
    assert wire.attempt("CancelMessageMoveTask", **handle).status == 404
    wire.call("StartMessageMoveTask", **start)
    eventually(lambda: other.counts() == [500, 0, 0], "the rest")
    eventually(lambda: tasks()[0]["Status"] != "RUNNING")
    assert [(task["Status"], task["ApproximateNumberOfMessagesMoved"]) for task in tasks()] == [
        ("COMPLETED", 500 - moved), ("CANCELLED", moved)]
    assert dead.counts() == [0, 0, 0]


def test_a_move_task_waits_for_the_first_of_a_group(sqs, wire):
    dead = Queue(sqs, "dead.fifo", **FIFO)
    queue = Queue(sqs, "mail.fifo", **FIFO, RedrivePolicy=redrive_to("dead.fifo", 1))
    for body in "123":
        dead.send(body, MessageGroupId="g")
    first = dead.next()
    wire.call("StartMessageMoveTask", SourceArn=dead.arn, DestinationArn=queue.arn)
    assert queue.receive(WaitTimeSeconds=1) == []
    dead.hide(first, 0)
    for body in "123":
        message = queue.next()
        assert message["Body"] == body
        queue.delete(message)


def test_nothing_moves_back_to_a_queue_that_is_no_longer_a_source(server, sqs, wire):
    dead = Queue(sqs, "dead")
    Queue(sqs, RedrivePolicy=redrive_to("dead", 1))
    former = Queue(sqs, "former", RedrivePolicy=redrive_to("dead", 1))
    former.send("x")
    former.hide(former.next(), 0)
    eventually(lambda: dead.counts() == [1, 0, 0])
    former.delete_queue()
    wire.call("StartMessageMoveTask", SourceArn=dead.arn)
    eventually(lambda: wire.call("ListMessageMoveTasks", SourceArn=dead.arn)["Results"][0][
        "Status"] == "FAILED")
    assert dead.counts() == [1, 0, 0]


def test_a_move_task_fails_when_its_destination_is_deleted(client, sqs, wire):
    dead = Queue(sqs, "dead")
    queue = Queue(sqs, RedrivePolicy=redrive_to("dead", 1))
    client.pipeline([["ADDJOB", "dead", "x", 0]] * 500)
    wire.call("StartMessageMoveTask", SourceArn=dead.arn, DestinationArn=queue.arn,
              MaxNumberOfMessagesPerSecond=2)
    queue.next()
    queue.delete_queue()

    def task():
        return wire.call("ListMessageMoveTasks", SourceArn=dead.arn)["Results"][0]

    eventually(lambda: task()["Status"] == "FAILED")
    assert task()["FailureReason"] == "AWS.SimpleQueueService.NonExistentQueue"
    assert dead.counts() == [500 - task()["ApproximateNumberOfMessagesMoved"], 0, 0]
    assert client.call("QLEN", "mail") == 0
