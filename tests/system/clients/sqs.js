// Usage: node sqs.js SCENARIO ENDPOINT. The SDK verifies the digests of bodies by itself.

import assert from "node:assert/strict";

import { QueueDoesNotExist, SQS, TooManyEntriesInBatchRequest } from "@aws-sdk/client-sqs";
import { Consumer } from "sqs-consumer";

const [scenario, endpoint] = process.argv.slice(2);
const sqs = new SQS({ endpoint });

async function attributes(QueueUrl) {
  return (await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["All"] })).Attributes;
}

async function next(QueueUrl, options) {
  for (;;) {
    const { Messages } = await sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20, ...options });
    if (Messages) return Messages[0];
  }
}

async function sdk() {
  const dead = (await sqs.createQueue({ QueueName: "dead" })).QueueUrl;
  const SourceArn = (await attributes(dead)).QueueArn;
  const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: SourceArn, maxReceiveCount: 1 });
  const { QueueUrl } = await sqs.createQueue({
    QueueName: "mail",
    Attributes: { RedrivePolicy, VisibilityTimeout: "3600" },
    tags: { team: "post" },
  });
  assert.deepEqual((await sqs.listQueues({})).QueueUrls, [dead, QueueUrl]);
  assert.deepEqual((await sqs.listQueueTags({ QueueUrl })).Tags, { team: "post" });
  assert.deepEqual((await sqs.listDeadLetterSourceQueues({ QueueUrl: dead })).queueUrls, [QueueUrl]);
  assert.equal((await sqs.receiveMessage({ QueueUrl })).Messages, undefined);

  const MessageBody = 'naïve "🎉"\r\n';
  const MessageAttributes = { raw: { DataType: "Binary", BinaryValue: new Uint8Array([0, 255]) } };
  const Entries = [{ Id: "a", MessageBody, MessageAttributes }, { Id: "b", MessageBody: "\0" }];
  const { Successful, Failed } = await sqs.sendMessageBatch({ QueueUrl, Entries });
  assert.deepEqual(Failed.map(({ Id, Code }) => [Id, Code]), [["b", "InvalidMessageContents"]]);
  const wishes = { MessageAttributeNames: ["All"], MessageSystemAttributeNames: ["All"] };
  const first = await next(QueueUrl, wishes);
  assert.equal(first.MessageId, Successful[0].MessageId);
  assert.equal(first.Attributes.SenderId, "dummy");

  await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle: first.ReceiptHandle, VisibilityTimeout: 0 });
  while ((await attributes(dead)).ApproximateNumberOfMessages !== "1");
  await sqs.startMessageMoveTask({ SourceArn });
  const again = await next(QueueUrl, wishes);
  assert.equal(again.Body, MessageBody);
  assert.deepEqual([...again.MessageAttributes.raw.BinaryValue], [0, 255]);
  let task;
  do [task] = (await sqs.listMessageMoveTasks({ SourceArn })).Results;
  while (task.Status === "RUNNING");
  assert.deepEqual([task.Status, task.ApproximateNumberOfMessagesMoved], ["COMPLETED", 1]);
  await sqs.deleteMessageBatch({ QueueUrl, Entries: [{ Id: "a", ReceiptHandle: again.ReceiptHandle }] });
  assert.equal((await attributes(QueueUrl)).ApproximateNumberOfMessagesNotVisible, "0");

  const eleven = [..."abcdefghijk"].map((Id) => ({ Id, MessageBody }));
  await assert.rejects(sqs.sendMessageBatch({ QueueUrl, Entries: eleven }), TooManyEntriesInBatchRequest);
  await sqs.deleteQueue({ QueueUrl });
  await assert.rejects(sqs.getQueueUrl({ QueueName: "mail" }), QueueDoesNotExist);
}

// The job lasts until a rival has polled in vain for longer than the visibility timeout.
async function consumer() {
  const visibilityTimeout = 8;
  const { QueueUrl } = await sqs.createQueue({ QueueName: "slow" });
  await sqs.sendMessage({ QueueUrl, MessageBody: "long job" });
  const seen = [];
  const app = Consumer.create({
    sqs,
    queueUrl: QueueUrl,
    visibilityTimeout,
    heartbeatInterval: 1,
    async handleMessage(message) {
      const rival = await sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: visibilityTimeout + 2 });
      seen.push(message.Body, rival.Messages);
      return message;
    },
  });
  // The last heartbeat may cross the deletion or the stop. The rival shows whether the others held.
  app.on("error", (error) => console.error(error.message));
  app.start();
  await new Promise((resolve) => app.once("message_processed", resolve));
  app.stop({ abort: true });
  assert.deepEqual(seen, ["long job", undefined]);
  const left = await attributes(QueueUrl);
  assert.deepEqual([left.ApproximateNumberOfMessages, left.ApproximateNumberOfMessagesNotVisible], ["0", "0"]);
}

await { sdk, consumer }[scenario]();
sqs.destroy();
console.log(`${scenario} passed`);
