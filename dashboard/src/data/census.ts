// The node's census: it ranks, filters and pages the queues, and keeps their history. So no reply
// grows with the number of queues.

import { get } from "./api";
import { changes, poll, type Polled } from "./poll";
import { Store } from "./store";
import type { RankedQueue, Ranking, Sample } from "./types";

let changedAt = -Infinity;
changes.subscribe(() => (changedAt = performance.now()));

export type Rank = { name?: string; sort?: string; reverse?: "true"; skip?: number; count: number; maxage?: string };

/** A reading of many queues takes a while, so a view waits for one only to show what was changed from here. */
export const rank = (query: Rank): Promise<Ranking> =>
  get("/queue-ranking", { maxage: `${Math.floor(Math.min(864e5, performance.now() - changedAt))}ms`, ...query });

/** The census filters by a part of a name, which thousands may share. So this halves them until it has the one. */
export async function ranked(name: string): Promise<RankedQueue | null> {
  const count = 20;
  for (let [first, end, skip] = [0, Infinity, 0]; first < end; skip = Math.max(first, (first + end - count) >> 1)) {
    const { queues, matching } = await rank({ name, skip, count });
    const later = queues.find((queue) => queue.name >= name);
    if (later?.name === name) return later;
    [first, end] = later ? [first, skip] : [skip + count, Math.min(end, matching)];
  }
  return null;
}

/** Of one queue, or of all. */
export const trend = async (queue?: string): Promise<Sample[]> =>
  (await get<{ samples: Sample[] }>("/queue-trend", { queue })).samples;

/** The totals and the busiest queues, which every page shares. */
export const census = new Store<Polled<Ranking>>({});

export function startCensus(): () => void {
  const stops = [
    poll(() => rank({ sort: "busy", count: 6 }), (state) => census.set(state)),
    // This one does wait, and so keeps the reading fresh for all the others.
    poll(() => get("/queue-ranking", { count: 0, maxage: "2s" }), () => {}),
  ];
  return () => stops.forEach((stop) => stop());
}

/** Jobs have been ready for a while, and no worker has checked in for them, runs one or asks for one. */
export const isUnattended = (queue: RankedQueue): boolean =>
  queue["oldest-ready-ms"] > 30_000 && queue.workers + queue.running + queue.blocked === 0 && queue.pause === "none";
