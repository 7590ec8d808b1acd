// Sends messages to actors, in the order of the calls.
//
// ASK stores a message and waits for its reply in one round trip, but on a connection of its own,
// where a later message could overtake it. So it is used only when nothing else is on its way to
// that actor, and waits only briefly, since later messages wait for it.

import { isRepeatable } from "./adding.js";
import { performance } from "./clock.js";
import type { Nodes } from "./nodes.js";
import { frame, type Reply } from "./resp.js";
import { encode, newJobWords, outcome, type JobOptions, type Outcome } from "./values.js";
import type { Waiting } from "./waiting.js";

/** Milliseconds. WAITJOB goes on from there, and unlike ASK it can be repeated at another node. */
const longestAsk = 50;

/** The messages to one actor that are not known to be stored. */
interface Unstored {
  count: number;
  /** The ASK among them, which is the first. */
  asking?: Promise<unknown>;
}

export class Messages {
  readonly #unstored = new Map<string, Unstored>();

  constructor(readonly nodes: Nodes, readonly waiting: Waiting) {}

  async tell(queue: string, key: string, body: unknown, options: JobOptions): Promise<string> {
    const request = frame(["TELL", queue, key, encode(body), ...wordsOf(options)]);
    const actor = nameOf(queue, key);
    const unstored = this.#begin(actor);
    try {
      if (unstored.asking) await unstored.asking.catch(() => {});
      return String(await this.nodes.send(request, { repeatable: isRepeatable(options) }));
    } finally {
      this.#end(actor, unstored);
    }
  }

  /** The message's id, and how it has ended if that is by the deadline. */
  async ask(queue: string, key: string, body: unknown, options: JobOptions, deadline: number): Promise<[string, Outcome | null]> {
    const actor = nameOf(queue, key);
    const blocks = Math.ceil(Math.max(1, Math.min(longestAsk, deadline - performance.now())));
    const request = this.#unstored.has(actor) ? undefined : frame(["ASK", queue, key, encode(body), "TIMEOUT", blocks, ...wordsOf(options)]);
    if (request === undefined || !this.waiting.enter()) {
      const id = await this.tell(queue, key, body, options);
      return [id, await this.waiting.until(id, deadline)];
    }
    const unstored = this.#begin(actor);
    let reply;
    try {
      reply = await (unstored.asking = this.nodes.send(request, { repeatable: isRepeatable(options), blocks }));
    } finally {
      this.#end(actor, unstored);
      this.waiting.leave();
    }
    const [id, status, said] = reply as Reply[];
    return [String(id), status ? outcome(status, said) : await this.waiting.until(String(id), deadline)];
  }

  #begin(actor: string): Unstored {
    let unstored = this.#unstored.get(actor);
    if (!unstored) this.#unstored.set(actor, (unstored = { count: 0 }));
    unstored.count++;
    return unstored;
  }

  #end(actor: string, unstored: Unstored): void {
    if (--unstored.count === 0) this.#unstored.delete(actor);
  }
}

const nameOf = (queue: string, key: string): string => `${queue}\0${key}`;

const wordsOf = (options: JobOptions) => newJobWords({ ...options, key: undefined, actor: false });
