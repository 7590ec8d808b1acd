// One job in the reply to GETJOB, as plain data that can cross between threads.

import type { Reply } from "./resp.js";

export interface Grant {
  queue: string;
  id: string;
  body: Uint8Array;
  token: string;
  attempt: number;
  /** Milliseconds. It is shorter than the worker has asked only if the attempt's max-run is. */
  lease: number;
  key?: string;
  tenant?: string;
  needs?: string;
  traceparent?: string;
  round?: number;
  steps?: number;
  atMostOnce?: boolean;
  /** The token that suspended the task, if its handler may go on from memory. */
  resumes?: string;
  /** The record's first page; or with `resumes`, the answer that woke the task. */
  record?: Reply[];
  recordNext?: number;
  /** Writes that follow an answer of a lower order than this are stored already. */
  written?: number;
  /** Only a message to an actor has it: that actor's state, or null. */
  state?: Uint8Array | null;
}

const text = (reply: Reply | undefined): string => (reply as Buffer).toString();

/** What is empty or 0 is left out, which most fields of most jobs are. */
export function toGrant(row: Reply[]): Grant {
  const grant: Grant = { queue: text(row[0]), id: text(row[1]), body: row[2] as Buffer, token: "", attempt: 0, lease: 0 };
  let state: Buffer | null | undefined;
  for (let at = 3; at < row.length; at += 2) {
    const value = row[at + 1];
    if (value === 0) continue;
    const name = text(row[at]);
    if (name === "lease") grant.token = text(value);
    else if (name === "attempt" || name === "round" || name === "steps" || name === "written") grant[name] = value as number;
    else if (name === "lease-ms") grant.lease = value as number;
    else if (name === "state") state = value as Buffer | null;
    else if (name === "record") grant.record = value as Reply[];
    else if (name === "record-next") grant.recordNext = value as number;
    else if (name === "at-most-once") grant.atMostOnce = true;
    else if (isText(name) && (value as Buffer).length > 0) grant[name] = text(value);
  }
  if (grant.key && state !== undefined) grant.state = state;
  return grant;
}

const texts = ["key", "tenant", "needs", "traceparent", "resumes"] as const;
const isText = (name: string): name is (typeof texts)[number] => (texts as readonly string[]).includes(name);

/** Buffers cross between threads as plain arrays of bytes. This makes them buffers again. */
export function rebuffer<T extends Reply>(reply: T): T {
  if (Array.isArray(reply)) return reply.map(rebuffer) as T;
  return ArrayBuffer.isView(reply) ? (Buffer.from(reply.buffer, reply.byteOffset, reply.length) as Reply as T) : reply;
}
