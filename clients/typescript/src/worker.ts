// One loop that fetches jobs while there is room for them, and one that keeps their leases.

import { hostname } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { endsLease, isOutage, type MusterError } from "./errors.js";
import { checkHandler } from "./handlers.js";
import { Job, type Handler } from "./job.js";
import type { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { amounts, millis, named, type Duration } from "./values.js";

export interface WorkOptions {
  /** 1 by default. */
  concurrency?: number;
  /** 10 s by default. */
  lease?: Duration;
  /** Reads the queues as globs, which also cover queues made later. */
  match?: boolean;
  /** The jobs that run at one time need no more than this. */
  offers?: Record<string, number>;
  /** Once it aborts, no more jobs are taken. */
  stop?: AbortSignal;
  /**
   * How long running jobs then have: 30 s by default. After that their own `stop` aborts, and each
   * is handed back when its handler returns.
   */
  grace?: Duration;
}

// Milliseconds in which an idle worker notices a stop, and a running job its cancellation.
const turn = 1000;

export class Worker {
  /** When each running job's lease ends unless it is renewed. */
  readonly #lapses = new Map<Job, number>();
  readonly #lease: number;
  readonly #grace: number;
  readonly #concurrency: number;
  readonly #match: boolean;
  readonly #offers: [string, number][];
  readonly #stop?: AbortSignal;
  #wake = (): void => {};

  constructor(readonly nodes: Nodes, readonly handler: Handler, options: WorkOptions) {
    this.#lease = millis(options.lease ?? "10s");
    this.#grace = millis(options.grace ?? "30s");
    this.#concurrency = options.concurrency ?? 1;
    this.#match = options.match ?? false;
    this.#offers = Object.entries(options.offers ?? {});
    this.#stop = options.stop;
    if (!(this.#concurrency >= 1 && this.#lease > 0))
      throw new RangeError("concurrency and lease must be above 0");
    checkHandler(handler);
  }

  async run(queues: string[]): Promise<void> {
    const done = new AbortController();
    const heart = this.#beat(done.signal);
    this.#stop?.addEventListener("abort", () => this.#wake(), { signal: done.signal });
    try {
      while (!this.#stop?.aborted) {
        const room = this.#concurrency - this.#lapses.size;
        if (room < 1) await this.#change();
        else for (const grant of await this.#fetch(queues, room)) void this.#work(grant);
      }
    } finally {
      const grace = setTimeout(() => {
        for (const job of this.#lapses.keys()) job.interrupt("the worker stops", { held: true });
      }, Math.min(this.#grace, 2 ** 31 - 1));
      while (this.#lapses.size > 0) await this.#change();
      clearTimeout(grace);
      done.abort();
      await heart;
    }
  }

  #change(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  #free(): [string, number][] {
    const running = [...this.#lapses.keys()];
    return this.#offers.map(([name, amount]) => [name, running.reduce((left, job) => left - (job.needs.get(name) ?? 0), amount)]);
  }

  async #fetch(queues: string[], count: number): Promise<Reply[][]> {
    const words: Word[] = ["GETJOB", "WITHLEASE", "WITHDETAILS", "LEASE", `${this.#lease}ms`, "COUNT", count];
    words.push("WORKER", `${hostname()}:${process.pid}`);
    words.push(...named({ OFFERS: amounts(this.#free()), CAPACITY: amounts(this.#offers) }));
    if (this.#match) words.push("MATCH");
    try {
      const grants = await this.nodes.call([...words, "TIMEOUT", turn, "FROM", ...queues], {
        repeatable: true,
        blocks: turn,
        patience: turn,
      });
      return (grants ?? []) as Reply[][];
    } catch (error) {
      if (!isOutage(error)) throw error;
      this.nodes.settings.warn(`cannot fetch jobs: ${error.message}`);
      return [];
    }
  }

  async #work(grant: Reply[]): Promise<void> {
    const job = new Job(this.nodes, grant);
    this.#lapses.set(job, performance.now() + this.#lease);
    try {
      if (!this.#stop?.aborted) await job.run(this.handler);
      else await this.nodes.call(["RELEASE", job.token, "UNDELIVERED"], { repeatable: true, patience: 0 });
    } catch (error) {
      if (!endsLease(error)) this.nodes.settings.warn(`job ${job.id} is left to lapse: ${String(error)}`);
    } finally {
      this.#lapses.delete(job);
      this.#wake();
    }
  }

  async #beat(done: AbortSignal): Promise<void> {
    while (await pause(Math.min(turn, this.#lease / 4), true, { signal: done }).catch(() => false))
      if (this.#lapses.size > 0) await this.#renew([...this.#lapses.keys()]);
  }

  async #renew(jobs: Job[]): Promise<void> {
    const sent = performance.now();
    const call = { repeatable: true, blocks: 0, timeout: this.#lease / 4, patience: 0 };
    const answers = (await this.nodes
      .call(["HEARTBEAT", ...jobs.map((job) => job.token)], call)
      .catch((error: MusterError) => jobs.map(() => error))) as Reply[];
    for (const [index, job] of jobs.entries()) {
      const [answer, lapses] = [answers[index], this.#lapses.get(job)];
      if (lapses === undefined) continue;
      if (typeof answer === "number") this.#lapses.set(job, sent + answer);
      else if (endsLease(answer)) job.interrupt(String(answer), { held: false });
      else if (performance.now() >= lapses) job.interrupt("the lease ran out", { held: true });
    }
  }
}
