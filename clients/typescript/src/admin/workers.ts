// A worker, as WORKERS lists it.

import type { Reply } from "../resp.js";
import { fields } from "../values.js";

export interface WorkerInfo {
  name: string;
  kind: string;
  host: string;
  pid: number;
  queues: string[];
  /** The queues are globs. */
  match: boolean;
  topics: string[];
  slots: number;
  running: number;
  draining: boolean;
  since: Date;
  /** The milliseconds since it checked in with these figures. */
  silentMs: number;
}

export function toWorkerInfo(row: Reply[]): WorkerInfo {
  const worker = fields(row);
  return {
    name: String(worker.name),
    kind: String(worker.kind),
    host: String(worker.host),
    pid: Number(worker.pid),
    queues: (worker.queues as Reply[]).map(String),
    match: Boolean(worker.match),
    topics: (worker.topics as Reply[]).map(String),
    slots: Number(worker.slots),
    running: Number(worker.running),
    draining: Boolean(worker.draining),
    since: new Date(Number(worker.since)),
    silentMs: Number(worker["silent-ms"]),
  };
}
