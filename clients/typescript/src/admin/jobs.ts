// Finds jobs, in one queue or in all.

import type { Nodes } from "../nodes.js";
import type { Reply } from "../resp.js";
import { fields, named } from "../values.js";

export interface JobFilter {
  queue?: string;
  /** Any, by default. */
  status?: "scheduled" | "ready" | "running" | "waiting" | "succeeded" | "dead" | "cancelled" | "expired";
  tenant?: string;
  key?: string;
  name?: string;
}

export async function* scanJobs(nodes: Nodes, { queue, status, tenant, key, name }: JobFilter): AsyncGenerator<Record<string, Reply>, void> {
  const words = ["ORDERED", "REPLY", "all", ...named({ QUEUE: queue, STATUS: status ?? "any", TENANT: tenant, KEY: key, NAME: name })];
  let cursor = "0";
  do {
    const [next, jobs] = (await nodes.call(["JSCAN", cursor, ...words], { repeatable: true })) as [Reply, Reply[][]];
    yield* jobs.map(fields);
    cursor = String(next);
  } while (cursor !== "0");
}
