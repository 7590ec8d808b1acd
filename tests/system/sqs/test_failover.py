"""Any node answers, and none is needed."""

import itertools
import json
import threading

import botocore.exceptions
import pytest

from harness import eventually

from .aws import FIFO, RAW, Queue, Wire, bodies, connect, redrive_to, subscribe


def when_available(action):
    """In an election the answer is 503, and never another error."""
    def attempt():
        try:
            return action()
        except botocore.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] != 503:
                raise

    return eventually(attempt, "a leader")


def test_all_of_a_queue_outlives_its_leader(cluster):
    name = cluster.queue_on(0)
    leader = cluster.leader(name)
    survivor, third = cluster.others(leader)
    sqs, sns = connect(leader, attempts=5), connect(leader, "sns", attempts=5)
    dead = Queue(sqs, cluster.queue_on(1))
    queue = Queue(sqs, name, RedrivePolicy=redrive_to(dead.name, 1))
    queue.tag_queue(Tags={"a": "1"})
    topic = sns.create_topic(Name=cluster.queue_on(0, "topic"))["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue.arn,
                  Attributes={"RawMessageDelivery": "true"})
    queue.send("held")
    held = queue.next()
    attributes = queue.attributes()

    leader.kill()
    queue.sqs = dead.sqs = connect(survivor)
    assert when_available(queue.attributes).items() >= {
        name: attributes[name] for name in ("RedrivePolicy", "CreatedTimestamp")}.items()
    assert when_available(queue.list_queue_tags)["Tags"] == {"a": "1"}
    queue.sqs = dead.sqs = connect(survivor, attempts=5)
    queue.hide(held, 1)
    assert dead.next()["MessageId"] == held["MessageId"]
    connect(third, "sns", attempts=5).publish(TopicArn=topic, Message="news")
    eventually(lambda: queue.next()["Body"] == "news", "the publication")

    third.kill()
    entries = [{"Id": "a", "MessageBody": "x"}]
    wires = {action: Wire(survivor) for action in ("ReceiveMessage", "SendMessageBatch")}
    for action, wire in wires.items():
        wire.start(action, QueueUrl=queue.url, Entries=entries)
    for wire in wires.values():
        reply = wire.read()
        assert (reply.status, reply.headers["x-amzn-query-error"]) == (
            503, "ServiceUnavailable;Receiver")


def test_a_topic_is_not_deleted_before_it_has_delivered(new_cluster):
    cluster = new_cluster(2, "--voters", 1, voters=1)
    name = cluster.queue_on(0, "topic")
    home = cluster.leader(name)
    queues = (cluster.queue_on(shard) for shard in range(4))
    queue = Queue(connect(home), next(each for each in queues if cluster.leader(each) != home))
    sns = connect(home, "sns")
    topic = sns.create_topic(Name=name)["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue.arn,
                  Attributes={"RawMessageDelivery": "true"})
    [away] = cluster.others(home)
    away.kill()
    for body in "123":
        sns.publish(TopicArn=topic, Message=body)
    with pytest.raises(botocore.exceptions.ClientError, match="yet to be delivered"):
        sns.delete_topic(TopicArn=topic)
    away.start()
    when_available(lambda: sns.delete_topic(TopicArn=topic))
    assert [queue.next()["Body"] for _ in range(3)] == ["1", "2", "3"]


def test_a_fifo_consumer_gets_batches_of_ten_in_order_through_a_failover(cluster):
    leader = cluster.leader("mail.fifo")
    survivor, _ = cluster.others(leader)
    queue = Queue(connect(survivor), "mail.fifo", **FIFO)
    batches = [[str(number) for number in range(first, first + 10)] for first in range(0, 60, 10)]
    for batch in batches:
        queue.send_message_batch(
            Entries=[{"Id": body, "MessageBody": body, "MessageGroupId": "g"} for body in batch])
    for number, batch in enumerate(batches):
        # SDKs give a receive such an id, so that it can be repeated.
        messages = when_available(lambda: queue.receive(ReceiveRequestAttemptId=str(number)))
        assert bodies(messages) == batch
        if number == 2:
            leader.kill()
            assert when_available(queue.counts) == [30, 10, 0]
            assert queue.receive() == []
        handles = [{"Id": m["Body"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages]
        outcome = when_available(lambda: queue.delete_message_batch(Entries=handles))
        assert len(outcome["Successful"]) == 10
    assert queue.counts() == [0, 0, 0]


def test_a_filtered_subscription_gets_exactly_its_matches_through_a_failover(cluster):
    leader = cluster.leader("news.fifo")
    survivor, _ = cluster.others(leader)
    sqs, sns = connect(survivor, attempts=5), connect(survivor, "sns")
    topic = sns.create_topic(Name="news.fifo", Attributes={"FifoTopic": "true"})["TopicArn"]
    # Standard queues, which would not drop a repeat, on the topic's shard and on the others.
    queues = [Queue(sqs, cluster.queue_on(shard)) for shard in range(4)]
    for rest, queue in enumerate(queues):
        subscribe(sns, topic, queue, FilterPolicy=json.dumps({"rest": [rest]}), **RAW,
                  FilterPolicyScope="MessageBody" if rest % 2 else "MessageAttributes")
    published, stop = [], threading.Event()

    def publish():
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            rest = {"DataType": "Number", "StringValue": str(number % 5)}
            when_available(lambda: sns.publish(
                TopicArn=topic, Message=json.dumps({"number": number, "rest": number % 5}),
                MessageAttributes={"rest": rest}, MessageGroupId="g",
                MessageDeduplicationId=str(number)))
            published.append(number)

    publisher = threading.Thread(target=publish)
    publisher.start()
    try:
        eventually(lambda: len(published) > 50)
        leader.kill()
        before = len(published)
        eventually(lambda: len(published) > before + 50)
    finally:
        stop.set()
        publisher.join()
    for rest, queue in enumerate(queues):
        matches = published[rest::5]
        eventually(lambda: when_available(queue.counts)[0] >= len(matches))
        messages = itertools.chain.from_iterable(iter(queue.receive, []))
        assert [json.loads(body)["number"] for body in bodies(messages)] == matches
