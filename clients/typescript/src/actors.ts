// A durable actor, as it is seen from outside its mailbox.

import { dumpState, loadState } from "./activation.js";
import type { Client } from "./client.js";
import { AskFailed, AskTimeout } from "./errors.js";
import type { Messages } from "./messages.js";
import type { Reply, Word } from "./resp.js";
import { deadlineOf, fields, named, Payload, type Duration, type JobOptions, type Outcome } from "./values.js";

export interface ActorInfo<State = unknown> {
  queue: string;
  key: string;
  /** Decoded when it is read. A listing has this and `timers` only `withState`. */
  readonly state: State | undefined;
  stateBytes: number;
  timerCount: number;
  /** The earliest first. */
  timers: ActorTimer[];
  /** How many messages are unfinished. */
  mailbox: number;
  /** The id of the first of them. */
  current: string | null;
  /** When a message last succeeded. */
  handled: Date | null;
  /** The worker of its present or last message. */
  worker: string;
  /** Whether that worker is running it, or should have it in memory. */
  active: boolean;
}

export interface ActorTimer {
  name: string;
  dueInMs: number;
  body: Payload;
  /** Whether its body is in the mailbox. */
  fired: boolean;
}

function toInfo<State>(pairs: Reply[]): ActorInfo<State> {
  const shown = fields(pairs);
  return {
    queue: String(shown.queue),
    key: String(shown.key),
    // One state that does not decode is not to end a listing.
    get state() {
      return loadState((shown.state ?? null) as Buffer | null) as State | undefined;
    },
    stateBytes: Number(shown["state-bytes"]),
    timerCount: Number(shown["timer-count"]),
    timers: ((shown.timers ?? []) as Reply[][]).map(([name, dueIn, body, fired]) => ({
      name: String(name),
      dueInMs: Number(dueIn),
      body: new Payload((body ?? Buffer.alloc(0)) as Buffer),
      fired: fired === 1,
    })),
    mailbox: Number(shown.mailbox),
    current: shown.current ? String(shown.current) : null,
    handled: shown.handled ? new Date(Number(shown.handled)) : null,
    worker: String(shown.worker ?? ""),
    active: shown.active === 1,
  };
}

/** A key of a queue. It exists once it is spoken to. */
export class Actor<State = unknown> {
  readonly #client: Client;
  readonly #messages: Messages;

  /** @internal */
  constructor(client: Client, messages: Messages, readonly queue: string, readonly key: string) {
    this.#client = client;
    this.#messages = messages;
  }

  /** Gives the message's id once it is stored. It is repeated as `Client.add` is. */
  tell(body?: unknown, options: JobOptions = {}): Promise<string> {
    return this.#messages.tell(this.queue, this.key, body, options);
  }

  /** The reply. It throws `AskFailed`, or `AskTimeout`, after which the message still waits. */
  async ask(body?: unknown, { timeout, ...options }: JobOptions & { timeout?: Duration } = {}): Promise<Payload> {
    const [id, ended] = await this.#messages.ask(this.queue, this.key, body, options, deadlineOf(timeout));
    if (ended) return replyOf({ ...ended, id });
    throw new AskTimeout(id, ...(await holdUpOf(this.#client, id)));
  }

  /** The committed state, if it has one. It does not wait for the mailbox. */
  async state(): Promise<State | undefined> {
    return loadState((await this.#read("STATE")) as Buffer | null) as State | undefined;
  }

  /** Null if it has no state, timer or message. */
  async show(): Promise<ActorInfo<State> | null> {
    const shown = await this.#read("ASHOW");
    return Array.isArray(shown) ? toInfo(shown) : null;
  }

  /**
   * Replaces the state; `undefined` forgets it. Says whether it had a state or a timer. With `ifNew`,
   * one that had is left as it is.
   */
  async set(state: State | undefined, { ifNew = false } = {}): Promise<boolean> {
    const stored = dumpState(state);
    return this.#change("ASET", ...(stored === undefined ? ["FORGET"] : ["STATE", stored]), ...(ifNew ? ["IFNEW"] : []));
  }

  /** Drops its state and timers, but not its mailbox. Says whether it had any. */
  delete(): Promise<boolean> {
    return this.#change("ADELETE");
  }

  #read(command: string): Promise<Reply> {
    return this.#client.call([command, this.queue, this.key], { repeatable: true });
  }

  async #change(command: string, ...words: Word[]): Promise<boolean> {
    return (await this.#client.call([command, this.queue, this.key, ...words])) !== 0;
  }
}

export interface ScanOptions {
  prefix?: string;
  withState?: boolean;
}

export async function* scan<State>(
  client: Client,
  queue: string,
  { prefix, withState }: ScanOptions,
): AsyncGenerator<ActorInfo<State>, void> {
  const words = ["ASCAN", queue, ...named({ PREFIX: prefix || undefined }), ...(withState ? ["WITHSTATE"] : [])];
  let after: Buffer | undefined;
  do {
    const page = await client.call([...words, ...named({ AFTER: after })], { repeatable: true });
    const [next, actors] = page as [Buffer | null, Reply[][]];
    yield* actors.map(toInfo<State>);
    after = next ?? undefined;
  } while (after?.length);
}

export const toActor = (key: string, options: JobOptions): JobOptions => ({ ...options, key, actor: true });

export function replyOf(message: Outcome & { id: string }, step?: string): Payload {
  if (message.status !== "succeeded") throw new AskFailed(message.id, message.status, message.error, step);
  return message.result;
}

/** A job's status, what it waits for, and its last error. */
export async function holdUpOf(client: Client, id: string): Promise<string[]> {
  const shown = await client.show(id).catch(() => null);
  return ["status", "waiting-for", "error"].map((field) => String(shown?.[field] ?? ""));
}
