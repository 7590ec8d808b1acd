"""Clients of one node: boto3, which speaks the Query protocol here, and a bare one for JSON."""

import contextlib
import functools
import json

import boto3
import botocore.config
import botocore.exceptions
import pytest

from harness import PATIENCE, eventually, fields
from harness.web import Web

ACCOUNT = "000000000000"
FIFO = {"FifoQueue": "true", "ContentBasedDeduplication": "true"}
RAW = {"RawMessageDelivery": "true"}


def endpoint(server):
    return f"http://127.0.0.1:{server.http_port}"


def arn(queue):
    return f"arn:aws:sqs:us-east-1:{ACCOUNT}:{queue}"


@functools.cache
def _session():
    return boto3.session.Session()  # Reading the service models is most of a client's cost.


def connect(server, service="sqs", key="dummy", secret="dummy", attempts=1, **options):
    config = botocore.config.Config(
        retries={"total_max_attempts": attempts}, read_timeout=PATIENCE, proxies={},
        parameter_validation=False)
    return _session().client(
        service, region_name="us-east-1", aws_access_key_id=key, aws_secret_access_key=secret,
        config=config, **{"endpoint_url": endpoint(server)} | options)


@contextlib.contextmanager
def refused(code, cause=""):
    __tracebackhide__ = True
    with pytest.raises(botocore.exceptions.ClientError) as caught:
        yield
    error = caught.value.response["Error"]
    assert error["Code"].removeprefix("AWS.SimpleQueueService.") == code, error
    assert cause in error["Message"], error


def bodies(messages):
    return [message["Body"] for message in messages]


def redrive_to(queue, receives):
    return json.dumps({"deadLetterTargetArn": arn(queue), "maxReceiveCount": receives})


def subscribe(sns, topic, queue, **attributes):
    return sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue.arn,
                         Attributes=attributes)["SubscriptionArn"]


def await_poll(server, queue, polls=1):
    eventually(lambda: fields(server.call("QSTAT", queue))["blocked"] == polls, "the poll")


class Queue:
    """A new queue. Its messages stay invisible for longer than any test takes, unless told."""

    def __init__(self, sqs, name="mail", **attributes):
        self.sqs, self.name, self.arn = sqs, name, arn(name)
        attributes = {"VisibilityTimeout": 3600} | attributes
        self.url = sqs.create_queue(
            QueueName=name, Attributes={key: str(value) for key, value in attributes.items()}
        )["QueueUrl"]

    def __getattr__(self, action):
        return functools.partial(getattr(self.sqs, action), QueueUrl=self.url)

    def send(self, body, **options):
        return self.send_message(MessageBody=body, **options)

    def receive(self, **options):
        everything = {"AttributeNames": ["All"], "MessageAttributeNames": ["All"]}
        return self.receive_message(
            **{"MaxNumberOfMessages": 10} | everything | options).get("Messages", [])

    def next(self, **options):
        """Waits for one message."""
        return eventually(
            lambda: self.receive(MaxNumberOfMessages=1, WaitTimeSeconds=20, **options),
            "a message")[0]

    def delete(self, message):
        self.delete_message(ReceiptHandle=message["ReceiptHandle"])

    def hide(self, message, seconds):
        self.change_message_visibility(
            ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds)

    def attributes(self):
        return self.get_queue_attributes(AttributeNames=["All"])["Attributes"]

    def counts(self):
        """Visible, in flight and delayed."""
        found = self.attributes()
        return [int(found["ApproximateNumberOfMessages" + kind])
                for kind in ("", "NotVisible", "Delayed")]


class Wire(Web):
    """The JSON protocol, unsigned."""

    def start(self, action, **parameters):
        self.send("POST /", parameters, {"X-Amz-Target": f"AmazonSQS.{action}",
                                         "Content-Type": "application/x-amz-json-1.0"})

    def attempt(self, action, **parameters):
        self.start(action, **parameters)
        return self.read()

    def call(self, action, **parameters):
        __tracebackhide__ = True
        reply = self.attempt(action, **parameters)
        assert reply.status == 200, reply
        return reply.json
