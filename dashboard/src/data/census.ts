// One running scan of all queues, which every page shares. Nodes keep no history, so rates and
// charts come from the differences between scans.

import { get } from "./api";
import { poll, type Polled } from "./poll";
import { Store } from "./store";
import { statuses, type Counts, type Queue } from "./types";

export interface Sample extends Counts {
  /** Unix seconds. */
  at: number;
  /** Jobs a second. */
  added: number | null;
  started: number | null;
}

export interface TrackedQueue extends Queue, Sample {
  /** Its latest numbers of ready jobs. */
  trend: number[];
}

export interface Census {
  queues: Map<string, TrackedQueue>;
  total: Sample;
  history: Sample[];
}

export const census = new Store<Polled<Census>>({});

const longestHistory = 900;
const longestTrend = 30;

export function sample(now: Counts, before?: Sample): Sample {
  const at = Date.now() / 1000;
  const rate = (counter: "jobs-in" | "jobs-out") =>
    before && at > before.at ? Math.max(0, now[counter] - before[counter]) / (at - before.at) : null;
  return { ...now, at, added: rate("jobs-in"), started: rate("jobs-out") };
}

export const extended = (history: Sample[], counts: Counts): Sample[] =>
  [...history.slice(1 - longestHistory), sample(counts, history.at(-1))];

function sum(queues: Iterable<Queue>): Counts {
  const summed = [...statuses, "jobs-in", "jobs-out"] as const;
  const total = Object.fromEntries([...summed, "oldest-ready-ms"].map((name) => [name, 0])) as unknown as Counts;
  for (const queue of queues) {
    for (const name of summed) total[name] += queue[name];
    total["oldest-ready-ms"] = Math.max(total["oldest-ready-ms"], queue["oldest-ready-ms"]);
  }
  return total;
}

async function scan(): Promise<Census> {
  const last = census.value.data;
  const queues = new Map<string, TrackedQueue>();
  let cursor: string | null = null;
  do {
    const page: { cursor: string | null; queues: Queue[] } = await get("/queues", { cursor, count: 1000 });
    for (const queue of page.queues) {
      const before = last?.queues.get(queue.name);
      const trend = [...(before?.trend.slice(1 - longestTrend) ?? []), queue.ready];
      queues.set(queue.name, Object.assign(queue, sample(queue, before), { trend }));
    }
    cursor = page.cursor;
  } while (cursor !== null);
  const history = extended(last?.history ?? [], sum(queues.values()));
  return { queues, history, total: history.at(-1) as Sample };
}

export const startCensus = (): (() => void) => poll(scan, (state) => census.set(state));

/** Jobs have been ready for a while, and no worker runs one or asks for one. */
export const isUnattended = (queue: Queue): boolean =>
  queue["oldest-ready-ms"] > 30_000 && queue.running + queue.blocked === 0 && queue.pause === "none";

/** The queues with the most of something, if they have any. */
export const top = (all: Census, measure: (queue: TrackedQueue) => number, count: number): TrackedQueue[] =>
  [...all.queues.values()].filter((queue) => measure(queue) > 0).sort((a, b) => measure(b) - measure(a)).slice(0, count);
