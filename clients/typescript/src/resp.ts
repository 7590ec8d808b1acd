// One connection to one node. Commands are pipelined, and answered in order.

import net from "node:net";
import tls from "node:tls";
import { MusterError } from "./errors.js";

export type Word = string | number | Uint8Array;

/** A refusal is a value here, since an array may hold some. */
export type Reply = Uint8Array | number | null | MusterError | Reply[];

const crlf = Buffer.from("\r\n");
const longestLine = 64 * 1024;

export function frame(words: Word[]): Uint8Array {
  const parts: Uint8Array[] = [Buffer.from(`*${words.length}\r\n`)];
  for (const word of words) {
    const data = word instanceof Uint8Array ? word : Buffer.from(String(word));
    parts.push(Buffer.from(`$${data.length}\r\n`), data, crlf);
  }
  return Buffer.concat(parts);
}

/** Each method yields when it needs more bytes, and is resumed with them. */
class Parser {
  #unread: Buffer = Buffer.alloc(0);

  *replies(deliver: (reply: Reply) => void): Generator<void, never, Buffer> {
    for (;;) deliver(yield* this.#reply());
  }

  *#reply(): Generator<void, Reply, Buffer> {
    let end;
    while ((end = this.#unread.indexOf(crlf)) < 0) {
      if (this.#unread.length > longestLine) throw new Error("the answer is not RESP");
      this.#unread = Buffer.concat([this.#unread, yield]);
    }
    const line = yield* this.#take(end);
    const [kind, rest] = [line.toString("latin1", 0, 1), line.subarray(1)];
    if (kind === "+") return rest;
    if (kind === "-") return new MusterError(rest.toString());
    const number = Number(rest.toString());
    if (!/[:$*]/.test(kind) || !Number.isInteger(number)) throw new Error("the answer is not RESP");
    if (kind === ":") return number;
    if (number < 0) return null;
    if (kind === "$") return yield* this.#take(number);
    const items: Reply[] = [];
    while (items.length < number) items.push(yield* this.#reply());
    return items;
  }

  /** That many bytes, and the line end after them. */
  *#take(size: number): Generator<void, Buffer, Buffer> {
    const parts = [this.#unread];
    for (let have = this.#unread.length; have < size + crlf.length; ) {
      const more = yield;
      parts.push(more);
      have += more.length;
    }
    const all = parts.length > 1 ? Buffer.concat(parts) : this.#unread;
    this.#unread = all.subarray(size + crlf.length);
    return all.subarray(0, size);
  }
}

interface Asked {
  resolve(reply: Reply): void;
  reject(error: Error): void;
  timeout: number;
}

export class Connection {
  readonly #socket: net.Socket;
  readonly #asked: Asked[] = [];
  #timer?: NodeJS.Timeout;
  #retired = false;

  /** `address` is one of those of `name`, which is what a certificate must be for. */
  constructor(name: string, readonly address: string, port: number, secure?: tls.ConnectionOptions) {
    const where = { host: address, port };
    const servername = net.isIP(name) ? undefined : name;
    this.#socket = secure ? tls.connect({ ...where, servername, ...secure }) : net.connect(where);
    // The timer keeps the process alive while an answer is due, and nothing does otherwise.
    this.#socket.setNoDelay().unref();
    const parser = new Parser().replies((reply) => this.#asked.shift()?.resolve(reply));
    parser.next();
    this.#socket.on("data", (data: Buffer) => {
      try {
        parser.next(data);
        this.#watch();
      } catch (error) {
        this.#end(error as Error);
      }
    });
    this.#socket.on("error", (error) => this.#end(error));
    for (const event of ["end", "close"])
      this.#socket.on(event, () => this.#end(new Error("the connection closed")));
  }

  get open(): boolean {
    return !this.#socket.destroyed && !this.#retired;
  }

  ask(request: Uint8Array, timeout: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.#asked.push({ resolve, reject, timeout }) === 1) this.#watch();
      this.#socket.write(request);
    });
  }

  /** Closes once all that was asked is answered. */
  retire(): void {
    this.#retired = true;
    if (this.#asked.length === 0) this.#socket.destroy();
  }

  /** The time limit is on silence, so a long pipeline that moves does not run into it. */
  #watch(): void {
    clearTimeout(this.#timer);
    const [next] = this.#asked;
    if (next) this.#timer = setTimeout(() => this.#end(new Error("timed out")), next.timeout);
    else if (this.#retired) this.#socket.destroy();
  }

  #end(error: Error): void {
    clearTimeout(this.#timer);
    this.#socket.destroy();
    for (const asked of this.#asked.splice(0)) asked.reject(error);
  }
}
