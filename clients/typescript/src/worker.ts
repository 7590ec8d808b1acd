// Has jobs fetched while there is room for them, and runs their handlers. Its broker keeps the leases.

import { randomInt } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Activation, encodeReply } from "./activation.js";
import { toError, type Broker, type Failure, type News, type Orders } from "./broker/broker.js";
import { fetchWait } from "./broker/fetcher.js";
import { Presence, workerName } from "./broker/presence.js";
import { Supervisor } from "./broker/supervisor.js";
import { threadBroker } from "./broker/thread.js";
import { clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } from "./clock.js";
import { running } from "./current.js";
import { isOutage } from "./errors.js";
import type { Grant } from "./grant.js";
import { call, checkHandler } from "./handlers.js";
import { Job, type Handler } from "./job.js";
import { Lease, type Holder } from "./lease.js";
import type { Logger } from "./logger.js";
import type { Nodes } from "./nodes.js";
import { frame, type Reply, type Word } from "./resp.js";
import { Run, type Host } from "./tasks/run.js";
import { WarmRuns } from "./tasks/warm.js";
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
  /** Once it aborts, or the worker is drained, no more jobs are taken, and tasks are handed back before their next step. */
  stop?: AbortSignal;
  /**
   * How long running jobs then have: 30 s by default. After that their own `stop` aborts, and each
   * is handed back when its handler returns.
   */
  grace?: Duration;
  /** Once it aborts, the worker stops and its grace is over. */
  halt?: AbortSignal;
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

/** A job, from its grant until its lease has ended and its handler is warm, over or abandoned. */
interface Slot {
  lease: Lease;
  done?: Promise<void>;
  /** Set while its report is under way. The slot is then free for the fetch that goes behind that. */
  reporting?: { resolve(reply: Reply): void; reject(error: Error): void };
  isReported?: boolean;
}

const mostFetches = 8;
/** With more abandoned handlers than this still running, the slots of the others stay empty. */
const mostAbandoned = 64;
const workerStops = { reason: "the worker stops", held: true };

export class Worker implements Host, Holder {
  readonly keeper: number | undefined;
  readonly stopTimeout: number;
  /** By token. */
  readonly #slots = new Map<string, Slot>();
  readonly #fetches = new Map<number, Room>();
  readonly #warm: WarmRuns;
  readonly #grace: number;
  readonly #concurrency: number;
  readonly #offers: [string, number][];
  readonly #fetchWords: Word[];
  readonly #broker: Broker;
  /** A supervisor checks in for its children. */
  readonly #presence?: Presence;
  /** In the order of their turns. */
  readonly #queues: string[];
  #orders: Orders = { reports: [], dropped: [] };
  #fetched = 0;
  #reporting = 0;
  #abandoned = 0;
  /** Whether resources have come free that no fetch under way has offered. */
  #hasMoreToOffer = false;
  #phase: "working" | "stopping" | "grace over" | "stopped" = "working";
  #graceTimer?: NodeJS.Timeout;
  #isBroken = false;
  #isPoked = false;
  #refusal?: Error;
  #onStopped = (): void => {};

