// What one run knows of its task: the entries that it has not asked for yet, the names that it has
// used, and the answers that wait for their turn.

import type { Frame } from "./frame.js";
import { isAnswer, sizeOf, type Entry, type Kind } from "./record.js";

/** A call of the handler's that waits for an entry. */
export interface Call {
  frame: Frame | undefined;
  resolve(entry: Entry): void;
}

/** Undos have names of their own. */
const keyOf = (kind: Kind, name: string): string => (kind === "undo" ? `\0${name}` : name);

export class Journal {
  /** Roughly the bytes of all entries that the run has been given. */
  size = 0;
  /** The greatest order among the answers that were delivered outside any action. Writes are placed by it. */
  position = 0;
  /** How many answers have been delivered. */
  delivered = 0;
  /** The failed steps that were delivered since the handler last began a call. */
  readonly failedSteps: string[] = [];

  readonly #unread = new Map<string, Entry>();
  readonly #used = new Set<string>();
  /** Lowest order first. */
  readonly #answers: { call: Call; entry: Entry }[] = [];
  #latestRecorded = 0;
  #latestDelivered = 0;

  load(entries: Entry[]): void {
    for (const entry of entries) {
      this.keep(entry);
      this.size += sizeOf(entry);
      if (isAnswer(entry)) this.#latestRecorded = Math.max(this.#latestRecorded, entry.order);
    }
  }

  /** Whether the handler has yet to reach the latest answer of an earlier run. */
  get replaying(): boolean {
    return this.#latestDelivered < this.#latestRecorded;
  }

  /** The order for an answer that has just come without one. */
  get latest(): number {
    return Math.max(this.#latestRecorded, this.#latestDelivered);
  }

  keep(entry: Entry): void {
    this.#unread.set(keyOf(entry.kind, entry.name), entry);
  }

  peek(kind: Kind, name: string): Entry | undefined {
    return this.#unread.get(keyOf(kind, name));
  }

  forget(kind: Kind, name: string): void {
    this.#unread.delete(keyOf(kind, name));
  }

  /** Uses a name up. False if it is used already. */
  use(kind: Kind, name: string, frame: Frame | undefined): boolean {
    const key = keyOf(kind, name);
    if (this.#used.has(key)) return false;
    this.#used.add(key);
    frame?.taken.set(key, this.#unread.get(key));
    this.#unread.delete(key);
    return true;
  }

  /** Lets a name be used again, since nothing was recorded for it. */
  free(kind: Kind, name: string): void {
    this.#used.delete(keyOf(kind, name));
  }

  /** Has the next run of a frame that failed replay what this one did. */
  rewind(frame: Frame): void {
    for (const [key, entry] of frame.taken) {
      this.#used.delete(key);
      if (entry) this.#unread.set(key, entry);
    }
  }

  /** Puts an answer in line for delivery. */
  answer(call: Call, entry: Entry): void {
    let [low, high] = [0, this.#answers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#answers[middle]?.entry.order ?? 0) <= entry.order) low = middle + 1;
      else high = middle;
    }
    if (low === this.#answers.length) this.#answers.push({ call, entry });
    else this.#answers.splice(low, 0, { call, entry });
  }

  /** The answer that is to be delivered next. */
  get next(): Entry | undefined {
    return this.#answers[0]?.entry;
  }

  /** Where the calls were made whose answers are in line. */
  *answeredFrames(): Iterable<Frame | undefined> {
    for (const { call } of this.#answers) yield call.frame;
  }

  deliver(): void {
    const next = this.#answers.shift();
    if (!next) return;
    const { call, entry } = next;
    const { kind, name, order } = entry;
    if (call.frame?.state === "failed") return this.keep(entry);
    if (order > this.#latestRecorded || order === 0) this.size += sizeOf(entry);
    if (call.frame?.taken.has(keyOf(kind, name))) call.frame.taken.set(keyOf(kind, name), entry);
    if (entry.state === "failed") this.failedSteps.push(name);
    if (isAnswer(entry)) {
      this.#latestDelivered = Math.max(this.#latestDelivered, order);
      if (!call.frame?.inStep && kind !== "child" && kind !== "undo") this.position = Math.max(this.position, order);
    }
    this.delivered++;
    call.resolve(entry);
  }
}
