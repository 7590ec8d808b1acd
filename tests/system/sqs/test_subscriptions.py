"""The policies of subscriptions. What a filter takes is in tests/runtime/model/filter_test.cpp."""

import json

import pytest

from harness import fields

from .aws import RAW, Queue, arn, refused, subscribe


@pytest.fixture
def topic(sns):
    return sns.create_topic(Name="news")["TopicArn"]


def colour(value):
    return {"colour": {"DataType": "String", "StringValue": value}}


def policies(sns, name):
    found = sns.get_subscription_attributes(SubscriptionArn=name)["Attributes"]
    return {key: value for key, value in found.items() if "Policy" in key}


def change(sns, name, attribute, value):
    sns.set_subscription_attributes(
        SubscriptionArn=name, AttributeName=attribute, AttributeValue=value)


def test_a_policy_is_for_attributes_or_the_body_until_it_is_emptied(server, sns, queue, topic):
    def takes():
        """Which of the two publications arrive. The last record is one that any would take."""
        sns.publish(TopicArn=topic, Message="attribute", MessageAttributes=colour("red"))
        sns.publish(TopicArn=topic, Message='{"colour": "red"}', MessageAttributes=colour("blue"))
        sns.publish(TopicArn=topic, Message='{"colour":"red"}', MessageAttributes=colour("red"))
        return list(iter(lambda: queue.next()["Body"], '{"colour":"red"}'))

    policy = '{"colour": ["red"]}'
    name = subscribe(sns, topic, queue, FilterPolicy=policy, **RAW)
    assert policies(sns, name) == {"FilterPolicy": policy, "FilterPolicyScope": "MessageAttributes"}
    assert takes() == ["attribute"]
    change(sns, name, "FilterPolicyScope", "MessageBody")
    change(sns, name, "RawMessageDelivery", "true")
    assert takes() == ['{"colour": "red"}']
    [shown] = fields(server.call("TSTAT", "news"))["subscriptions"]
    assert fields(shown)["filter"].decode() == "body " + policy
    change(sns, name, "FilterPolicy", "{}")
    assert (policies(sns, name), len(takes())) == ({}, 2)
    change(sns, name, "FilterPolicy", policy)
    assert policies(sns, name)["FilterPolicyScope"] == "MessageBody"


def test_a_bad_policy_changes_nothing(sns, queue, topic):
    nested = {"FilterPolicy": '{"a": {"b": [1]}}', "FilterPolicyScope": "MessageBody"}
    name = subscribe(sns, topic, queue, **nested)
    for attribute, value, cause in (
        ("FilterPolicyScope", "MessageAttributes", "nested"), ("FilterPolicyScope", "All", "All"),
        ("FilterPolicy", "exists", "JSON object"), ("FilterPolicy", '{"a": 1}', "'a' must have"),
        ("RedrivePolicy", "{}", "deadLetterTargetArn"), ("Colour", "red", "Colour"),
        ("RedrivePolicy", json.dumps({"deadLetterTargetArn": arn("dead.fifo")}), "FIFO"),
    ):
        with refused("InvalidParameter", cause):
            change(sns, name, attribute, value)
    assert policies(sns, name) == nested
    assert subscribe(sns, topic, queue, FilterPolicy='{"a":{"b":[1]}}') == name
    with refused("InvalidParameter", "other attributes"):
        subscribe(sns, topic, queue, FilterPolicy='{"a":{"b":[2]}}')


def test_an_expression_outlasts_changes_of_other_attributes(server, sns, queue, topic):
    name = subscribe(sns, topic, queue)
    server.call("TSUBSCRIBE", "news", "mail", "FILTER", "attributes.colour != '{'")
    change(sns, name, "RawMessageDelivery", "true")
    assert policies(sns, name) == {}
    for value in "{x":
        sns.publish(TopicArn=topic, Message=value, MessageAttributes=colour(value))
    assert queue.next()["Body"] == "x"


def test_what_a_deleted_queue_misses_goes_to_the_dead_letter_queue(sqs, sns, queue, topic):
    dead = Queue(sqs, "dead")
    policy = json.dumps({"deadLetterTargetArn": dead.arn})
    name = subscribe(sns, topic, queue, RedrivePolicy=policy, **RAW)
    assert policies(sns, name) == {"RedrivePolicy": policy}
    sns.publish(TopicArn=topic, Message="delivered")
    assert queue.next()["Body"] == "delivered"
    queue.delete_queue()
    sns.publish(TopicArn=topic, Message="missed", MessageAttributes=colour("red"))
    message = dead.next()
    assert (message["Body"], message["MessageAttributes"]) == ("missed", colour("red"))
