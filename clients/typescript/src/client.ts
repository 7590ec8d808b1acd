import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { Actor, scan, type ActorInfo, type ScanOptions } from "./actors.js";
import { addAll, isRepeatable, type NewJob } from "./adding.js";
import { scanJobs, type JobFilter } from "./admin/jobs.js";
import { toTenantInfo, type TenantInfo, type TenantLimits } from "./admin/tenants.js";
import { toWorkerInfo, type WorkerInfo } from "./admin/workers.js";
import type { Handler } from "./job.js";
import { consoleLogger, type Logger } from "./logger.js";
import { Messages } from "./messages.js";
import { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { isAnswer, toEntry } from "./tasks/record.js";
import { consume, records, type ConsumeOptions, type TopicRecord } from "./topics.js";
import { deadlineOf, encode, fields, millis, named, newJobWords, Payload } from "./values.js";
import type { Duration, JobOptions, Outcome } from "./values.js";
import { longestPoll, Waiting } from "./waiting.js";
import { Worker, type WorkOptions } from "./worker.js";

export interface ClientOptions {
  /** HOST:PORT, with commas between several. By default MUSTER_SERVER, or else this machine. */
  servers?: string | string[];
  /** By default MUSTER_TOKEN. */
  token?: string;
  tls?: ConnectionOptions;
  /** How long a node has to answer: 10 s by default. */
  timeout?: Duration;
  /** How long a command goes round the nodes: 30 s by default. */
  patience?: Duration;
  /** Hears of failed jobs, abandoned handlers and outages. By default the console. */
  logger?: Logger;
  /** One function for all of that, in place of a logger. */
  warn?: (message: string) => void;
}

/** Milliseconds. The answer comes once all that a queue has is gone. */
const longestDeletion = 3_600_000;

/** It connects when it is first used, and keeps no process alive while it is idle. */
export class Client {
  readonly logger: Logger;
  readonly #nodes: Nodes;
  readonly #waiting: Waiting;
  readonly #messages: Messages;

  constructor(options: ClientOptions = {}) {
    const { servers = process.env.MUSTER_SERVER || "127.0.0.1", warn } = options;
    this.logger = options.logger ?? (warn ? { info: warn, warn, error: warn } : consoleLogger);
    const authorities = process.env.MUSTER_TLS_CA;
    this.#nodes = new Nodes(typeof servers === "string" ? servers.split(",") : servers, {
      token: options.token ?? process.env.MUSTER_TOKEN,
      tls: options.tls ?? (authorities ? { ca: readFileSync(authorities) } : undefined),
      timeout: millis(options.timeout ?? "10s"),
      patience: millis(options.patience ?? "30s"),
    });
    this.#waiting = new Waiting(this.#nodes);
    this.#messages = new Messages(this.#nodes, this.#waiting);
  }

  /** Gives the job's id once it is stored. Only with `dedup` or `name` is it repeated when in doubt. */
  async add(queue: string, body?: unknown, options: JobOptions = {}): Promise<string> {
    const words = ["ADDJOB", queue, encode(body), 0, ...newJobWords(options)];
    return String(await this.call(words, { repeatable: isRepeatable(options) }));
  }

  /** Adds a job for each body, as `addAll` does. */
  async addMany(queue: string, bodies: Iterable<unknown>, options: JobOptions = {}): Promise<string[]> {
    if (typeof bodies === "string") throw new TypeError("that would add a job for each character; give it an array");
    return addAll(this.#nodes, Array.from(bodies, (body) => ({ queue, body, options })));
  }

  /**
   * Gives the jobs' ids, in their order. It is no transaction: what it throws has the ids of those
   * that were stored as `added`, each at its job's index.
   */
  addAll(jobs: Iterable<NewJob>): Promise<string[]> {
    return addAll(this.#nodes, jobs);
  }

  /** The id of the job that was added with that `name`, for as long as it is kept. */
  async find(queue: string, name: string): Promise<string | null> {
    const id = await this.call(["FINDJOB", queue, name], { repeatable: true });
    return id === null ? null : String(id);
  }

  /** How the job ended, or null if it has not by then. */
  wait(job: string): Promise<Outcome>;
  wait(job: string, timeout: Duration): Promise<Outcome | null>;
  async wait(job: string, timeout?: Duration): Promise<Outcome | null> {
    return this.#waiting.until(job, deadlineOf(timeout));
  }

  /** The fields of SHOW. Text comes as buffers. */
  async show(job: string): Promise<Record<string, Reply> | null> {
    const shown = await this.call(["SHOW", job], { repeatable: true });
    return Array.isArray(shown) ? fields(shown) : null;
  }

  /** A job takes one signal for each `dedup` key. Only with one is it repeated when in doubt. */
  async signal(job: string, name: string, payload?: unknown, { dedup }: { dedup?: string } = {}): Promise<void> {
    await this.call(["SIGNAL", job, name, encode(payload), ...named({ DEDUP: dedup })], { repeatable: Boolean(dedup) });
  }

  /** The whole of what is recorded under a step's name; null if it has no value yet, or has failed. */
  async stepValue(job: string, name: string): Promise<Payload | null> {
    const shown = await this.call(["STEPSHOW", job, name], { repeatable: true });
    const entry = shown === null ? null : toEntry(shown);
    if (!entry || !isAnswer(entry) || entry.state === "failed") return null;
    return new Payload((entry.value as Buffer | null) ?? Buffer.alloc(0));
  }

  /** The items of a job's stream as they come, from the index `from`, until the job has ended or `stop` aborts. */
  async *follow(
    job: string,
    stream = "log",
    { from = 0, stop }: { from?: number; stop?: AbortSignal } = {},
  ): AsyncGenerator<Payload, void> {
    const blocks = stop ? 1000 : longestPoll;
    while (!stop?.aborted) {
      const words = ["FOLLOW", job, stream, "FROM", from, "TIMEOUT", blocks];
      const page = await this.#nodes.call(words, { repeatable: true, blocks });
      const [next, items, ended] = page as [number, Uint8Array[], number];
      for (const item of items) yield new Payload(item);
      if (ended) return;
      from = next;
    }
  }

  /** Whether this call ended the job. */
  async cancel(job: string): Promise<boolean> {
    return (await this.call(["CANCEL", job], { repeatable: true })) !== 0;
  }

  actor<State = unknown>(queue: string, key: string): Actor<State> {
    return new Actor(this, this.#messages, queue, key);
  }

  /** Those that have a state or a timer, in their keys' order, as `Actor.show` gives them. */
  actors<State = unknown>(queue: string, options: ScanOptions = {}): AsyncGenerator<ActorInfo<State>, void> {
    return scan<State>(this, queue, options);
  }

  /** Runs `handler` for the queues' jobs until `stop` aborts, or it is drained, and the last of them has ended. */
  async work<State = unknown>(queues: string | string[], handler: Handler<State>, options: WorkOptions = {}): Promise<void> {
    await new Worker(this.#nodes, this.logger, [queues].flat(), handler as Handler, options).run();
  }

  /** Appends a record. It is repeated as `add` is. */
  async publish(
    topic: string,
    body: unknown,
    { key, dedup }: { key?: string; dedup?: string } = {},
  ): Promise<{ partition: number; offset: number }> {
    const words = ["TADD", topic, encode(body), ...named({ KEY: key, DEDUP: dedup })];
    const [partition, offset] = (await this.call(words, { repeatable: Boolean(dedup) })) as Reply[];
    return { partition: Number(partition), offset: Number(offset) };
  }

  async read(topic: string, { partition = 0, offset = 0, count = 100 } = {}): Promise<TopicRecord[]> {
    return records(await this.call(["TREAD", topic, partition, offset, "COUNT", count], { repeatable: true }));
  }

  /**
   * Gives `handler` this member's share of the records, at least once each, until `stop` aborts.
   * What it throws ends the call, and the group goes on at that record.
   */
  consume(
    topic: string,
    group: string,
    handler: (record: TopicRecord) => unknown,
    options: ConsumeOptions = {},
  ): Promise<void> {
    return consume(this.#nodes, this.logger, [topic, group], handler, options);
  }

  /** Those that pass the filter, in one queue or in all, as `show` gives them. */
  jobs(filter: JobFilter = {}): AsyncGenerator<Record<string, Reply>, void> {
    return scanJobs(this.#nodes, filter);
  }

  /**
   * Makes a dead, expired or parked job ready again, with `body` if that is given. It keeps its id,
   * and its steps before `fromStep`. Gives whether it was retried.
   */
  async retry(job: string, { body, fromStep }: { body?: unknown; fromStep?: string } = {}): Promise<boolean> {
    return (await this.call(["REDRIVE", job, ...named({ BODY: body === undefined ? undefined : encode(body), FROM: fromStep })])) !== 0;
  }

  /** With all its jobs and settings. False if there was none. */
  async deleteQueue(queue: string): Promise<boolean> {
    return (await this.#nodes.call(["QDELETE", queue], { repeatable: false, blocks: longestDeletion })) !== 0;
  }

  /** With all its records, groups and settings. False if there was none. */
  async deleteTopic(topic: string): Promise<boolean> {
    return (await this.#nodes.call(["TDELETE", topic], { repeatable: false, blocks: longestDeletion })) !== 0;
  }

  /** Adds its job now, and gives the id. Null if there is no such schedule. */
  async runSchedule(name: string): Promise<string | null> {
    const id = await this.call(["CRON", "RUN", name]);
    return id === null ? null : String(id);
  }

  /** Until `resumeSchedule`, even if it is set again. False if there is none. */
  async pauseSchedule(name: string): Promise<boolean> {
    return (await this.call(["CRON", "PAUSE", name], { repeatable: true })) !== 0;
  }

  async resumeSchedule(name: string): Promise<boolean> {
    return (await this.call(["CRON", "RESUME", name], { repeatable: true })) !== 0;
  }

  /** Replaces the tenant's own limits. */
  async limitTenant(queue: string, tenant: string, { concurrency, rate }: TenantLimits = {}): Promise<void> {
    await this.call(["QLIMIT", queue, tenant, ...named({ CONCURRENCY: concurrency, RATE: rate })], { repeatable: true });
  }

  /** Of the tenants that have their own. */
  async tenantLimits(queue: string): Promise<TenantInfo[]> {
    return ((await this.call(["QLIMITS", queue], { repeatable: true })) as Reply[][]).map(toTenantInfo);
  }

  async workers(): Promise<WorkerInfo[]> {
    return ((await this.call(["WORKERS"], { repeatable: true })) as Reply[][]).map(toWorkerInfo);
  }

  /** Has the workers of that name finish their jobs and stop. Gives how many there are. */
  async drain(worker: string): Promise<number> {
    return Number(await this.call(["DRAIN", worker]));
  }

  /** Any other command that does not wait. */
  call(words: Word[], { repeatable = false } = {}): Promise<Reply> {
    return this.#nodes.call(words, { repeatable });
  }

  close(): void {
    this.#nodes.close();
    this.#waiting.close();
  }
}
