// Records, and a member of a consumer group.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { isOutage, MusterError } from "./errors.js";
import { call, checkHandler } from "./handlers.js";
import type { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { millis, Payload, type Duration } from "./values.js";

export interface TopicRecord {
  partition: number;
  offset: number;
  key: string | null;
  body: Payload;
  time: Date;
}

export interface ConsumeOptions {
  /** 30 s by default. The handler should take less than half of it over one record. */
  lease?: Duration;
  stop?: AbortSignal;
  /** How long a handler may run on after `stop` before it is abandoned: 10 s by default. */
  stopTimeout?: Duration;
}

export const records = (rows: Reply): TopicRecord[] =>
  (rows as Reply[][]).map(([partition, offset, key, body, time]) => ({
    partition: Number(partition),
    offset: Number(offset),
    key: key ? String(key) : null,
    body: new Payload(body as Uint8Array),
    time: new Date(Number(time)),
  }));

export async function consume(
  nodes: Nodes,
  [topic, group]: [string, string],
  handler: (record: TopicRecord) => unknown,
  { lease = "30s", stop }: ConsumeOptions,
): Promise<void> {
  checkHandler(handler);
  const member = [topic, group, `${hostname()}-${randomBytes(4).toString("hex")}`];

  /** Null after a failure that the next poll gets over. */
  async function ask(command: string, ...words: Word[]): Promise<Reply> {
    try {
      return await nodes.call([command, ...member, ...words], { repeatable: true, blocks: 1000 });
    } catch (error) {
      const passing = error instanceof MusterError && ["STALE", "OUTOFRANGE"].includes(error.code);
      if (!passing && !isOutage(error)) throw error;
      nodes.settings.logger.warn(`${command} of ${JSON.stringify(topic)}: ${String(error)}`);
      return null;
    }
  }

  async function handle([generation, rows = []]: Reply[]): Promise<void> {
    const renewAt = performance.now() + millis(lease) / 3;
    const reached = new Map<number, number>();
    try {
      for (const record of records(rows)) {
        await call("the handler", handler, record);
        reached.set(record.partition, record.offset + 1);
        if (stop?.aborted || performance.now() > renewAt) break;
      }
    } finally {
      for (const position of reached) await ask("TCOMMIT", Number(generation), ...position);
    }
  }

  try {
    while (!stop?.aborted) {
      // REWIND reads from what is committed, so it is all one which connection a poll takes.
      const polled = await ask("TPOLL", "REWIND", "TIMEOUT", 1000, "LEASE", `${millis(lease)}ms`);
      if (polled) await handle(polled as Reply[]);
    }
  } finally {
    await nodes.call(["TLEAVE", ...member], { repeatable: true, patience: 0 }).catch(() => {});
  }
}
