"""Any node answers, and none is needed."""

import botocore.exceptions
import pytest

from harness import eventually

from .aws import Queue, Wire, connect, redrive_to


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
