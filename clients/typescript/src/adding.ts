// Adds jobs: one, or many in pipelined batches.

import type { Nodes } from "./nodes.js";
import { frame, type Request, type Word } from "./resp.js";
import { encode, newJobWords, type JobOptions } from "./values.js";

export interface NewJob {
  queue: string;
  body?: unknown;
  options?: JobOptions;
}

const batchJobs = 1000;
const batchBytes = 4 << 20;

/** Whether the cluster would know a second such command for the same job. */
export const isRepeatable = (options: JobOptions): boolean => Boolean(options.dedup || options.name);

export async function addAll(nodes: Nodes, jobs: Iterable<NewJob>): Promise<string[]> {
  // All are encoded first, so that a body that cannot be leaves none added.
  let last: { options?: JobOptions; words: Word[] } | undefined;
  const commands = Array.from(jobs, ({ queue, body, options }): [Request, boolean] => {
    if (!last || options !== last.options) last = { options, words: newJobWords(options ?? {}) };
    return [frame(["ADDJOB", queue, encode(body), 0, ...last.words]), isRepeatable(options ?? {})];
  });
  const ids: string[] = [];
  while (ids.length < commands.length) {
    const batch = [];
    for (let bytes = 0, next; batch.length < batchJobs && bytes < batchBytes && (next = commands[ids.length + batch.length]); ) {
      batch.push(nodes.send(next[0], { repeatable: next[1] }));
      bytes += next[0].length;
    }
    const outcomes = await Promise.allSettled(batch);
    const failed = outcomes.find((outcome) => outcome.status === "rejected");
    const added = outcomes.map((outcome) => (outcome.status === "fulfilled" ? String(outcome.value) : undefined));
    if (failed) throw Object.assign(failed.reason as Error, { added: [...ids, ...added] });
    ids.push(...(added as string[]));
  }
  return ids;
}
