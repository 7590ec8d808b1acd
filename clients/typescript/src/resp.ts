// One connection to one node. Commands are pipelined, and answered in order.

import type { Socket } from "node:net";
import { clearTimeout, nextTick, setImmediate, setTimeout } from "./clock.js";
import { Parser, type Reply } from "./parser.js";

export type { Reply };
export type Word = string | number | Uint8Array;

/** A command as it is sent. */
export type Request = string | Uint8Array;

export function frame(words: Word[]): Request {
  let parts: Uint8Array[] | undefined;
  let text = `*${words.length}\r\n`;
  for (const word of words) {
    if (ArrayBuffer.isView(word)) {
      (parts ??= []).push(Buffer.from(`${text}$${word.length}\r\n`), word);
      text = "\r\n";
    } else {
      const string = String(word);
      text += `$${Buffer.byteLength(string)}\r\n${string}\r\n`;
    }
  }
  return parts ? Buffer.concat([...parts, Buffer.from(text)]) : text;
}

interface Asked {
  resolve(reply: Reply): void;
  reject(error: Error): void;
  timeout: number;
  next?: Asked;
}

/** A silence is counted in this many parts. However long the loop is blocked, that is only one. */
const parts = 4;
const longestTimer = 2 ** 31 - 1;
/** Short commands are joined up to this many characters. */
const longestText = 64 << 10;

export class Connection {
  readonly #socket: Socket;
  #first?: Asked;
  #last?: Asked;
  #unsent = "";
  #corked = false;
  #timer?: NodeJS.Timeout;
  #timeout = 0;
  #silentParts = 0;
  #retired = false;

  constructor(socket: Socket, readonly address: string) {
    // The timer keeps the process alive while an answer is due, and nothing does otherwise.
    this.#socket = socket.setNoDelay().unref();
    const parser = new Parser((reply) => {
      const asked = this.#first;
      if (!asked) return;
      this.#first = asked.next;
      if (!this.#first) this.#last = undefined;
      // One that has grown old would keep all after it from the young collector.
      asked.next = undefined;
      asked.resolve(reply);
    });
    socket.on("data", (data: Buffer) => {
      try {
        parser.read(data);
        this.#watch();
      } catch (error) {
        this.destroy(error as Error);
      }
    });
    socket.on("error", (error) => this.destroy(error));
    for (const event of ["end", "close"]) socket.on(event, () => this.destroy());
  }

  get open(): boolean {
    return !this.#socket.destroyed && !this.#retired;
  }

  /** The commands of one tick share a system call. */
  ask(request: Request, timeout: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.#socket.destroyed) return reject(new Error("the connection closed"));
      const [before, asked] = [this.#last, { resolve, reject, timeout, next: undefined }];
      this.#last = asked;
      if (before) before.next = asked;
      else {
        this.#first = asked;
        this.#watch();
      }
      if (!this.#corked) {
        this.#corked = true;
        this.#socket.cork();
        nextTick(this.#flush);
      }
      if (typeof request !== "string" || this.#unsent.length > longestText) this.#write();
      if (typeof request === "string") this.#unsent += request;
      else this.#socket.write(request);
    });
  }

  /** Closes once all that was asked is answered. */
  retire(): void {
    this.#retired = true;
    if (!this.#first) this.destroy();
  }

  /** Closes the sending side, after which a node answers what waits. */
  stopWaiting(): void {
    this.#retired = true;
    this.#write();
    this.#socket.end();
  }

  destroy(error = new Error("the connection closed")): void {
    clearTimeout(this.#timer);
    this.#socket.destroy();
    for (let asked = this.#first; asked; asked = asked.next) asked.reject(error);
    this.#first = this.#last = undefined;
  }

  readonly #flush = (): void => {
    this.#corked = false;
    this.#write();
    this.#socket.uncork();
  };

  #write(): void {
    if (this.#unsent) this.#socket.write(this.#unsent);
    this.#unsent = "";
  }

  /** The time limit is on silence, so a long pipeline that moves does not run into it. */
  #watch(): void {
    this.#silentParts = 0;
    if (!this.#first) return this.#retired ? this.destroy() : void this.#timer?.unref();
    if (this.#timer && this.#timeout === this.#first.timeout) return void this.#timer.refresh().ref();
    clearTimeout(this.#timer);
    this.#timeout = this.#first.timeout;
    this.#timer = setTimeout(this.#ring, Math.min(Math.ceil(this.#timeout / parts), longestTimer));
  }

  readonly #ring = (): void => {
    if (!this.#first) return;
    if (++this.#silentParts < parts) return void this.#timer?.refresh();
    // Timers come before reads, and the answer may have come while the loop was blocked.
    setImmediate(() => {
      if (this.#silentParts >= parts) this.destroy(new Error("timed out"));
    });
  };
}
