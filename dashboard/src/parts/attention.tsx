// What is wrong, worst first, each with its reason and the way to it.

import type { ComponentChildren } from "preact";
import { isUnattended } from "../data/census";
import type { Reason } from "../data/search";
import type { Cluster, Queue } from "../data/types";
import { counted, duration, gist, number } from "../format";
import { link } from "../route";
import { Badge, JobBadge, Text } from "./basics";
import { Icon } from "./icon";

const Row = (props: { href: string; badge: ComponentChildren; subject: string; aside?: string; children: ComponentChildren }) => (
  <a class="finding" href={props.href}>
    <span>{props.badge}</span>
    <b><Text>{props.subject}</Text></b>
    <span>{props.children}</span>
    <small>{props.aside}</small>
    <Icon name="next" />
  </a>
);

export const reasonRow = ({ example: job, count, atLeast }: Reason) => (
  <Row key={job.id} href={link("job", { id: job.id })} badge={<JobBadge job={job} />} subject={job.queue}
    aside={atLeast ? `${number(count)}+ jobs` : counted(count, "job")}>
    <code><Text>{gist(job.error) || "No error was given"}</Text></code>
  </Row>
);

export const isHeldUp = (queue: Queue): boolean => isUnattended(queue) || queue.pause !== "none";

export const QueueBadge = ({ queue }: { queue: Queue }) =>
  queue.pause !== "none" ? <Badge tone="warning">paused</Badge>
  : isUnattended(queue) ? <Badge tone="warning">no worker</Badge>
  : null;

const pauses = { in: "New jobs are refused", out: "Workers are given no jobs", all: "No job comes in or goes out" };

export const heldUpRow = (queue: Queue) => (
  <Row key={queue.name} href={link("queue", { name: queue.name })} badge={<QueueBadge queue={queue} />} subject={queue.name}
    aside={counted(queue.ready, "job")}>
    {queue.pause === "none"
      ? `Nothing asks for its jobs, and the oldest has been ready for ${duration(queue["oldest-ready-ms"])}`
      : `${pauses[queue.pause]} until it is resumed`}
  </Row>
);

export const clusterRows = ({ nodes, shards }: Cluster) => [
  ...shards.filter((shard) => !shard.leader).map((shard) => (
    <Row href={link("cluster")} badge={<Badge tone="dead">no leader</Badge>} subject={`shard ${shard.id}`}>
      Its queues are unavailable until most of its voters are up
    </Row>
  )),
  ...nodes.filter((node) => !node.up).map((node) => (
    <Row href={link("cluster")} badge={<Badge tone="dead">down</Badge>} subject={`node ${node.id.slice(0, 8)}`}>
      <Text>{`${node.address} does not answer`}</Text>
    </Row>
  )),
];
