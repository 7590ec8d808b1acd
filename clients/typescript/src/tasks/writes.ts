// The items that a handler has written to its streams, until they are stored.

import type { Word } from "../resp.js";

/** A writer that is more bytes ahead than this has to wait. */
const mostAhead = 4 << 20;
/** What an item costs beside its own bytes. */
const overhead = 64;
const batchItems = 10_000;
const batchBytes = 8 << 20;

interface Write {
  words: Word[];
  size: number;
}

export class Writes {
  /** From the grant: what was written at a lower position is stored already. */
  written = 0;

  #unsent: Write[] = [];
  /** The bytes that are unsent or under way. */
  #ahead = 0;
  #droppedLines = 0;
  #position = 0;
  #index = 0;
  #closed = false;
  #waiting: (() => void)[] = [];

  get count(): number {
    return this.#unsent.length;
  }

  /** Whether one exchange takes all that is unsent. */
  get fitOneExchange(): boolean {
    return this.#unsent.length <= batchItems && this.#ahead <= batchBytes;
  }

  get full(): boolean {
    return this.#ahead > mostAhead;
  }

  /**
   * A write outside any action is made again by each replay. So it has the journal's `position` and
   * a number, by which the cluster knows a repeat. With `mayDrop` it is only counted if there is no room.
   */
  add(stream: string, item: string | Uint8Array, position: number | undefined, { mayDrop = false } = {}): void {
    const words: Word[] = ["WRITE", stream, item];
    if (position !== undefined) {
      if (position !== this.#position) [this.#position, this.#index] = [position, 0];
      words.push("AFTER", position, this.#index++);
      if (position < this.written) return;
    }
    if (this.#closed) return;
    if (mayDrop && this.full) this.#droppedLines++;
    else this.#push(words, Buffer.byteLength(item));
  }

  /** Resolves when the writer may go on. */
  room(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Moves as many of the oldest into `words` as one exchange takes, and returns their bytes. */
  take(words: Word[]): number {
    let [items, bytes] = [0, 0];
    for (const write of this.#unsent) {
      if (items === batchItems || bytes + write.size > batchBytes) break;
      words.push(...write.words);
      items++;
      bytes += write.size;
    }
    this.#unsent.splice(0, items);
    return bytes;
  }

  /** What `take` gave is stored. */
  stored(bytes: number): void {
    this.#ahead -= bytes;
    if (this.full) return;
    if (this.#droppedLines > 0) {
      const line = `(${this.#droppedLines} lines were dropped: they came faster than they could be stored)`;
      this.#droppedLines = 0;
      this.#push(["WRITE", "log", line], line.length);
    }
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** Drops these and all later ones, which can no longer be stored. */
  close(): void {
    this.#closed = true;
    this.#unsent = [];
    this.#droppedLines = 0;
    this.stored(this.#ahead);
  }

  #push(words: Word[], bytes: number): void {
    this.#unsent.push({ words, size: bytes + overhead });
    this.#ahead += bytes + overhead;
  }
}
