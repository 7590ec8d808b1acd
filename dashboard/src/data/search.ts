// Finding jobs.

import { get, path } from "./api";
import { rank } from "./census";
import type { DurableActor, Job, JobPage, Queue, Status } from "./types";

/** The node applies all but `id`, which is a part of one. */
export type Filter = Partial<Record<"queue" | "error" | "tenant" | "key" | "name" | "worker" | "id", string>> & { status?: Status };

/** A search that finds little gives up after so many requests. */
export const mostRequests = 200;
const largePage = 1000;
const mostCounted = 10_000;

/**
 * A queue has an index by status, and a whole shard has one only of its running jobs, tenants, keys
 * and names. So while few queues have jobs of a status, asking each is far quicker than reading
 * through a million others. The ranking cannot tell where finished jobs are, since it leaves out
 * the queues that have nothing else.
 */
async function* places({ queue, status, tenant, key, name }: Filter): AsyncGenerator<{ queue?: string; only: boolean }> {
  const ranked: Status[] = ["scheduled", "ready", "waiting", "dead"];
  if ((queue ?? tenant ?? key ?? name) !== undefined || !status || !ranked.includes(status)) return yield { queue, only: true };
  const asked = new Set<string>();
  // The last reading is there at once. Only a new one knows of a job that has just died.
  for (const age of [{}, { maxage: "0s" }]) {
    const { queues, complete } = await rank({ sort: status, count: 101, ...age });
    const having = queues.filter((each) => each[status] > 0);
    if (!complete || having.length > 100) return yield { only: true };
    for (const { name } of having.filter((each) => !asked.has(each.name))) {
      asked.add(name);
      yield { queue: name, only: false };
    }
  }
}

/** Pages of the jobs that pass, some of them empty. It may end without one that is marked as the last. */
export async function* search(
  { id, ...filter }: Filter & { latest?: "true" }, count: number, stop?: AbortSignal,
): AsyncGenerator<{ jobs: Job[]; last: boolean }> {
  for await (const { queue, only } of places(filter)) {
    let cursor: string | null = null;
    do {
      const page: JobPage = await get("/jobs", { ...filter, status: filter.status ?? "any", queue, cursor, count: id ? largePage : count }, stop);
      cursor = page.cursor;
      yield { jobs: page.jobs.filter((job) => job.id.includes(id ?? "")), last: cursor === null && only };
    } while (cursor !== null);
  }
}

export async function firstJobs(filter: Filter & { latest?: "true" }, most: number): Promise<Job[]> {
  const found: Job[] = [];
  let requests = 0;
  for await (const { jobs } of search(filter, most)) {
    if (found.push(...jobs) >= most || ++requests === mostRequests) break;
  }
  return found.slice(0, most);
}

export async function countJobs(
  filter: Filter & { queue: string; status: Status }, stop: AbortSignal,
): Promise<{ count: number; complete: boolean }> {
  const { queue, status, ...rest } = filter;
  if (Object.values(rest).every((value) => value === undefined))
    return { count: (await get<Queue>(path`/queues/${queue}`))[status], complete: true };
  let [count, requests] = [0, 0];
  for await (const { jobs, last } of search(filter, largePage, stop)) {
    count += jobs.length;
    if (!last && (count >= mostCounted || ++requests === mostRequests)) return { count, complete: false };
  }
  return { count, complete: true };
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
