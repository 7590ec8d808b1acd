// One attempt at a job: what its handler sees, and how its end is reported.

import { setTimeout as pause } from "node:timers/promises";
import { endsLease, Fatal, Interrupted, isOutage, MusterError, RetryAfter } from "./errors.js";
import { call } from "./handlers.js";
import type { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { encode, fields, millis, named, optionWords, outcome, Payload, readAmounts, span, toJson } from "./values.js";
import type { Child, Duration, JobOptions } from "./values.js";

/** What it returns is the job's result. */
export type Handler = (job: Job) => unknown;

/**
 * The handler starts from its top at each attempt and after each wait. What is recorded under a
 * name gives the same answer ever after.
 */
export class Job {
  readonly queue: string;
  readonly id: string;
  readonly body: Payload;
  readonly attempt: number;
  readonly key: string;
  readonly tenant: string;
  readonly needs: ReadonlyMap<string, number>;
  readonly traceparent: string;
  /** @internal */
  readonly token: string;
  readonly #nodes: Nodes;
  readonly #round: number;
  readonly #stop = new AbortController();
  readonly #followUps: Word[] = [];
  #held = true;
  #failedStep?: { error: unknown; name: string; attempts?: number };

  /** @internal */
  constructor(nodes: Nodes, [queue, id, body, ...pairs]: Reply[]) {
    const details = fields(pairs);
    this.queue = String(queue);
    this.id = String(id);
    this.body = new Payload(body as Uint8Array);
    this.attempt = Number(details.attempt);
    this.key = String(details.key);
    this.tenant = String(details.tenant);
    this.needs = readAmounts(String(details.needs));
    this.traceparent = String(details.traceparent);
    this.token = String(details.lease);
    this.#round = Number(details.round);
    this.#nodes = nodes;
  }

  /** Aborts when the job is cancelled, its lease is lost, or the worker's grace is over. */
  get stop(): AbortSignal {
    return this.#stop.signal;
  }

  /**
   * Calls `action` with the step's idempotency key, unless its value is recorded. The value is
   * stored as JSON, and read back from that the first time too. With `attempts`, the step's
   * failures use those and none of the job's.
   */
  async step<T>(
    name: string,
    action: (key: string) => T | Promise<T>,
    { attempts }: { attempts?: number } = {},
  ): Promise<T> {
    let stored = await this.#ask("STEPGET", [name]);
    if (stored === null) {
      let value;
      try {
        value = toJson(await call("the action", action, this.idempotencyKey(name))) ?? "";
      } catch (error) {
        this.#failedStep = { error, name, attempts };
        throw error;
      }
      stored = await this.#ask("STEPSET", [name, value]);
    }
    const json = String(stored);
    return (json ? JSON.parse(json) : undefined) as T;
  }

  /** Records how far a loop has come, as JSON. Unlike a step, it replaces what was there. */
  async checkpoint(name: string, state: unknown, { progress }: { progress?: string } = {}): Promise<void> {
    await this.#ask("CHECKPOINT", [name, toJson(state) ?? "null", ...named({ PROGRESS: progress })]);
  }

  /** The latest checkpoint of that name, or else `start`. */
  async resume<T>(name: string, start: T): Promise<T> {
    const stored = await this.#ask("STEPGET", [name]);
    return stored === null ? start : (JSON.parse(String(stored)) as T);
  }

  /** The same at every attempt, until a redrive has the step done afresh. */
  idempotencyKey(step: string): string {
    return `${this.id}/${this.#round}/${step}`;
  }

  /** Sleeps without holding a worker. */
  async sleep(name: string, duration: Duration): Promise<void> {
    await this.#ask("SLEEP", [name, `${millis(duration)}ms`]);
  }

  /** The oldest unused signal, by default of the step's name; null if `within` passes. */
  async awaitSignal(
    name: string,
    { signal, within }: { signal?: string; within?: Duration } = {},
  ): Promise<Payload | null> {
    const payload = await this.#ask("AWAIT", [name, ...named({ FOR: signal, WITHIN: span(within) })]);
    return payload === null ? null : new Payload(payload as Uint8Array);
  }

  /** Starts a child, and returns its id. With `failFast` its death cancels its siblings. */
  async spawn(
    name: string,
    queue: string,
    body?: unknown,
    options: JobOptions & { failFast?: boolean } = {},
  ): Promise<string> {
    const words = [name, queue, encode(body), ...optionWords(options)];
    return String(await this.#ask("SPAWN", options.failFast ? [...words, "FAILFAST"] : words));
  }

  /** The children that no earlier join returned, once all have ended. */
  joinAll(name: string): Promise<Child[]> {
    return this.#join([name]);
  }

  /** Those that have ended, once one has; none if none is left. */
  joinAny(name: string): Promise<Child[]> {
    return this.#join([name, "ANY"]);
  }

  /** Records a job to run if this one dies, expires or is cancelled. */
  async undo(name: string, queue: string, body?: unknown, options: JobOptions = {}): Promise<void> {
    await this.#ask("UNDO", [name, queue, encode(body), ...optionWords(options)]);
  }

  /** Adds a job together with this one's success, or not at all. */
  followUp(queue: string, body?: unknown, options: JobOptions = {}): void {
    this.#followUps.push("THEN", queue, encode(body), ...optionWords(options));
  }

  /** Appends a record together with this job's success, or not at all. */
  emit(topic: string, body: unknown, { key }: { key?: string } = {}): void {
    this.#followUps.push("EMIT", topic, encode(body), ...named({ KEY: key }));
  }

  async progress(report: string): Promise<void> {
    await this.#ask("WORKING", ["PROGRESS", report]);
  }

  /** @internal */
  interrupt(reason: string, { held }: { held: boolean }): void {
    this.#held &&= held;
    this.#stop.abort(new Interrupted(reason));
  }

  /** @internal */
  async run(handler: Handler): Promise<void> {
    try {
      try {
        const result = encode(await call("the handler", handler, this));
        await this.#ask("FINISH", ["RESULT", result, ...this.#followUps]);
      } catch (error) {
        await this.#fail(error);
      }
    } catch (error) {
      if (!this.stop.aborted) throw error;
      // What it did after the stop may have been cut short, so none of it counts.
      if (this.#held) await this.#nodes.call(["RELEASE", this.token], { repeatable: true, patience: 0 });
    }
  }

  async #fail(error: unknown): Promise<void> {
    const step = this.#failedStep?.error === error ? this.#failedStep : undefined;
    const trace = error instanceof Error ? (error.stack?.match(/\n {4}at .*/g) ?? []).join("") : "";
    const reason = `${step ? `step ${step.name}: ` : ""}${String(error)}${trace}`;
    const words: Word[] = ["ERROR", reason.slice(0, 8192)];
    if (error instanceof RetryAfter) words.push("DELAY", `${millis(error.delay)}ms`);
    if (error instanceof Fatal) await this.#ask("FAIL", [...words, "FATAL"]);
    else if (error instanceof MusterError && error.code === "CONFLICT")
      await this.#ask("FAIL", [...words, "PARK"]);
    else if (step?.attempts) await this.#ask("STEPFAIL", [step.name, step.attempts, ...words]);
    else await this.#ask("FAIL", words);
  }

  async #join(words: Word[]): Promise<Child[]> {
    const children: Child[] = [];
    for (;;) {
      const page = (await this.#ask("JOIN", [...words, "SKIP", children.length])) as Reply[][];
      if (page.length === 0) return children;
      for (const [name, id, status, said] of page)
        children.push({ name: String(name), id: String(id), ...outcome(status, said) });
    }
  }

  /** Asks until there is an answer. The worker interrupts it if the lease runs out meanwhile. */
  async #ask(command: string, words: Word[]): Promise<Reply> {
    for (;;) {
      this.stop.throwIfAborted();
      try {
        return await this.#nodes.call([command, this.token, ...words], { repeatable: true, patience: 0 });
      } catch (error) {
        if (endsLease(error)) this.interrupt(String(error), { held: false });
        else if (isOutage(error)) await pause(200);
        else throw error;
      }
    }
  }
}
