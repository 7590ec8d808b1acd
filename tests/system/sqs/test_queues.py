"""Queues, their attributes and their tags."""

import json

from harness import eventually, fields

from .aws import ACCOUNT, FIFO, Queue, await_poll, bodies, endpoint, redrive_to, refused, subscribe


def test_a_queue_has_the_defaults_of_sqs_and_outlives_a_crash(server, sqs):
    url = sqs.create_queue(QueueName="mail", tags={"team": "<ü>"})["QueueUrl"]
    assert url == f"{endpoint(server)}/{ACCOUNT}/mail"
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"DelaySeconds": "7"})
    server.kill()
    server.start()
    assert sqs.get_queue_url(QueueName="mail")["QueueUrl"] == url
    assert sqs.list_queue_tags(QueueUrl=url)["Tags"] == {"team": "<ü>"}
    found = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    assert found.items() >= {
        "QueueArn": f"arn:aws:sqs:us-east-1:{ACCOUNT}:mail", "VisibilityTimeout": "30",
        "MaximumMessageSize": "1048576", "MessageRetentionPeriod": "345600", "DelaySeconds": "7",
        "ReceiveMessageWaitTimeSeconds": "0", "ApproximateNumberOfMessages": "0"}.items()


def test_a_missing_queue_has_no_url_and_takes_nothing(server, sqs):
    server.call("ADDJOB", "plain", "job", 0)
    for name in ("missing", "plain"):
        url = f"{endpoint(server)}/{ACCOUNT}/{name}"
        for action in (
            lambda: sqs.get_queue_url(QueueName=name),
            lambda: sqs.send_message(QueueUrl=url, MessageBody="x"),
            lambda: sqs.send_message_batch(QueueUrl=url, Entries=[{"Id": "a", "MessageBody": "x"}]),
            lambda: sqs.receive_message(QueueUrl=url),
            lambda: sqs.purge_queue(QueueUrl=url),
            lambda: sqs.delete_queue(QueueUrl=url),
        ):
            with refused("NonExistentQueue"):
                action()
    assert "QueueUrls" not in sqs.list_queues()
    assert bodies(Queue(sqs, "plain").receive()) == ["job"]


def test_creating_again_needs_the_same_attributes(sqs, queue):
    assert Queue(sqs).url == sqs.create_queue(QueueName="mail")["QueueUrl"] == queue.url
    with refused("QueueAlreadyExists"):
        Queue(sqs, DelaySeconds=1)


def test_bad_names_and_attributes_are_refused_with_their_cause(sqs, queue):
    for name, attributes in (("a b", {}), ("a" * 81, {}), ("a.fifo", {}), ("a", FIFO)):
        with refused("InvalidParameterValue", "a name"):
            Queue(sqs, name, **attributes)
    before = queue.attributes()
    for name, value in (("VisibilityTimeout", "43201"), ("DelaySeconds", "-1"), ("Policy", "{"),
                        ("MessageRetentionPeriod", "59"), ("MaximumMessageSize", "1048577"),
                        ("ReceiveMessageWaitTimeSeconds", "1.5"), ("FifoQueue", "true")):
        with refused("InvalidAttributeValue", name):
            queue.set_queue_attributes(Attributes={"DelaySeconds": "5", name: value})
    for name in ("Colour", "QueueArn", "ContentBasedDeduplication"):
        with refused("InvalidAttributeName", name):
            queue.set_queue_attributes(Attributes={name: "true"})
    with refused("InvalidAttributeName", "Colour"):
        queue.get_queue_attributes(AttributeNames=["Colour"])
    assert queue.attributes() == before


