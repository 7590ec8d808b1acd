// What is wrong, worst first, each with its reason and the way to it.

import type { ComponentChildren } from "preact";
import { isUnattended } from "../data/census";
import type { Failures } from "../data/failures";
import type { Cluster, RankedQueue } from "../data/types";
import { counted, duration, number, searchable } from "../format";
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

/** Each reason leads to all of its jobs, and a last row counts those that have no row. */
export function failureRows({ queue, status, reasons, others, unread }: Failures) {
  const rows = reasons.map(({ example: job, text, count }) => (
    <Row key={job.id} badge={<JobBadge job={job} />} subject={queue} aside={unread ? `${number(count)}+ jobs` : counted(count, "job")}
      href={count === 1 && !unread ? link("job", { id: job.id }) : link("jobs", { queue, status, error: searchable(text) || undefined })}>
      <code><Text>{text || "No error was given"}</Text></code>
    </Row>
  ));
  const rest = [others > 0 && `${number(others)} with other errors`, unread > 0 && `${number(unread)} more that were not read`];
  if (reasons.length === 0 || others + unread === 0) return rows;
  return [...rows, restRow(queue, link("jobs", { queue, status }), status, rest.filter(Boolean).join(", and "), others + unread)];
}

export const restRow = (subject: string, href: string, status: string, text: string, count: number) => (
  <Row key={href} href={href} badge={<Badge tone={status} />} subject={subject} aside={counted(count, "job")}>
    <span class="muted">{text}</span>
  </Row>
);

export const isHeldUp = (queue: RankedQueue): boolean => isUnattended(queue) || queue.pause !== "none";

export const QueueBadge = ({ queue }: { queue: RankedQueue }) =>
  queue.pause !== "none" ? <Badge tone="warning">paused</Badge>
  : isUnattended(queue) ? <Badge tone="warning">no worker</Badge>
  : null;

const pauses = { in: "New jobs are refused", out: "Workers are given no jobs", all: "No job comes in or goes out" };

export const heldUpRow = (queue: RankedQueue) => (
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
