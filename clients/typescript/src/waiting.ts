// Waits for jobs to end. A command that waits takes a connection to itself, so only so many do.
// The other callers stand in line, and their jobs are looked at together now and then.

import { pause, performance } from "./clock.js";
import { isOutage } from "./errors.js";
import { mostWaiting, type Nodes } from "./nodes.js";
import type { Reply } from "./resp.js";
import { outcome, type Outcome } from "./values.js";

/** A long wait is asked in pieces of these many milliseconds, so that a silent node is noticed. */
export const longestPoll = 10_000;

interface Waiter {
  job: string;
  deadline: number;
  resolve(why: "its turn" | "ended" | "timed out"): void;
  reject(error: unknown): void;
}

export class Waiting {
  readonly #line = new Set<Waiter>();
  /** For the looks, which would hold up the client's other commands. */
  readonly #aside: Nodes;
  #connections = 0;
  #sweeping = false;

  constructor(readonly nodes: Nodes) {
    this.#aside = nodes.twin();
  }

  /** Takes one of the connections if there is one. `leave` gives it back. */
  enter(): boolean {
    if (this.#connections >= mostWaiting) return false;
    this.#connections++;
    return true;
  }

  leave(): void {
    const [next] = this.#line;
    if (!next) return void this.#connections--;
    this.#line.delete(next);
    next.resolve("its turn");
  }

  /** `deadline` is by `performance.now`. */
  async until(job: string, deadline: number): Promise<Outcome | null> {
    while (!this.enter()) {
      const why = await this.#standInLine(job, deadline);
      if (why === "its turn") break;
      const ended = why === "ended" ? toOutcome(await this.#aside.call(["WAITJOB", job, 1], { repeatable: true })) : null;
      if (ended || performance.now() >= deadline) return ended;
    }
    try {
      do {
        const blocks = Math.ceil(Math.max(1, Math.min(longestPoll, deadline - performance.now())));
        const ended = toOutcome(await this.nodes.call(["WAITJOB", job, blocks], { repeatable: true, blocks }));
        if (ended) return ended;
      } while (performance.now() < deadline);
      return null;
    } finally {
      this.leave();
    }
  }

  close(): void {
    this.#aside.close();
  }

  #standInLine(job: string, deadline: number): Promise<Parameters<Waiter["resolve"]>[0]> {
    return new Promise((resolve, reject) => {
      this.#line.add({ job, deadline, resolve, reject });
      if (!this.#sweeping) void this.#sweep();
    });
  }

  async #sweep(): Promise<void> {
    this.#sweeping = true;
    while (this.#line.size > 0) {
      // That is at most 10,000 looks a second, however long the line.
      await pause(20 + this.#line.size / 10, undefined, { ref: false });
      await Promise.all(Array.from(this.#line, (waiter) => this.#look(waiter)));
    }
    this.#sweeping = false;
  }

  /** An empty stream says whether its job has ended, without waiting, and without the job's body. */
  async #look(waiter: Waiter): Promise<void> {
    try {
      const [, , ended] = (await this.#aside.call(["FOLLOW", waiter.job, "(none)"], { repeatable: true })) as Reply[];
      if (!ended && performance.now() < waiter.deadline) return;
      waiter.resolve(ended ? "ended" : "timed out");
    } catch (error) {
      // WAITJOB has the last word on a refusal.
      if (isOutage(error)) waiter.reject(error);
      else waiter.resolve("ended");
    }
    this.#line.delete(waiter);
  }
}

const toOutcome = (reply: Reply): Outcome | null => (Array.isArray(reply) ? outcome(reply[0], reply[1]) : null);
