// The node's census: it ranks, filters and pages the queues, and keeps their history. So no reply
// grows with the number of queues.

import { get } from "./api";
import { changes, poll, type Polled } from "./poll";
import { Store } from "./store";
import type { Queue, Ranking, Sample } from "./types";

let changedAt = -Infinity;
changes.subscribe(() => (changedAt = performance.now()));

export type Rank = { name?: string; sort?: string; reverse?: "true"; skip?: number; count: number };

/** A reading of many queues takes a while, so a view waits for one only to show what was changed from here. */
export const rank = (query: Rank): Promise<Ranking> =>
  get("/queue-ranking", { ...query, maxage: `${Math.floor(Math.min(864e5, performance.now() - changedAt))}ms` });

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

/** Jobs have been ready for a while, and no worker runs one or asks for one. */
export const isUnattended = (queue: Queue): boolean =>
  queue["oldest-ready-ms"] > 30_000 && queue.running + queue.blocked === 0 && queue.pause === "none";
