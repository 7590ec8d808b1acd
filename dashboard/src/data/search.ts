// Finding jobs, and the reasons why they fail.

import { gist } from "../format";
import { get } from "./api";
import { rank } from "./census";
import type { DurableActor, Job, JobPage, Status } from "./types";

export type Filter = Partial<Record<"queue" | "status" | "error" | "tenant" | "key", string>>;

/**
 * A queue has an index by status, and a whole shard has none. So while few queues have jobs of a
 * status, asking each is far quicker than reading through a million others. The ranking cannot
 * tell where finished jobs are, since it leaves out the queues that have nothing else.
 */
async function places({ queue, status }: Filter): Promise<(string | undefined)[]> {
  const ranked: Status[] = ["scheduled", "ready", "running", "waiting", "dead"];
  if (queue !== undefined || !ranked.includes(status as Status)) return [queue];
  const { queues, complete } = await rank({ sort: status, count: 101 });
  const having = queues.filter((each) => each[status as Status] > 0);
  return complete && having.length > 0 && having.length <= 100 ? having.map((each) => each.name) : [undefined];
}

/** Pages of the jobs that pass, some of them empty. */
export async function* search(filter: Filter, count: number): AsyncGenerator<{ jobs: Job[]; last: boolean }> {
  const queues = await places(filter);
  for (const queue of queues) {
    let cursor: string | null = null;
    do {
      const page: JobPage = await get("/jobs", { ...filter, status: filter.status ?? "any", queue, cursor, count });
      cursor = page.cursor;
      yield { jobs: page.jobs, last: cursor === null && queue === queues.at(-1) };
    } while (cursor !== null);
  }
}

/** The first of an actor's unfinished messages. The pages of other shards than its own are empty. */
export async function firstMessages({ queue, key, mailbox }: DurableActor, most: number): Promise<Job[]> {
  const found: Job[] = [];
  let cursor: string | null = null;
  while (found.length < Math.min(mailbox, most)) {
    const page: JobPage = await get("/jobs", { queue, key, cursor, count: most });
    found.push(...page.jobs);
    cursor = page.cursor;
    if (cursor === null) break;
  }
  return found.slice(0, most);
}

export interface Reason {
  /** The latest of those that were read. */
  example: Job;
  count: number;
  /** There were more jobs than were read. */
  atLeast: boolean;
}

const sampleSize = 200;

/** The commonest errors in a sample of a queue's jobs. Errors that differ only in numbers are one. */
export async function reasons(queue: string, status: Status, most: number): Promise<Reason[]> {
  // A wide queue has at least a page for each of its shards.
  const sample: Job[] = [];
  let atLeast = false;
  for await (const { jobs, last } of search({ queue, status }, sampleSize)) {
    sample.push(...jobs);
    atLeast = !last;
    if (sample.length >= sampleSize) break;
  }
  const found = new Map<string, Reason>();
  for (const job of sample) {
    if (status === "waiting" ? !job.parked : status !== "dead" && !job.error) continue;
    const kind = gist(job.error).replace(/\d+/g, "0");
    found.set(kind, { example: job, count: (found.get(kind)?.count ?? 0) + 1, atLeast });
  }
  return [...found.values()].sort((a, b) => b.count - a.count).slice(0, most);
}