def test_encryption_is_reported_as_sqs_would(queue):
    def encryption():
        return {name: value for name, value in queue.attributes().items() if "Sse" in name
                or "Kms" in name}

    assert encryption() == {"SqsManagedSseEnabled": "true"}
    with refused("InvalidAttributeName", "exclude"):
        queue.set_queue_attributes(
            Attributes={"KmsMasterKeyId": "k", "SqsManagedSseEnabled": "true"})
    queue.set_queue_attributes(Attributes={"KmsMasterKeyId": "k"})
    assert encryption() == {"SqsManagedSseEnabled": "false", "KmsMasterKeyId": "k",
                            "KmsDataKeyReusePeriodSeconds": "300"}


def test_attributes_and_settings_are_the_same_thing(server, queue):
    assert fields(server.call("QCONFIG", "mail"))["lease"] == b"1h"
    server.call("QCONFIG", "mail", "lease", "2m")
    assert queue.attributes()["VisibilityTimeout"] == "120"


def test_lists_are_paged_only_on_request(sqs):
    urls = [Queue(sqs, f"q{number}").url for number in range(7)]
    Queue(sqs, "other")
    assert sqs.list_queues(QueueNamePrefix="q")["QueueUrls"] == urls
    assert "NextToken" not in sqs.list_queues()
    pages = sqs.get_paginator("list_queues").paginate(
        QueueNamePrefix="q", PaginationConfig={"PageSize": 3})
    assert [page["QueueUrls"] for page in pages] == [urls[:3], urls[3:6], urls[6:]]


def test_tags_are_set_removed_and_limited(queue):
    queue.tag_queue(Tags={"a": "1", "b": "", "c": "3"})
    queue.untag_queue(TagKeys=["a", "unknown"])
    with refused("InvalidParameterValue", "50"):
        queue.tag_queue(Tags={f"k{number}": "v" for number in range(49)})
    assert queue.list_queue_tags()["Tags"] == {"b": "", "c": "3"}


def test_permissions_are_kept_in_the_policy(queue):
    grant = {"Label": "theirs", "AWSAccountIds": ["111122223333"], "Actions": ["SendMessage"]}
    queue.add_permission(**grant)
    with refused("InvalidParameterValue", "already"):
        queue.add_permission(**grant)
    assert json.loads(queue.attributes()["Policy"])["Statement"] == [{
        "Sid": "theirs", "Effect": "Allow", "Action": "SQS:SendMessage", "Resource": queue.arn,
        "Principal": {"AWS": "arn:aws:iam::111122223333:root"}}]
    queue.remove_permission(Label="theirs")
    assert "Policy" not in queue.attributes()


def test_a_purge_of_many_slices_removes_all_that_was_there(client, queue):
    client.pipeline([["ADDJOB", "mail", "old", 0]] * 2500)
    queue.send("delayed", DelaySeconds=900)
    queue.receive()
    assert queue.counts() == [2490, 10, 1]
    queue.purge_queue()
    queue.send("new")
    eventually(lambda: queue.counts() == [1, 0, 0], "the purge")
    assert bodies(queue.receive()) == ["new"]


def test_a_queue_may_be_deleted_during_a_poll(server, sqs, queue, wire):
    queue.send("old", DelaySeconds=900)
    wire.start("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20)
    await_poll(server, "mail")
    queue.delete_queue()
    with refused("NonExistentQueue"):
        queue.send("lost")
    again = Queue(sqs, VisibilityTimeout=600)
    assert again.counts() == [0, 0, 0]
    again.send("new")
    assert bodies(wire.read().json["Messages"]) == ["new"]


def test_apply_leaves_what_these_apis_have_set_unless_its_file_has_it(server, sqs, sns):
    Queue(sqs, "dead")
    queue = Queue(sqs, RedrivePolicy=redrive_to("dead", 2))
    subscribe(sns, sns.create_topic(Name="news")["TopicArn"], queue, FilterPolicy='{"a": [1]}')
    file = {"queues": {"mail": {"events-topic": "events", "lease": "1m"}},
            "topics": {"news": {"subscriptions": ["mail"]}}}
    report = server.run("apply", "-", stdin=json.dumps(file).encode()).stdout
    assert report == "queue 'mail': lease 1h -> 1m, events-topic events\nmade 1 change\n"
