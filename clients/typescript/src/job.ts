// What a handler sees of its job.

import { createHash } from "node:crypto";
import { format } from "node:util";
import type { Activation } from "./activation.js";
import { replyOf, toActor } from "./actors.js";
import { call } from "./handlers.js";
import type { Word } from "./resp.js";
import { checkName, waitFor } from "./tasks/calls.js";
import { addUndo, map, spawn, spawnEach, type ChildOptions, type MapOptions } from "./tasks/children.js";
import { checkpoint, loop, resume, turnOf, type LoopOptions } from "./tasks/loops.js";
import type { Entry } from "./tasks/record.js";
import type { Run } from "./tasks/run.js";
import { idempotencyKey, step, version, type StepOptions } from "./tasks/steps.js";
import { Watched } from "./tasks/watched.js";
import { encode, millis, named, newJobWords, Payload, span } from "./values.js";
import type { Child, Duration, JobOptions } from "./values.js";

/** What it returns is the job's result. */
export type Handler<State = unknown> = (job: Job<State>) => unknown;

type Action<T> = (idempotencyKey: string) => T | PromiseLike<T>;

export interface FirstOptions {
  /** The names of the signals to wait for. */
  signals?: string[];
  /** Also wait for a child to end. */
  child?: boolean;
  within?: Duration;
}

export type First =
  | { kind: "signal"; name: string; payload: Payload }
  | { kind: "child"; name: string; id: string }
  | { kind: "timeout" };

const largestItem = 1 << 20;
/** The cluster keeps 16 KiB of a line. */
const longestLine = 16 << 10;
const longestActorInName = 200;

function nameOfAsk(queue: string, key: string): string {
  const actor = `${queue}/${key}`;
  return `ask ${Buffer.byteLength(actor) <= longestActorInName ? actor : createHash("sha256").update(actor).digest("hex")}`;
}

const payloadOf = ({ value }: Entry): Payload => new Payload(value as Buffer);

/**
 * What is recorded under a name gives the same answer ever after, so a handler can start from its
 * top on any worker and come to where it was. A run may use each name once.
 */
export class Job<State = unknown> {
  readonly queue: string;
  readonly id: string;
  readonly body: Payload;
  readonly attempt: number;
  readonly key: string;
  readonly tenant: string;
  readonly needs: ReadonlyMap<string, number>;
  readonly traceparent: string;
  readonly #run: Run;
  readonly #activation: Activation | undefined;
  readonly #prefix: string;

  /** @internal */
  constructor(run: Run, activation: Activation | undefined, prefix = "") {
    const { grant, needs } = run.lease;
    this.queue = grant.queue;
    this.id = grant.id;
    this.body = new Payload(grant.body);
    this.attempt = grant.attempt;
    this.key = grant.key ?? "";
    this.tenant = grant.tenant ?? "";
    this.needs = needs;
    this.traceparent = grant.traceparent ?? "";
    this.#run = run;
    this.#activation = activation;
    this.#prefix = prefix;
  }

  /**
   * Aborts when the job is cancelled or at its max-run, its lease is lost, the worker's grace is
   * over, or the handler is dropped while its task waits.
   */
  get stop(): AbortSignal {
    return this.#run.stop;
  }

