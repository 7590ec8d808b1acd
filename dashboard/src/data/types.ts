// The replies of the HTTP API, as far as the dashboard reads them.

export const statuses = [
  "ready", "running", "scheduled", "waiting", "succeeded", "dead", "cancelled", "expired",
] as const;
export type Status = (typeof statuses)[number];

export const isFinished = (status: Status): boolean => statuses.indexOf(status) >= statuses.indexOf("succeeded");

/** Of a payload, which is a string here even if it is JSON. */
export type Encoding = "json" | "text" | "base64";

export interface Counts extends Record<Status, number> {
  "oldest-ready-ms": number;
}

export interface Queue extends Counts {
  name: string;
  blocked: number;
  pause: "in" | "out" | "all" | "none";
  /** How many have a state or a timer. Only an actors' queue has it. */
  actors?: number | null;
}

export const hasActors = (queue: Queue): boolean => typeof queue.actors === "number";

export interface Rates {
  "in-per-minute": number;
  "out-per-minute": number;
}

/** Of the last 5 to 10 minutes. */
export interface Performance extends Record<`${"wait" | "run"}-${"p50" | "p95"}-ms`, number | null> {
  successes: number;
  failures: number;
}

export interface RankedQueue extends Queue, Rates, Performance {
  workers: number;
  /** Its latest numbers of ready jobs. */
  trend: number[];
}

/** The figures are the totals of the queues that match. */
export interface Ranking extends Counts, Rates, Performance {
  matching: number;
  complete: number;
  queues: RankedQueue[];
}

export interface Sample extends Pick<Counts, "ready" | "running" | "oldest-ready-ms">, Rates {
  at: number;
}

export interface Job {
  id: string;
  queue: string;
  status: Status;
  ctime: number;
  body: string;
  encoding: Encoding;
  result: string;
  "result-encoding": Encoding;
  error: string;
  progress: string;
  "waiting-for": string;
  "next-requeue-within": number | null;
  "finished-at": number | null;
  attempt: number;
  attempts: number;
  priority: number;
  key: string;
  tenant: string;
  needs: string;
  unique: string;
  dedup: string;
  debounce: string;
  traceparent: string;
  worker: string;
  parent: string;
  steps: number;
  children: number;
  "children-finished": number;
  parked: number;
  name: string;
  streams: Stream[];
}

export interface Stream {
  name: string;
  /** The index of its next item. */
  next: number;
}

export interface StreamPage {
  next: number;
  items: { item: string; encoding: Encoding }[];
  ended: boolean;
}

export interface Step {
  value: string;
  encoding: Encoding;
}

export interface JobPage {
  cursor: string | null;
  jobs: Job[];
}

export interface JobEvent {
  at: number;
  event: string;
  attempt: number;
  name: string;
  worker: string;
  detail: string;
  /** Of a step that its worker has timed. The event is at the step's end. */
  "took-ms"?: number;
}

export interface Timer {
  name: string;
  "due-in-ms": number;
  body: string;
  encoding: Encoding;
  /** Its message is in the mailbox. */
  fired: boolean;
}

export interface DurableActor {
  queue: string;
  key: string;
  /** Only of a key that is not UTF-8, which `key` then has in part. */
  "key-base64"?: string;
  state?: string | null;
  "state-encoding": Encoding;
  "state-bytes": number;
  "timer-count": number;
  timers: Timer[];
  /** How many of its messages are unfinished. */
  mailbox: number;
  handled: number | null;
  worker: string;
  active: boolean;
}

export interface ActorListing {
  cursor: string | null;
  actors: DurableActor[];
}

export interface Cluster {
  nodes: { id: string; address: string; port: number; up: boolean; leaving: boolean; self: boolean }[];
  shards: { id: number; leader: string | null; voters: string[]; standbys: string[] }[];
}

export interface Actor {
  path: string;
  kind: string;
  state: string;
  restarts: number;
  last_exit: string;
  children: Actor[];
}

export interface Topic {
  name: string;
  partitions: number;
  records: number;
  bytes: number;
  subscriptions: { queue: string; lag: number; filter: string | null }[];
  groups: { name: string; lag: number; missed: number; members: string[] }[];
}

export interface Schedule {
  name: string;
  expr: string;
  queue: string;
  tz: string;
  next: string | null;
  last: string | null;
  fired: number;
  skipped: number;
  overlapped: number;
  error: string;
  body: string;
  encoding: Encoding;
  overlap: string;
  catchup: string;
  paused: boolean;
  options: { name: string; value: string }[];
}

export interface Tenant {
  tenant: string;
  /** Null where it follows the queue. */
  concurrency: number | null;
  rate: string | null;
  running: number;
  ready: number;
}

export interface Worker {
  name: string;
  kind: string;
  host: string;
  pid: number;
  queues: string[];
  /** Its queues are globs. */
  match: boolean;
  topics: string[];
  slots: number;
  running: number;
  draining: boolean;
  since: number;
  "silent-ms": number;
}
