// Why a queue's jobs fail: its latest errors, sorted into kinds.

import { gist } from "../format";
import { changes } from "./poll";
import { firstJobs } from "./search";
import type { Job, Queue } from "./types";

export const failingStatuses = ["dead", "waiting", "scheduled"] as const;
export type Failing = (typeof failingStatuses)[number];

export interface Reason {
  /** The latest job that has it. */
  example: Job;
  /** With … for the ids in which its jobs differ. */
  text: string;
  count: number;
}

export interface Failures {
  queue: string;
  status: Failing;
  reasons: Reason[];
  /** Jobs that were read, and have none of those reasons but another. */
  others: number;
  unread: number;
}

// Most waiting and scheduled jobs have not failed, so fewer of them are worth reading.
const mostRead = { dead: 1000, waiting: 200, scheduled: 200 };

// A short number, such as a status code, tells errors apart. A long one names an order or a user.
const ids = /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]*\d)[0-9a-f]{8,}\b|\d{5,}/gi;

/** In the order of their latest jobs. */
function reasonsOf(jobs: Job[]): Reason[] {
  const found = new Map<string, Reason>();
  for (const job of jobs) {
    if (job.status === "waiting" ? !job.parked : job.status !== "dead" && !job.error) continue;
    const text = gist(job.error);
    const kind = text.replace(ids, "…");
    const reason = found.get(kind) ?? { example: job, text, count: 0 };
    found.set(kind, { ...reason, text: reason.text === text ? text : kind, count: reason.count + 1 });
  }
  return [...found.values()];
}

interface Reading {
  total: number;
  read: number;
  reasons: Reason[];
}

// Many jobs take a while to read, so that is done again only once the count has changed, or after a minute.
const fewestKept = 200;
const readings = new Map<string, Reading>();
changes.subscribe(() => readings.clear());
setInterval(() => readings.clear(), 60_000);

async function read(queue: Queue, status: Failing): Promise<Reading> {
  const [key, total] = [`${status} ${queue.name}`, queue[status]];
  const known = readings.get(key);
  if (known?.total === total) return known;
  const jobs = total > 0 ? await firstJobs({ queue: queue.name, status, latest: "true" }, mostRead[status]) : [];
  const reading = { total, read: jobs.length, reasons: reasonsOf(jobs) };
  if (jobs.length >= fewestKept) readings.set(key, reading);
  return reading;
}

/** The `most` commonest reasons, and the latest in any case. */
export async function failuresOf(queue: Queue, status: Failing, most: number): Promise<Failures> {
  const reading = await read(queue, status);
  const ranked = reading.reasons.toSorted((a, b) => b.count - a.count);
  const reasons = ranked.filter((reason, index) => index < most || reason === reading.reasons[0]);
  const jobsOf = (some: Reason[]) => some.reduce((sum, { count }) => sum + count, 0);
  return { queue: queue.name, status, reasons, others: jobsOf(ranked) - jobsOf(reasons), unread: Math.max(0, reading.total - reading.read) };
}