  /** The same job, with "PREFIX/" before the name of each step. Signals keep their names. */
  scope(prefix: string): Job<State> {
    const name = this.#named(prefix);
    checkName("a scope", name);
    return new Job(this.#run, this.#activation, `${name}/`);
  }

  /** The version with which this task began, where `current` is the code's. Call it before any step. */
  version(current: number): number {
    return version(this.#run, current);
  }

  /**
   * Calls `action` with the step's idempotency key, unless its value is recorded. The value is
   * stored as JSON. One that would not come back the same, such as a `Date`, parks the task.
   */
  step<T>(name: string, action: Action<T>, options?: StepOptions & { since?: undefined }): Promise<T>;
  step<T>(name: string, action: Action<T>, options: StepOptions): Promise<T | undefined>;
  step(name: string, action: Action<unknown>, options: StepOptions = {}): Promise<unknown> {
    return Watched.of((audience) => step(this.#run, audience, this.#named(name), action, options));
  }

  /** The same at every attempt, until a redrive has the step done afresh. */
  idempotencyKey(step: string): string {
    return idempotencyKey(this.#run, this.#named(step));
  }

  /** Sleeps without holding a worker. */
  sleep(name: string, duration: Duration): Promise<void> {
    return Watched.of<void>(async (audience) => {
      const words = ["sleep", "WITHIN", `${millis(duration)}ms`];
      await waitFor(this.#run, "sleep", { name: this.#named(name), words, audience });
    });
  }

  /** The oldest unused signal, by default of the step's name; null if `within` passes. */
  awaitSignal(
    name: string,
    { signal = name, within }: { signal?: string; within?: Duration } = {},
  ): Promise<Payload | null> {
    return Watched.of(async (audience) => {
      checkName("a signal", signal);
      const words = ["await", "SIGNAL", signal, ...named({ WITHIN: span(within) })];
      const request = { name: this.#named(name), words, signal: within ? undefined : signal, audience };
      const entry = await waitFor(this.#run, "await", request);
      return entry.state === "signal" ? payloadOf(entry) : null;
    });
  }

  /** Waits for whichever comes first, and uses up only that. */
  first(name: string, { signals = [], child = false, within }: FirstOptions): Promise<First> {
    return Watched.of<First>(async (audience) => {
      const words: Word[] = ["first", ...named({ WITHIN: span(within) })];
      for (const signal of signals) words.push("SIGNAL", signal);
      if (child) words.push("CHILD");
      if (!Array.isArray(signals)) throw new TypeError(`the signals of first '${name}' must be an array`);
      if (words.length === 1) throw new TypeError(`first '${name}' needs signals, child or within`);
      const entry = await waitFor(this.#run, "first", { name: this.#named(name), words, audience });
      if (entry.state === "signal") return { kind: "signal", name: entry.winner ?? "", payload: payloadOf(entry) };
      if (entry.state === "child") return { kind: "child", name: entry.winner ?? "", id: String(entry.value) };
      return { kind: "timeout" };
    });
  }

  /**
   * Calls `advance(state)` until it returns false, and gives the last state. `advance` changes the
   * state in place. That is checkpointed between turns, and a later attempt goes on from there.
   */
  loop<State extends object>(
    name: string,
    state: State,
    advance: (state: State) => boolean | Promise<boolean>,
    options: LoopOptions = {},
  ): Promise<State> {
    return Watched.of(async () => {
      if (typeof state !== "object" || !state)
        throw new TypeError(`the state of loop '${name}' must be an object, which its turns change`);
      return loop(this.#run, this.#named(name), state, (now) => turnOf(name, advance, now), options);
    });
  }

  /**
   * A loop that visits each item, and shows "N of M" as progress. Only the position is recorded, so
   * the items must be the same at each attempt.
   */
  forEach<T>(
    name: string,
    items: Iterable<T>,
    visit: (item: T, index: number) => unknown,
    options: LoopOptions = {},
  ): Promise<void> {
    return Watched.of<void>(async () => {
      const all = [...items];
      const advance = async (done: number): Promise<[number, boolean]> => {
        if (done >= all.length) return [done, false];
        await call("a loop's turn", (index) => visit(all[index] as T, index), done++);
        this.#run.progress(`${done} of ${all.length}`);
        return [done, done < all.length];
      };
      await loop(this.#run, this.#named(name), 0, advance, options);
    });
  }

  /** Records how far a loop has come, as JSON. Unlike a step, it replaces what was there. */
  checkpoint(name: string, state: unknown, { progress }: { progress?: string } = {}): Promise<void> {
    if (progress !== undefined) this.#run.progress(progress);
    return Watched.of<void>(() => checkpoint(this.#run, this.#named(name), state));
  }

  /** The latest checkpoint of that name, or else `start`. */
  resume<T>(name: string, start: T): Promise<T> {
    return Watched.of(() => resume(this.#run, this.#named(name), start) as Promise<T>);
  }

  /** Starts a child, and returns its id. */
  spawn(name: string, queue: string, body?: unknown, options: ChildOptions = {}): Promise<string> {
    return Watched.of(() => spawn(this.#run, this.#named(name), queue, body, options));
  }

  /** Starts the children "NAME/0", "NAME/1" and so on, and returns how many they are. */
  spawnMany(name: string, queue: string, bodies: Iterable<unknown>, options: ChildOptions = {}): Promise<number> {
    return this.step(name, () => spawnEach(this.#run, this.#named(name), queue, bodies, options));
  }

  /** Runs a child for each item, and gives how they ended, in the items' order. No other join sees them. */
  map(name: string, queue: string, items: Iterable<unknown>, options: MapOptions = {}): Promise<Child[]> {
    return Watched.of((audience) => map(this.#run, audience, this.#named(name), queue, items, options));
  }

  /** The children that no earlier join returned, once all have ended. */
  joinAll(name: string): Promise<Child[]> {
    return this.#join(name, ["join"]);
  }

  /** Those that have ended, once one has; none if none is left. */
  joinAny(name: string): Promise<Child[]> {
    return this.#join(name, ["join", "ANY"]);
  }

  /** Records a job to run if this one dies, expires or is cancelled. */
  undo(name: string, queue: string, body?: unknown, options: JobOptions = {}): Promise<void> {
    return Watched.of<void>(() => addUndo(this.#run, this.#run.enter(), this.#named(name), queue, body, options));
  }

  /** Adds a job together with this one's success, or not at all. */
  followUp(queue: string, body?: unknown, options: JobOptions = {}): void {
    this.#run.followUps.push("THEN", queue, encode(body), ...newJobWords(options));
  }

  /** Appends a record together with this job's success, or not at all. */
  emit(topic: string, body: unknown, { key }: { key?: string } = {}): void {
    this.#run.followUps.push("EMIT", topic, encode(body), ...named({ KEY: key }));
  }

  /**
   * The actor's state, if it has one. Change it in place or assign it; `undefined` forgets it. Like its
   * timers and tells, that takes effect together with this job's success, or not at all.
   */
  get state(): State | undefined {
    return this.#actor().state as State | undefined;
  }

  set state(state: State | undefined) {
    this.#actor().state = state;
  }

  /** After `delay`, the body joins this actor's mailbox. It replaces the timer of its name. */
  setTimer(name: string, delay: Duration, body?: unknown): void {
    this.#actor().setTimer(name, delay, body);
  }

  cancelTimer(name: string): void {
    this.#actor().cancelTimer(name);
  }

  tell(queue: string, key: string, body?: unknown, options: JobOptions = {}): void {
    this.followUp(queue, body, toActor(key, options));
  }

  /**
   * Waits for an actor's reply, or throws `AskFailed`. A replay does not ask again. The step is named
   * after the actor, so a second ask of the same one needs a `step`.
   */
  ask(queue: string, key: string, body?: unknown, options: JobOptions & { step?: string } = {}): Promise<Payload> {
    return Watched.of(async (audience) => {
      const name = this.#named(options.step ?? nameOfAsk(queue, key));
      const [ended] = await map(this.#run, audience, name, queue, [body], toActor(key, options));
      return replyOf(ended as Child, name);
    });
  }

  /** It shows within about 100 ms, and before the task waits or ends. */
  progress(report: string): Promise<void> {
    this.#run.progress(String(report));
    return Watched.of<void>(() => this.#run.pace());
  }

  /** Appends to one of the job's streams. It waits only if more than 4 MiB are yet to be stored. */
  write(stream: string, item: unknown): Promise<void> {
    checkName("a stream", stream);
    const encoded = encode(item);
    if (Buffer.byteLength(encoded) > largestItem) throw new RangeError(`an item of stream '${stream}' is over 1 MiB`);
    // The caller may fill its buffer again before this one is sent.
    this.#run.write(stream, typeof encoded === "string" ? encoded : Buffer.from(encoded));
    return Watched.of<void>(() => this.#run.pace());
  }

  /** Appends a line to the stream `log`. It takes what `console.log` takes. */
  log(...parts: unknown[]): void {
    this.#run.write("log", format(...parts).slice(0, longestLine), { mayDrop: true });
  }

  #actor(): Activation {
    if (this.#activation) return this.#activation;
    throw new TypeError("only an actor has a state and timers: the job needs a key, and work() needs { actors: true }");
  }

  /** A number will do for a name. Anything else stays as it is, to be refused. */
  #named(name: string): string {
    return typeof name === "number" || (typeof name === "string" && name) ? this.#prefix + name : name;
  }

  #join(name: string, words: Word[]): Promise<Child[]> {
    return Watched.of(async (audience) => {
      const { children = [] } = await waitFor(this.#run, "join", { name: this.#named(name), words, audience });
      return children;
    });
  }
}
