// One connection to one node. Commands are pipelined, and answered in order.

import * as net from "node:net";
import * as tls from "node:tls";
import { Parser, type Reply } from "./parser.js";

export type { Reply };
export type Word = string | number | Uint8Array;

/** A command as it is sent. */
export type Request = Uint8Array;

export function frame(words: Word[]): Request {
  const parts: Uint8Array[] = [];
  let text = `*${words.length}\r\n`;
  for (const word of words) {
    if (word instanceof Uint8Array) {
      parts.push(Buffer.from(`${text}$${word.length}\r\n`), word);
      text = "\r\n";
    } else {
      const string = String(word);
      text += `$${Buffer.byteLength(string)}\r\n${string}\r\n`;
    }
  }
  return parts.length > 0 ? Buffer.concat([...parts, Buffer.from(text)]) : Buffer.from(text);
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
    const parser = new Parser((reply) => this.#asked.shift()?.resolve(reply));
    this.#socket.on("data", (data: Buffer) => {
      try {
        parser.read(data);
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
      if (this.#asked.push({ resolve, reject, timeout }) === 1) {
        this.#watch();
      } else if (!this.#socket.writableCorked) {
        // On a busy connection, the commands of one tick share a system call.
        this.#socket.cork();
        process.nextTick(() => this.#socket.uncork());
      }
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
