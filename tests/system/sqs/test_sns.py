"""Topics that fan out to queues."""

import json
import re
import uuid

from harness import eventually

from .aws import ACCOUNT, RAW, Queue, arn, bodies, refused, subscribe
from .test_messages import ATTRIBUTES, AWKWARD


def test_a_publication_reaches_each_queue_raw_or_enveloped(server, sqs, sns):
    topic = sns.create_topic(Name="news")["TopicArn"]
    assert topic == f"arn:aws:sns:us-east-1:{ACCOUNT}:news"
    raw, wrapped = Queue(sqs, "raw"), Queue(sqs, "wrapped")
    sns.publish(TopicArn=topic, Message="before")
    subscribe(sns, topic, raw, **RAW)
    subscribe(sns, topic, wrapped)
    server.kill()
    server.start()
    sent = sns.publish(TopicArn=topic, Message=AWKWARD + "\\", Subject="Hi",
                       MessageAttributes=ATTRIBUTES)
    assert uuid.UUID(sent["MessageId"]).version == 5
    message = raw.next()
    assert (message["Body"], message["MessageAttributes"]) == (AWKWARD + "\\", ATTRIBUTES)
    message = wrapped.next()
    assert "MessageAttributes" not in message
    envelope = json.loads(message["Body"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", envelope.pop("Timestamp"))
    assert envelope == {
        "SignatureVersion": "1", "Signature": "dW5zaWduZWQ=",
        "SigningCertURL": "https://muster.invalid/unsigned.pem", "UnsubscribeURL":
        f"https://muster.invalid/?Action=Unsubscribe&SubscriptionArn={topic}:wrapped",
        "Type": "Notification", "MessageId": str(uuid.UUID(sent["MessageId"])), "TopicArn": topic,
        "Subject": "Hi", "Message": AWKWARD + "\\", "MessageAttributes": {
            "a.text": {"Type": "String.json", "Value": AWKWARD},
            "a.bytes": {"Type": "Binary.png", "Value": "AP8Q"},
            "Z": {"Type": "Number", "Value": "-1.5e3"}}}

    server.call("TADD", "news", "a record")
    assert raw.next()["Body"] == json.loads(wrapped.next()["Body"])["Message"] == "a record"
    assert "before" in repr(server.call("TREAD", "news", 0, 0))


def test_a_fifo_topic_keeps_order_and_drops_repeats(sqs, sns):
    topic = sns.create_topic(Name="news.fifo", Attributes={
        "FifoTopic": "true", "ContentBasedDeduplication": "true"})["TopicArn"]
    queue = Queue(sqs, "mail.fifo", FifoQueue="true")
    subscribe(sns, topic, queue, **RAW)
    entries = [{"Id": f"e{number}", "Message": body, "MessageGroupId": "g"}
               for number, body in enumerate("abac")]
    with refused("InvalidParameter", "MessageGroupId"):
        sns.publish_batch(TopicArn=topic, PublishBatchRequestEntries=[
            entries[0] | {"Message": "unsent"}, {"Id": "x", "Message": "no group"}])
    outcome = sns.publish_batch(TopicArn=topic, PublishBatchRequestEntries=entries)
    ids = [each["MessageId"] for each in outcome["Successful"]]
    assert ids[0] == ids[2] and len(set(ids)) == 3
    for body in "abc":
        message = queue.next()
        assert (message["Body"], queue.receive()) == (body, [])
        queue.delete(message)


def test_a_name_that_is_used_again_remembers_no_repeats(sqs, sns):
    for _ in range(2):
        topic = sns.create_topic(Name="news.fifo", Attributes={"FifoTopic": "true"})["TopicArn"]
        queue = Queue(sqs, "mail.fifo", FifoQueue="true")
        subscribe(sns, topic, queue, **RAW)
        sns.publish(TopicArn=topic, Message="x", MessageGroupId="g", MessageDeduplicationId="1")
        assert queue.next()["Body"] == "x"
        sns.delete_topic(TopicArn=topic)
        queue.delete_queue()


def test_topics_and_subscriptions_are_listed_changed_and_removed(sns, queue):
    topic = sns.create_topic(Name="news", Tags=[{"Key": "a", "Value": "1"}])["TopicArn"]
    sns.tag_resource(ResourceArn=topic, Tags=[{"Key": "b", "Value": "2"}])
    sns.untag_resource(ResourceArn=topic, TagKeys=["a"])
    assert sns.list_tags_for_resource(ResourceArn=topic)["Tags"] == [{"Key": "b", "Value": "2"}]
    sns.set_topic_attributes(TopicArn=topic, AttributeName="DisplayName", AttributeValue="News")
    name = subscribe(sns, topic, queue)
    assert subscribe(sns, topic, queue) == name
    assert sns.get_topic_attributes(TopicArn=topic)["Attributes"].items() >= {
        "DisplayName": "News", "SubscriptionsConfirmed": "1"}.items()
    assert sns.list_topics()["Topics"] == [{"TopicArn": topic}]
    assert sns.list_subscriptions()["Subscriptions"] == sns.list_subscriptions_by_topic(
        TopicArn=topic)["Subscriptions"] == [{
            "SubscriptionArn": name, "TopicArn": topic, "Protocol": "sqs", "Endpoint": queue.arn,
            "Owner": ACCOUNT}]

    sns.set_subscription_attributes(
        SubscriptionArn=name, AttributeName="RawMessageDelivery", AttributeValue="true")
    assert sns.get_subscription_attributes(
        SubscriptionArn=name)["Attributes"].items() >= RAW.items()
    sns.publish(TopicArn=topic, MessageStructure="json",
                Message=json.dumps({"default": "plain", "sqs": "for queues"}))
    assert queue.next()["Body"] == "for queues"
    sns.unsubscribe(SubscriptionArn=name)
    sns.publish(TopicArn=topic, Message="unheard")
    subscribe(sns, topic, queue, **RAW)
    sns.publish(TopicArn=topic, Message="heard")
    assert bodies([queue.next()]) == ["heard"]

    sns.delete_topic(TopicArn=topic)
    sns.delete_topic(TopicArn=topic)
    assert sns.list_topics()["Topics"] == []
    with refused("NotFound"):
        sns.publish(TopicArn=topic, Message="x")
    sns.create_topic(Name="news")
    assert sns.list_subscriptions()["Subscriptions"] == []


def test_what_muster_does_not_do_is_refused_and_not_ignored(sns, queue):
    topic = sns.create_topic(Name="news")["TopicArn"]
    with refused("InvalidParameter", "FROM EARLIEST"):
        subscribe(sns, topic, queue, ReplayPolicy="{}")
    with refused("InvalidParameter", "no confirmation"):
        sns.confirm_subscription(TopicArn=topic, Token="t")
    with refused("InvalidParameter", "Protocol"):
        sns.subscribe(TopicArn=topic, Protocol="email", Endpoint="x")
    with refused("InvalidParameter", "FIFO"):
        sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn("mail.fifo"))
    with refused("NotFound"):
        sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn("missing"))
    with refused("InvalidParameter", "262144"):
        sns.publish(TopicArn=topic, Message="x" * (2**18 + 1))
    with refused("InvalidAction", "ListPlatformApplications"):
        sns.list_platform_applications()