  constructor(
    readonly nodes: Nodes,
    readonly logger: Logger,
    queues: string[],
    readonly handler: Handler,
    readonly options: WorkOptions,
  ) {
    const lease = millis(options.lease ?? "10s");
    const { concurrency = 1, maxWarm = 1000, maxWarmBytes = 256 << 20, maxWarmIdle = "10m" } = options;
    if (!(concurrency >= 1 && lease > 0)) throw new RangeError("concurrency and lease must be above 0");
    if (!(maxWarm >= 0 && maxWarmBytes >= 0)) throw new RangeError("maxWarm and maxWarmBytes must be 0 or more");
    for (const signal of [options.stop, options.halt])
      if (signal && !("aborted" in signal)) throw new TypeError("stop and halt must be AbortSignals, such as controller.signal");
    checkHandler(handler);
    this.#queues = [...queues];
    this.#offers = Object.entries(options.offers ?? {});
    this.#warm = new WarmRuns({ count: maxWarm, bytes: maxWarmBytes, idle: millis(maxWarmIdle) });
    this.keeper = maxWarm > 0 ? randomInt(1, 2 ** 48) : undefined;

    this.#fetchWords = ["GETJOB", "WITHLEASE", "WITHDETAILS", "WITHRECORD", "LEASE", `${lease}ms`, "TIMEOUT", fetchWait];
    this.#fetchWords.push("WORKER", workerName());
    this.#fetchWords.push(...named({ KEEPER: this.keeper, CAPACITY: amounts(this.#offers) }));
    if (options.match) this.#fetchWords.push("MATCH");
    // It would make the other queues actors' queues for good.
    if (queues.every((queue) => this.#hasActors(queue))) this.#fetchWords.push("WITHSTATE");

    // A supervisor gives one job at a time, says when the grace is over, and kills a handler that ignores its stop.
    const supervisor = process.env.MUSTER_SOCKET;
    this.#concurrency = supervisor ? 1 : concurrency;
    this.#grace = supervisor ? Infinity : millis(options.grace ?? "30s");
    this.stopTimeout = supervisor ? Infinity : millis(options.stopTimeout ?? "10s");
    const hear = (news: News): void => this.#hear(news);
    this.#broker = supervisor ? new Supervisor(supervisor, hear) : threadBroker(nodes, lease, hear);
    if (!supervisor) this.#presence = new Presence(nodes, logger, { slots: concurrency, queues, match: options.match }, () => this.#drain());
  }

  get stopping(): boolean {
    return this.#phase !== "working";
  }

  async run(): Promise<void> {
    const listeners = [
      [this.options.stop, () => this.#stop()],
      [this.options.halt, () => this.#halt()],
    ] as const;
    const trimming = setInterval(() => this.#warm.trim(), 1000);
    for (const [signal, listener] of listeners) {
      if (signal?.aborted) listener();
      else signal?.addEventListener("abort", listener);
    }
    this.#poke();
    await new Promise<void>((resolve) => (this.#onStopped = resolve));
    this.#broker.close();
    clearInterval(trimming);
    clearTimeout(this.#graceTimer);
    for (const [signal, listener] of listeners) signal?.removeEventListener("abort", listener);
    await this.#presence?.leave();
    if (this.#refusal) throw this.#refusal;
  }

  report(lease: Lease, words: Word[]): Promise<Reply> {
    const slot = this.#slots.get(lease.grant.token);
    if (!slot || this.#isBroken) return this.nodes.call(words, { repeatable: true, patience: 0 });
    this.#orders.reports.push([lease.grant.token, frame(words)]);
    this.#reporting++;
    this.#hasMoreToOffer ||= lease.needs.size > 0;
    this.#poke();
    return new Promise((resolve, reject) => (slot.reporting = { resolve, reject }));
  }

  abandon(lease: Lease): () => void {
    const why = `for ${this.stopTimeout} ms it has ignored its stop: ${lease.ended?.message}`;
    const stuck = ++this.#abandoned > mostAbandoned ? `. With over ${mostAbandoned} such, its slot stays empty while it runs` : "";
    this.logger.error(`${String(lease)} has a handler that is abandoned, since ${why}${stuck}`);
    return () => {
      this.#abandoned--;
      this.#poke();
    };
  }

  /** Takes no more jobs, and waits for the running ones however long they take. */
  #drain(): void {
    if (this.stopping) return;
    this.#phase = "stopping";
    this.#orders.stopping = true;
    this.#presence?.drain();
    this.#warm.clear();
    this.#poke();
  }

  #stop(): void {
    this.#drain();
    this.#graceTimer ??= setTimeout(() => this.#halt(), Math.min(this.#grace, 2 ** 31 - 1));
  }

  #halt(): void {
    this.#stop();
    if (this.#phase === "stopping") this.#phase = "grace over";
    for (const { lease } of this.#slots.values()) lease.end(workerStops);
    // A fetch that is called off may yet bring jobs to hand back, but not from a silent node.
    clearTimeout(this.#graceTimer);
    this.#graceTimer = setTimeout(() => {
      this.#fetches.clear();
      this.#poke();
    }, fetchWait);
  }

  // Talking to the broker. What one turn of the loop brings goes together.

  #poke(): void {
    if (this.#isPoked) return;
    this.#isPoked = true;
    setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    this.#isPoked = false;
    if (this.#phase === "stopped") return;
    const orders = this.#orders;
    // One fetch at a time is enough, unless another can go with some reports, or offer more.
    const wanted = this.#hasMoreToOffer ? mostFetches : orders.reports.length > 0 ? 2 : 1;
    if (!this.stopping && this.#fetches.size < wanted) orders.fetch = this.#nextFetch();
    if (orders.fetch || orders.stopping || orders.reports.length + orders.dropped.length > 0) {
      this.#orders = { reports: [], dropped: [] };
      this.#broker.send(orders);
    }
    if (!this.stopping || this.#slots.size + this.#fetches.size > 0) return;
    this.#phase = "stopped";
    this.#onStopped();
  };

  #nextFetch(): Orders["fetch"] {
    const room = this.#room();
    if (room.count < 1) return undefined;
    this.#hasMoreToOffer = false;
    this.#fetches.set(++this.#fetched, room);
    const offers = named({ OFFERS: amounts(room.offers) });
    return [this.#fetched, frame([...this.#fetchWords, "COUNT", room.count, ...offers, "FROM", ...this.#queues])];
  }

  #room(): Room {
    let count = this.#concurrency - (this.#slots.size - this.#reporting) - Math.max(0, this.#abandoned - mostAbandoned);
    for (const fetch of this.#fetches.values()) count -= fetch.count;
    const offers = this.#offers.map(([name, amount], index): [string, number] => {
      for (const { lease, reporting } of this.#slots.values()) if (!reporting) amount -= lease.needs.get(name) ?? 0;
      for (const fetch of this.#fetches.values()) amount -= fetch.offers[index]?.[1] ?? 0;
      return [name, Math.max(0, amount)];
    });
    return { count: Math.min(Math.floor(count), 10_000), offers };
  }

  #hear({ reported = [], fetched = [], stops = [], drain, broken }: News): void {
    if (drain) this.#stop();
    for (const [token, failure] of reported) this.#reported(token, failure);
    const granted: Slot[] = [];
    for (const [number, grants, failure] of fetched) {
      this.#fetches.delete(number);
      this.#hasMoreToOffer ||= grants.length > 0 && this.#offers.length > 0;
      for (const grant of grants) granted.push(this.#admit(grant));
      if (failure) this.#fetchFailed(toError(failure));
    }
    for (const stop of stops) {
      const lease = this.#slots.get(stop.token)?.lease;
      if (lease && !lease.ended && stop.held) this.logger.warn(`${String(lease)} is told to stop: ${stop.reason}`);
      lease?.end(stop);
    }
    const giver = granted.at(-1)?.lease.grant.queue;
    // A fetch prefers its first queue, so the one that gave last goes last. Globs take turns.
    if (giver !== undefined) this.#queues.push(...this.#queues.splice(0, this.#queues.indexOf(giver) + 1 || 1));
    if (broken) this.#break(broken);
    for (const slot of granted) slot.done = this.#serve(slot);
    this.#poke();
  }

  #reported(token: string, failure?: Failure): void {
    const slot = this.#slots.get(token);
    if (!slot?.reporting) return;
    if (failure) slot.reporting.reject(toError(failure));
    else slot.reporting.resolve(null);
    [slot.reporting, slot.isReported] = [undefined, !failure];
    this.#reporting--;
  }

  #fetchFailed(error: Error): void {
    if (this.stopping) return;
    if (isOutage(error)) return this.logger.warn(`cannot fetch jobs: ${error.message}`);
    this.#refusal = error;
    this.#stop();
  }

  /** No lease is renewed any more. */
  #break(why: string): void {
    this.#isBroken = true;
    this.#refusal ??= new Error(why);
    this.#fetches.clear();
    for (const token of this.#slots.keys()) this.#reported(token, { name: "Unknown", message: `UNKNOWN ${why}` });
    this.#halt();
  }

  // Running a job.

  #hasActors(queue: string): boolean {
    const { actors = false } = this.options;
    return Array.isArray(actors) ? actors.includes(queue) : Boolean(actors);
  }

  #admit(grant: Grant): Slot {
    const slot = { lease: new Lease(this, grant), done: undefined, reporting: undefined, isReported: false };
    this.#slots.set(grant.token, slot);
    this.#presence?.setRunning(this.#slots.size);
    return slot;
  }

  async #serve(slot: Slot): Promise<void> {
    const { lease } = slot;
    try {
      await this.#work(lease);
    } catch (error) {
      if (error !== lease.ended) this.logger.warn(`${String(lease)} is left to lapse: ${String(error)}`);
    }
    this.#slots.delete(lease.grant.token);
    this.#presence?.setRunning(this.#slots.size);
    // The map's outgrown tables still have the slot, and would keep its run from the young collector.
    lease.onEnd = undefined;
    if (!slot.isReported) this.#orders.dropped.push(lease.grant.token);
    this.#hasMoreToOffer ||= lease.needs.size > 0;
    this.#poke();
  }

  async #work(lease: Lease): Promise<void> {
    const { grant } = lease;
    const { id, queue, key, resumes } = grant;
    // A grant can overtake the reply to the exchange that suspended its task.
    if (resumes) await this.#slots.get(resumes)?.done;
    if (this.stopping) {
      lease.end(workerStops);
      return void (await lease.report("RELEASE", ["UNDELIVERED"]));
    }
    if (key && grant.state === undefined && this.#hasActors(queue))
      grant.state = (await lease.call(["STATE", queue, key])) as Buffer | null;

    const kept = this.#warm.take(id);
    // If its actor's state was changed from outside meanwhile, it starts again on that.
    const isWarm = kept && kept.lease.grant.token === resumes && isDeepStrictEqual(kept.lease.grant.state, grant.state);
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
    const result = await running.run(job, () => call("the handler", this.handler, job));
    if (!activation) return encode(result);
    run.followUps.unshift(...activation.changes());
    return encodeReply(result);
  }
}
