import { path, send } from "../data/api";
import type { Topic } from "../data/types";
import { bytes, number } from "../format";
import { ActionButton, found, onceNamed } from "./dialog";

export const DeleteTopic = ({ topic: { name, ...topic } }: { topic: Topic }) => (
  <ActionButton label="Delete" operation="deleteTopic" danger ask={() => ({
    question: `Delete the topic “${name}”?`,
    consequence: "Its records, groups, subscriptions and settings are gone for good. The jobs that it has made stay.",
    facts: {
      records: `${number(topic.records)}, of ${bytes(topic.bytes)}`,
      groups: number(topic.groups.length),
      subscriptions: number(topic.subscriptions.length),
    },
    ...onceNamed(name, () => found(send("DELETE", path`/topics/${name}`)).then(() => `Deleted the topic “${name}”.`)),
  })} />
);
