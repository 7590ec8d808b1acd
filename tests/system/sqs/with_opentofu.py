"""OpenTofu and the AWS provider manage a stack. scripts/try-opentofu runs this."""

import json
import os
import shutil
from pathlib import Path

from .aws import ACCOUNT, endpoint

PREFIX = Path(os.environ["MUSTER_OPENTOFU"])


def test_a_stack_is_applied_changed_and_destroyed_without_drift(server, sqs, sns, processes,
                                                                tmp_path):
    shutil.copy(Path(__file__).with_name("stack.tf"), tmp_path)

    def tofu(command, *flags):
        # The one endpoint holds for every service, so nothing is asked of any other host.
        processes.run(PREFIX / "bin/tofu", command, "-input=false", "-no-color", *flags,
                      cwd=tmp_path, timeout=900,
                      env={"AWS_ENDPOINT_URL": endpoint(server), "CHECKPOINT_DISABLE": 1})

    tofu("init", f"-plugin-dir={PREFIX / 'plugins'}")
    tofu("apply", "-auto-approve")
    tofu("plan", "-detailed-exitcode")

    for total in (99, 100):
        sns.publish(TopicArn=f"arn:aws:sns:us-east-1:{ACCOUNT}:orders",
                    Message=json.dumps({"order": {"total": total}}))
    [message] = sqs.receive_message(QueueUrl=sqs.get_queue_url(QueueName="large")["QueueUrl"],
                                    WaitTimeSeconds=20, MaxNumberOfMessages=10)["Messages"]
    assert json.loads(message["Body"]) == {"order": {"total": 100}}

    tofu("apply", "-auto-approve", "-var=changed=true")
    tofu("plan", "-detailed-exitcode", "-var=changed=true")
    tofu("destroy", "-auto-approve", "-var=changed=true")
    assert "QueueUrls" not in sqs.list_queues() and sns.list_topics()["Topics"] == []
