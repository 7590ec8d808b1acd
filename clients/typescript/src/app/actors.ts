// A kind of durable actor, and the messages that it takes.

import { isDeepStrictEqual } from "node:util";
import { holdUpOf } from "../actors.js";
import { AskFailed, AskTimeout } from "../errors.js";
import { checkHandler } from "../handlers.js";
import type { Job } from "../job.js";
import type { Duration, JobOptions } from "../values.js";
import { Codec, readJson, type Schemas } from "./codec.js";
import { Invalid } from "./errors.js";
import { JobHandle } from "./handle.js";
import type { JobHandler } from "./jobs.js";
import type { Queue, Registry } from "./registry.js";
import type { Json, Plain, Schema } from "./schema.js";
import type { Sender } from "./sender.js";
import { defaultsOf, queueCommands, settingsAndHandler, withDefaults, type Settings } from "./settings.js";

/** A message's job. Its `key` names the actor, and its `state` is never missing. */
export type ActorJob<State> = Job<State> & { state: State };

export type MessageOptions = Omit<JobOptions, "key" | "name" | "unique" | "debounce" | "actor">;

type Handler<State, Input, Output> = JobHandler<Input, Output, ActorJob<State>>;
type Receiver = (value: unknown, job: Job) => unknown;

/** The names that C++ allows. */
const messageName = /^[ !#-[\]-~]{1,256}$/;

export class ActorType<State> {
  readonly #sender: Sender;
  readonly #defaults: JobOptions;
  readonly #queue: Queue;
  /** As JSON, so that each new actor gets its own copy. */
  readonly #initial: string;
  readonly #receivers = new Map<string, Receiver | undefined>();

  /** @internal */
  constructor(sender: Sender, registry: Registry, readonly name: string, { state, ...settings }: Settings & { state: State }) {
    if (state === undefined || state === null || typeof state === "function")
      throw new TypeError(`actor '${name}' needs the { state } with which each one starts`);
    this.#initial = JSON.stringify(state);
    // A copy, since the two may be of different realms, as under Jest.
    if (!isDeepStrictEqual(structuredClone(state), structuredClone(JSON.parse(this.#initial))))
      throw new TypeError(`the state of actor '${name}' may hold only what JSON can`);
    this.#sender = sender;
    this.#defaults = defaultsOf(settings, `actor '${name}'`);
    this.#queue = registry.addQueue(name, true, queueCommands(name, settings));
  }

  /** Declares a message, as `App.job` does a job. What its handler returns is the reply. */
  message<Input = void, Output = void>(
    name: string,
    handler?: Handler<State, Input, Output>,
  ): MessageType<State, Plain<Input>, Json<Output>, Input, Output>;
  message<Input, Parsed, Output, Reply>(
    name: string,
    schemas: { input: Schema<Input, Parsed>; output: Schema<Output, Reply> },
    handler?: Handler<State, Parsed, NoInfer<Output>>,
  ): MessageType<State, Input, Reply, Parsed, Output>;
  message<Input, Parsed, Output = void>(
    name: string,
    schemas: { input: Schema<Input, Parsed>; output?: undefined },
    handler?: Handler<State, Parsed, Output>,
  ): MessageType<State, Input, Json<Output>, Parsed, Output>;
  message<Output, Reply, Input = void>(
    name: string,
    schemas: { input?: undefined; output: Schema<Output, Reply> },
    handler?: Handler<State, Input, NoInfer<Output>>,
  ): MessageType<State, Plain<Input>, Reply, Input, Output>;
  message(name: string, second?: unknown, third?: unknown): unknown {
    const [schemas, handler] = settingsAndHandler(second, third);
    if (typeof name !== "string" || !messageName.test(name))
      throw new TypeError("a message's name has 1 to 256 ASCII characters, without quotes or backslashes");
    const codec = new Codec(this.name, schemas as Schemas, name);
    if (this.#receivers.has(name)) throw new Error(`${codec.label} is declared twice`);
    this.#receivers.set(name, undefined);
    const message = new MessageType<unknown, unknown, unknown>(this.#sender, codec, this.#defaults, (receiver) => {
      if (this.#receivers.get(name)) throw new Error(`${codec.label} already has a handler`);
      this.#receivers.set(name, receiver);
      this.#queue.run = (job) => this.#receive(job);
    });
    return handler === undefined ? message : message.handle(handler as Handler<unknown, unknown, unknown>);
  }

  /** The committed state of one actor. It does not wait for the mailbox. */
  async state(key: string): Promise<State> {
    return (await this.#sender.client.actor<State>(this.name, key).state()) ?? (JSON.parse(this.#initial) as State);
  }

  /** In a handler: drops the stored state, so that the next message finds a new one. The timers stay. */
  forget(job: ActorJob<State>): void {
    (job as Job<State>).state = undefined;
  }

  async #receive(job: Job): Promise<unknown> {
    const body = readJson(job.body, `a message to '${this.name}'`);
    const parts = typeof body === "object" && body ? Object.entries(body) : [];
    const [name = "", value] = parts.length === 1 ? (parts[0] as [string, unknown]) : [];
    const receiver = this.#receivers.get(name);
    if (!receiver) {
      const handled = [...this.#receivers].flatMap(([known, has]) => (has ? known : []));
      throw new Invalid(`a message to '${this.name}' is {"NAME": value}, where NAME is one of ${handled.join(", ")}`);
    }
    if (!job.key) throw new Invalid(`a message to '${this.name}' needs the key of an actor`);

    const isNew = job.state === undefined;
    if (isNew) job.state = JSON.parse(this.#initial);
    const reply = await receiver(value, job);
    // A question to a key that nobody uses leaves nothing behind.
    if (isNew && JSON.stringify(job.state) === this.#initial) job.state = undefined;
    return reply;
  }
}

/** Callers send an `Input` and get a `Reply`. The handler is given a `Parsed` and returns an `Output`. */
export class MessageType<State, Input = void, Reply = void, Parsed = Input, Output = Reply> {
  readonly #sender: Sender;
  readonly #codec: Codec;
  readonly #defaults: JobOptions;
  readonly #register: (receiver: Receiver) => void;

  /** @internal */
  constructor(sender: Sender, codec: Codec, defaults: JobOptions, register: (receiver: Receiver) => void) {
    this.#sender = sender;
    this.#codec = codec;
    this.#defaults = defaults;
    this.#register = register;
  }

  /** Gives its handler to a message that was declared without one. */
  handle(handler: Handler<State, Parsed, Output>): this {
    checkHandler(handler);
    this.#register((value, job) => this.#codec.run(value, (input) => handler(input as Parsed, job as ActorJob<State>)));
    return this;
  }

  /** Resolves once the message is stored. */
  async tell(key: string, input: Input, options?: MessageOptions): Promise<JobHandle<Reply>> {
    return new JobHandle(this.#sender.client, this.#codec, await this.#send(key, input, options));
  }

  /** The reply. It throws `AskFailed`, or `AskTimeout`, after which the message still waits. */
  async ask(key: string, input: Input, { timeout, ...options }: MessageOptions & { timeout?: Duration } = {}): Promise<Reply> {
    const { client } = this.#sender;
    const id = await this.#send(key, input, options);
    const ended = await (timeout === undefined ? client.wait(id) : client.wait(id, timeout));
    if (!ended) throw new AskTimeout(id, ...(await holdUpOf(client, id)));
    if (ended.status !== "succeeded") throw new AskFailed(id, ended.status, ended.error);
    return this.#codec.result(ended.result) as Reply;
  }

  /** Sends it together with the success of `job`, or not at all. */
  tellFrom(job: Job, key: string, input: Input, options?: MessageOptions): void {
    job.tell(this.#codec.queue, key, this.#codec.checkedBody(input), withDefaults(this.#defaults, options));
  }

  /** Waits for the reply without a worker, and never asks twice. A second ask of one actor needs a `step` name. */
  askFrom(job: Job, key: string, input: Input, options?: MessageOptions & { step?: string }): Promise<Reply> {
    const reply = job.ask(this.#codec.queue, key, this.#codec.checkedBody(input), withDefaults(this.#defaults, options));
    return reply.then((stored) => this.#codec.result(stored) as Reply);
  }

  /** After `delay`, it joins the mailbox of the actor that handles `job`. It replaces the timer of that name. */
  setTimer(job: ActorJob<State>, name: string, delay: Duration, input: Input): void {
    if (job.queue !== this.#codec.queue) throw new TypeError(`${this.#codec.label} cannot be a timer of '${job.queue}'`);
    job.setTimer(name, delay, this.#codec.checkedBody(input));
  }

  #send(key: string, input: Input, options?: MessageOptions): Promise<string> {
    const all: JobOptions = withDefaults(this.#defaults, options);
    all.key = key;
    all.actor = true;
    return this.#sender.add(this.#codec, input, all);
  }
}
