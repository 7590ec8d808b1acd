// Records, and a member of a consumer group.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Presence } from "./broker/presence.js";
import { assign } from "./broker/thread.js";
import { clearTimeout, performance, setTimeout } from "./clock.js";
import { isOutage, MusterError } from "./errors.js";
import { call, checkHandler } from "./handlers.js";
import type { Logger } from "./logger.js";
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
  /** How long the group waits for a member that has died: 30 s by default. */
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

/** Milliseconds after which the rest of a batch is dropped, so that other partitions get their turn. */
const longestBatch = 500;

export async function consume(
  nodes: Nodes,
  logger: Logger,
  [topic, group]: [string, string],
  handler: (record: TopicRecord) => unknown,
  { lease = "30s", stop, stopTimeout = "10s" }: ConsumeOptions,
): Promise<void> {
  checkHandler(handler);
  const member = [topic, group, `${hostname()}-${randomBytes(4).toString("hex")}`];
  const leaseWords = ["LEASE", `${millis(lease)}ms`];
  const patience = Math.min(millis(stopTimeout), 2 ** 31 - 1);
  /** By partition: when its latest record was handled, as a count. */
  const servedAt = new Map<number, number>();
  let served = 0;
  let abandon = (): void => {};
  let stopTimer: NodeJS.Timeout | undefined;
  const stopping = new AbortController();
  const onStop = (): void => stopping.abort();

  /** Null after a failure that the next poll gets over. */
  async function ask(command: string, ...words: Word[]): Promise<Reply> {
    try {
      return await nodes.call([command, ...member, ...words], { repeatable: true, blocks: 1000 });
    } catch (error) {
      const passing = error instanceof MusterError && ["STALE", "OUTOFRANGE"].includes(error.code);
      if (!passing && !isOutage(error)) throw error;
      logger.warn(`${command} of ${JSON.stringify(topic)}: ${String(error)}`);
      return null;
    }
  }

  /** False if the handler is abandoned. */
  const handleOne = (record: TopicRecord): Promise<boolean> =>
    new Promise((resolve, reject) => {
      abandon = () => resolve(false);
      call("the handler", handler, record).then(() => resolve(true), reject);
    });

  async function handle([generation, rows = []]: Reply[]): Promise<void> {
    const endAt = performance.now() + longestBatch;
    const reached = new Map<number, number>();
    try {
      for (const record of inTurn(records(rows), servedAt)) {
        if (stopping.signal.aborted) break;
        if (!(await handleOne(record))) {
          const which = `record ${record.offset} in partition ${record.partition} of ${JSON.stringify(topic)}`;
          return logger.error(`the handler of ${which} is abandoned, since for ${patience} ms it has ignored the stop`);
        }
        reached.set(record.partition, record.offset + 1);
        servedAt.set(record.partition, ++served);
        if (performance.now() > endAt) break;
      }
    } finally {
      for (const position of reached) await ask("TCOMMIT", Number(generation), ...position);
    }
  }

  const terms = { lease: millis(lease), renewal: ["TJOIN", ...member, ...leaseWords] };
  const renewals = assign(nodes, terms, (why) => logger.error(why));
  const presence = new Presence(nodes, logger, { topics: [topic] }, onStop);
  const setBusy = (busy: boolean): void => {
    renewals.port.postMessage(busy);
    presence.setRunning(Number(busy));
  };
  stopping.signal.addEventListener("abort", () => {
    stopTimer = setTimeout(() => abandon(), patience);
    presence.drain();
  });
  try {
    if (stop?.aborted) onStop();
    stop?.addEventListener("abort", onStop);
    while (!stopping.signal.aborted) {
      // REWIND reads from what is committed, so it is all one which connection a poll takes.
      const polled = (await ask("TPOLL", "REWIND", "TIMEOUT", 1000, ...leaseWords)) as [number, Reply[]] | null;
      if (!polled?.[1].length) continue;
      setBusy(true);
      await handle(polled).finally(() => setBusy(false));
    }
  } finally {
    renewals.close();
    stop?.removeEventListener("abort", onStop);
    clearTimeout(stopTimer);
    await Promise.allSettled([nodes.call(["TLEAVE", ...member], { repeatable: true, patience: 0 }), presence.leave()]);
  }
}

/** One record of each partition at a time, the partition that has waited longest first. */
function inTurn(batch: TopicRecord[], servedAt: Map<number, number>): TopicRecord[] {
  const counts = new Map<number, number>();
  const ranked = batch.map((record) => {
    const round = counts.get(record.partition) ?? 0;
    counts.set(record.partition, round + 1);
    return { record, round, since: servedAt.get(record.partition) ?? 0 };
  });
  return ranked.sort((a, b) => a.round - b.round || a.since - b.since).map(({ record }) => record);
}
