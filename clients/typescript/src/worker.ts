// One loop that fetches jobs while there is room for them, and one that keeps their leases.

import { randomInt } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Activation, encodeReply } from "./activation.js";
import { running } from "./current.js";
import { endsLease, isOutage, type MusterError } from "./errors.js";
import { call, checkHandler } from "./handlers.js";
import { Job, type Handler } from "./job.js";
import { Lease, toGrant } from "./lease.js";
import type { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { WarmRuns } from "./tasks/warm.js";
import { Run, type Host } from "./tasks/run.js";
import { amounts, encode, millis, named, type Duration } from "./values.js";

export interface WorkOptions {
  /** 1 by default. */
  concurrency?: number;
  /** 10 s by default. */
  lease?: Duration;
  /** Reads the queues as globs, which also cover queues made later. */
  match?: boolean;
  /** A job is a message to the actor of its key, and has its `state`: in all the queues, or in those named. */
  actors?: boolean | readonly string[];
  /** The jobs that run at one time need no more than this. */
  offers?: Record<string, number>;
  /** Once it aborts, no more jobs are taken, and tasks are handed back before their next step. */
  stop?: AbortSignal;
  /**
   * How long running jobs then have: 30 s by default. After that their own `stop` aborts, and each
   * is handed back when its handler returns.
   */
  grace?: Duration;
  /** How long a handler may ignore its job's `stop` before it is abandoned: 10 s by default. */
  stopTimeout?: Duration;
  /** How many handlers are kept in memory while their tasks wait: 1,000 by default. */
  maxWarm?: number;
  /**
   * The bytes of the bodies and recorded values that those have been given: 256 MiB by default. The
   * latest is kept whatever its size.
   */
  maxWarmBytes?: number;
  /** How long one is kept: 10 minutes by default. */
  maxWarmIdle?: Duration;
}

/** Slots and resources: those that are free, or that a fetch under way may fill. */
interface Room {
  count: number;
  offers: [string, number][];
}

// Milliseconds in which an idle worker notices a stop, and a running job its cancellation.
const turn = 1000;
const mostFetches = 8;

export class Worker implements Host {
  readonly keeper: number | undefined;
  /** By token. `done` settles when the lease has ended, and its handler is warm or over. */
  readonly #running = new Map<string, { lease: Lease; done?: Promise<void> }>();
  readonly #fetches = new Set<Room>();
  readonly #warm: WarmRuns;
  readonly #lease: number;
  readonly #grace: number;
  readonly #concurrency: number;
  readonly #offers: [string, number][];
  readonly #stop?: AbortSignal;
  readonly #actors: boolean | readonly string[];
  readonly #fetchWords: Word[];
  /** Whether resources have come free that no fetch under way has offered. */
  #hasMoreToOffer = false;
  #refusal?: { error: unknown };
  #wake = (): void => {};

  constructor(readonly nodes: Nodes, readonly handler: Handler, options: WorkOptions) {
    this.#lease = millis(options.lease ?? "10s");
    this.#grace = millis(options.grace ?? "30s");
    this.#concurrency = options.concurrency ?? 1;
    this.#offers = Object.entries(options.offers ?? {});
    this.#stop = options.stop;
    if (!(this.#concurrency >= 1 && this.#lease > 0))
      throw new RangeError("concurrency and lease must be above 0");
    checkHandler(handler);

    const { maxWarm = 1000, maxWarmBytes = 256 << 20, maxWarmIdle = "10m" } = options;
    if (!(maxWarm >= 0 && maxWarmBytes >= 0)) throw new RangeError("maxWarm and maxWarmBytes must be 0 or more");
    this.#warm = new WarmRuns({ count: maxWarm, bytes: maxWarmBytes, idle: millis(maxWarmIdle) });
    this.keeper = maxWarm > 0 ? randomInt(1, 2 ** 48) : undefined;

    this.#fetchWords = ["GETJOB", "WITHLEASE", "WITHDETAILS", "WITHRECORD", "LEASE", `${this.#lease}ms`, "TIMEOUT", turn];
    this.#fetchWords.push("WORKER", `${hostname()}:${process.pid}`);
    this.#fetchWords.push(...named({ KEEPER: this.keeper, CAPACITY: amounts(this.#offers) }));
    if (options.match) this.#fetchWords.push("MATCH");
    this.#actors = options.actors ?? false;
  }

  get stopping(): boolean {
    return this.#refusal !== undefined || (this.#stop?.aborted ?? false);
  }

  async run(queues: string[]): Promise<void> {
    if (queues.every((queue) => this.#hasActors(queue))) this.#fetchWords.push("WITHSTATE");
    const done = new AbortController();
    const heart = this.#beat(done.signal);
    this.#stop?.addEventListener("abort", () => this.#wake(), { signal: done.signal });
    while (!this.stopping) {
      // One fetch at a time is enough, unless it offers too little for a task that has just begun to wait.
      if (this.#fetches.size === 0 || (this.#hasMoreToOffer && this.#fetches.size < mostFetches)) {
        const room = this.#room();
        if (room.count >= 1) void this.#fetch(queues, room);
      }
      await this.#change();
    }

    this.#warm.clear();
    const grace = setTimeout(() => {
      for (const { lease } of this.#running.values()) lease.end("the worker stops", { held: true });
    }, Math.min(this.#grace, 2 ** 31 - 1));
    while (this.#running.size + this.#fetches.size > 0) await this.#change();
    clearTimeout(grace);
    done.abort();
    await heart;
    if (this.#refusal) throw this.#refusal.error;
  }

  #hasActors(queue: string): boolean {
    return typeof this.#actors === "boolean" ? this.#actors : this.#actors.includes(queue);
  }

  #change(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  #room(): Room {
    let count = this.#concurrency - this.#running.size;
    for (const fetch of this.#fetches) count -= fetch.count;
    const offers = this.#offers.map(([name, amount], index): [string, number] => {
      for (const { lease } of this.#running.values()) amount -= lease.grant.needs.get(name) ?? 0;
      for (const fetch of this.#fetches) amount -= fetch.offers[index]?.[1] ?? 0;
      return [name, Math.max(0, amount)];
    });
    return { count, offers };
  }

  async #fetch(queues: string[], room: Room): Promise<void> {
    this.#fetches.add(room);
    this.#hasMoreToOffer = false;
    const words = [...this.#fetchWords, "COUNT", room.count, ...named({ OFFERS: amounts(room.offers) }), "FROM", ...queues];
    try {
      const grants = await this.nodes.call(words, { repeatable: true, blocks: turn, patience: turn });
      for (const grant of (grants ?? []) as Reply[][])
        this.#admit(new Lease(this.nodes, toGrant(grant), performance.now() + this.#lease));
      this.#hasMoreToOffer ||= grants !== null;
    } catch (error) {
      if (isOutage(error)) this.nodes.settings.logger.warn(`cannot fetch jobs: ${error.message}`);
      else this.#refusal ??= { error };
    }
    this.#fetches.delete(room);
    this.#wake();
  }

  #admit(lease: Lease): void {
    const { id, token, needs } = lease.grant;
    const running: { lease: Lease; done?: Promise<void> } = { lease };
    this.#running.set(token, running);
    running.done = this.#work(lease)
      .catch((error: unknown) => {
        if (error !== lease.ended) this.nodes.settings.logger.warn(`job ${id} is left to lapse: ${String(error)}`);
      })
      .then(() => {
        this.#running.delete(token);
        this.#hasMoreToOffer ||= needs.size > 0;
        this.#wake();
      });
  }

  async #work(lease: Lease): Promise<void> {
    const { id, resumes, queue, key } = lease.grant;
    if (key && lease.grant.state === undefined && this.#hasActors(queue))
      lease.grant.state = (await lease.call(["STATE", queue, key])) as Buffer | null;
    const { state } = lease.grant;
    // A grant can overtake the reply to the exchange that suspended its task.
    const suspending = this.#running.get(resumes);
    if (suspending) await suspending.done;
    if (this.stopping) {
      lease.end("the worker stops", { held: true });
      return void (await lease.ask("RELEASE", ["UNDELIVERED"]));
    }

    const kept = this.#warm.take(id);
    // If its actor's state was changed from outside meanwhile, it starts again on that.
    const isWarm = kept?.lease.grant.token === resumes && isDeepStrictEqual(kept.lease.grant.state, state);
    if (!isWarm) kept?.drop();
    const run = isWarm ? kept : new Run(this, lease);
    const waits = await (isWarm ? run.resume(lease) : run.begin(() => this.#handle(run)));
    if (!waits) return;
    if (this.stopping) run.drop();
    else this.#warm.add(id, run);
  }

  async #handle(run: Run): Promise<Word> {
    const { state } = run.lease.grant;
    const activation = state === undefined ? undefined : new Activation(state);
    const job = new Job(run, activation);
    const result = await running.run(job, call, "the handler", this.handler as (job: unknown) => unknown, job);
    if (!activation) return encode(result);
    run.followUps.unshift(...activation.changes());
    return encodeReply(result);
  }

  async #beat(done: AbortSignal): Promise<void> {
    while (await pause(Math.min(turn, this.#lease / 4), true, { signal: done }).catch(() => false)) {
      this.#warm.trim();
      if (this.#running.size > 0) await this.#renew([...this.#running.values()].map(({ lease }) => lease));
    }
  }

  async #renew(leases: Lease[]): Promise<void> {
    const sent = performance.now();
    const call = { repeatable: true, blocks: 0, timeout: this.#lease / 4, patience: 0 };
    const answers = (await this.nodes
      .call(["HEARTBEAT", ...leases.map(({ grant }) => grant.token)], call)
      .catch((error: MusterError) => leases.map(() => error))) as Reply[];
    for (const [index, lease] of leases.entries()) {
      const answer = answers[index];
      if (!this.#running.has(lease.grant.token)) continue;
      if (typeof answer === "number") lease.lapses = sent + answer;
      else if (endsLease(answer)) lease.end(String(answer), { held: false });
      else if (performance.now() >= lease.lapses) lease.end("the lease ran out", { held: true });
    }
  }
}