def test_a_topic_keeps_what_cannot_apply_and_checks_it(sns):
    kept = {"SQSSuccessFeedbackSampleRate": "0", "HTTPFailureFeedbackRoleArn": "role",
            "DeliveryPolicy": '{"http": {"disableSubscriptionOverrides": true}}'}
    topic = sns.create_topic(Name="news", Attributes=kept, DataProtectionPolicy="{}")["TopicArn"]
    found = sns.get_topic_attributes(TopicArn=topic)["Attributes"]
    assert found.items() >= kept.items() and "DataProtectionPolicy" not in found
    assert json.loads(found["EffectiveDeliveryPolicy"])["http"]["disableSubscriptionOverrides"]
    sns.put_data_protection_policy(ResourceArn=topic, DataProtectionPolicy='{"Name": "n"}')
    assert sns.get_data_protection_policy(ResourceArn=topic)["DataProtectionPolicy"] == (
        '{"Name": "n"}')
    for name, value in (("LambdaSuccessFeedbackSampleRate", "101"), ("Policy", "["),
                        ("SignatureVersion", "3"), ("FifoThroughputScope", "Topic"), ("SQS", "")):
        with refused("InvalidParameter", name):
            sns.set_topic_attributes(TopicArn=topic, AttributeName=name, AttributeValue=value)


def test_a_topic_has_a_policy_that_permissions_extend(sns):
    topic = sns.create_topic(Name="news")["TopicArn"]

    def statements():
        policy = sns.get_topic_attributes(TopicArn=topic)["Attributes"]["Policy"]
        return json.loads(policy)["Statement"]

    [default] = statements()
    assert (default["Resource"], default["Effect"]) == (topic, "Allow")
    sns.add_permission(TopicArn=topic, Label="l", AWSAccountId=["1"], ActionName=["Publish"])
    assert [each["Action"] for each in statements()] == [default["Action"], "SNS:Publish"]
    sns.remove_permission(TopicArn=topic, Label="l")
    assert statements() == [default]


def test_mistakes_have_the_codes_of_sns(sns):
    tags = [{"Key": f"k{number}", "Value": "v"} for number in range(51)]
    topic = sns.create_topic(Name="news", Tags=tags[:2])["TopicArn"]
    sns.create_topic(Name="news", Tags=tags[:1])
    with refused("InvalidParameter", "other tags"):
        sns.create_topic(Name="news", Tags=tags[:3])
    with refused("TagLimitExceeded"):
        sns.tag_resource(ResourceArn=topic, Tags=tags)
    with refused("ResourceNotFound"):
        sns.list_tags_for_resource(ResourceArn=topic + "x")
    with refused("InvalidParameter", "Subject"):
        sns.publish(TopicArn=topic, Message="x", Subject="")
    with refused("ParameterValueInvalid"):
        sns.publish(TopicArn=topic, Message="x", MessageAttributes={"a": {"DataType": "String"}})


def test_a_fifo_topic_can_drop_repeats_within_each_group(sqs, sns):
    topic = sns.create_topic(Name="news.fifo", Attributes={
        "FifoTopic": "true", "FifoThroughputScope": "MessageGroup"})["TopicArn"]
    queue = Queue(sqs, "mail.fifo", FifoQueue="true", DeduplicationScope="messageGroup")
    subscribe(sns, topic, queue, **RAW)
    for body, group in zip("abc", "ggh"):
        sns.publish(TopicArn=topic, Message=body, MessageGroupId=group, MessageDeduplicationId="1")
    eventually(lambda: queue.counts() == [2, 0, 0])
    assert bodies(queue.receive()) == ["a", "c"]
