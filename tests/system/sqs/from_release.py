"""Messages that the last release stored go on. scripts/upgrade runs this."""

import json
import os

from harness import eventually, fields, program

from .aws import FIFO, Queue, Wire, bodies, connect, redrive_to, subscribe
from .test_messages import ATTRIBUTES


def test_messages_of_the_last_release_are_received_and_deleted(new_server):
    node = new_server(start=False)
    node.program = os.environ["MUSTER_RELEASED"]
    node.start()
    sqs, sns = connect(node, attempts=5), connect(node, "sns", attempts=5)
    dead, target = Queue(sqs, "dead"), Queue(sqs, "target")
    queue = Queue(sqs, RedrivePolicy=redrive_to("dead", 5))
    fifo = Queue(sqs, "mail.fifo", **FIFO)
    topic = sns.create_topic(Name="news")["TopicArn"]
    name = subscribe(sns, topic, queue)
    queue.send("held")
    held = queue.next()
    waiting = queue.send("waiting", MessageAttributes=ATTRIBUTES)["MessageId"]
    for body in "abcd":
        fifo.send(body, MessageGroupId="g")
        dead.send(body)
    first = fifo.next()
    Wire(node).call("StartMessageMoveTask", SourceArn=dead.arn, DestinationArn=target.arn,
                    MaxNumberOfMessagesPerSecond=1)
    node.kill()
    node.program = program("muster")
    node.start()

    queue.delete(held)
    [message] = queue.receive()
    assert (message["Body"], message["MessageAttributes"]) == ("waiting", ATTRIBUTES)
    assert fields(node.call("SHOW", message["MessageId"]))["id"].decode() == waiting
    queue.delete(message)
    fifo.send("a", MessageGroupId="g")
    fifo.delete(first)
    messages = fifo.receive()
    assert bodies(messages) == ["b", "c", "d"]
    for message in messages:
        fifo.delete(message)
    assert queue.counts() == fifo.counts() == [0, 0, 0]
    eventually(lambda: (dead.counts(), target.counts()) == ([0, 0, 0], [4, 0, 0]))

    sns.set_subscription_attributes(
        SubscriptionArn=name, AttributeName="FilterPolicy", AttributeValue='{"Z": [-1500]}')
    sns.publish(TopicArn=topic, Message="left")
    sns.publish(TopicArn=topic, Message="taken", MessageAttributes=ATTRIBUTES)
    assert json.loads(queue.next()["Body"])["Message"] == "taken"
