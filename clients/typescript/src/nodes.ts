// Failover: a command goes to the node that answered last, and to the next when that one fails.

import { setTimeout as pause } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import { isOutage, MusterError, Unavailable, Unknown } from "./errors.js";
import { Connection, frame, type Reply, type Word } from "./resp.js";

export interface Settings {
  token?: string;
  tls?: ConnectionOptions;
  timeout: number;
  patience: number;
  warn(message: string): void;
}

interface Call {
  /** Applying it twice does no harm. */
  repeatable: boolean;
  /** How long it may wait. With this, even 0, it shares its connection with no other command. */
  blocks?: number;
  timeout?: number;
  patience?: number;
}

const mostIdle = 64;

class Node {
  readonly #host: string;
  readonly #port: number;
  #shared?: Promise<Connection>;
  #idle: Connection[] = [];

  constructor(readonly name: string, readonly settings: Settings) {
    const [, v6, host = v6, port = 7711] = /^(?:\[(.+)\]|([^:/]+))(?::(\d+))?$/.exec(name) ?? [];
    if (!host || Number(port) > 65535) throw new RangeError(`a server is HOST:PORT, not "${name}"`);
    [this.#host, this.#port] = [host, Number(port)];
  }

  async ask(request: Uint8Array, timeout: number, blocks?: number): Promise<Reply> {
    const alone = blocks !== undefined;
    const connection = await (alone ? this.#take(timeout) : this.#share(timeout));
    if (!connection.open) throw new Unavailable(`UNAVAILABLE ${this.name} hung up`);
    const reply = await connection.ask(request, timeout + (blocks ?? 0)).catch((cause: Error) => {
      throw new Unknown(`UNKNOWN no answer from ${this.name}: ${cause.message}`, { cause });
    });
    if (alone && this.#idle.length < mostIdle) this.#idle.push(connection);
    else if (alone) connection.retire();
    if (!(reply instanceof MusterError)) return reply;
    if (["UNAVAILABLE", "LEAVING"].includes(reply.code)) throw new Unavailable(reply.message);
    throw new (reply.code === "UNKNOWN" ? Unknown : MusterError)(reply.message);
  }

  close(): void {
    this.#shared?.then((connection) => connection.retire()).catch(() => {});
    this.#shared = undefined;
    for (const connection of this.#idle.splice(0)) connection.retire();
  }

  async #share(timeout: number): Promise<Connection> {
    const known = (this.#shared ??= this.#connect(timeout));
    let open = false;
    try {
      open = (await known).open;
    } finally {
      if (!open && this.#shared === known) this.#shared = undefined;
    }
    return open ? known : (this.#shared ??= this.#connect(timeout));
  }

  async #take(timeout: number): Promise<Connection> {
    this.#idle = this.#idle.filter((connection) => connection.open);
    return this.#idle.pop() ?? this.#connect(timeout);
  }

  async #connect(timeout: number): Promise<Connection> {
    const { token, tls } = this.settings;
    const connection = new Connection(this.#host, this.#port, tls);
    // A frozen node still accepts connections. A greeting finds that out while the command is
    // certainly unsent.
    const greeting = frame(token ? ["AUTH", token] : ["PING"]);
    const reply = await connection.ask(greeting, timeout).catch((error: Error) => error);
    if (!(reply instanceof Error)) return connection;
    connection.retire();
    if (reply instanceof MusterError && !reply.message.includes("max number of clients")) throw reply;
    throw new Unavailable(`UNAVAILABLE cannot reach ${this.name}: ${reply.message}`);
  }
}

export class Nodes {
  readonly #nodes: Node[];
  #current = 0;

  constructor(addresses: string[], readonly settings: Settings) {
    if (addresses.length === 0) throw new RangeError("no server is given");
    this.#nodes = addresses.map((address) => new Node(address.trim(), settings));
  }

  async call(words: Word[], call: Call): Promise<Reply> {
    const { timeout = this.settings.timeout, patience = this.settings.patience } = call;
    const request = frame(words);
    const deadline = performance.now() + patience;
    let doubt: Unknown | undefined;
    for (let tries = 1; ; tries++) {
      const index = this.#current;
      const node = this.#nodes[index] as Node;
      try {
        return await node.ask(request, timeout, call.blocks);
      } catch (failure) {
        if (!isOutage(failure)) throw failure;
        if (index === this.#current) {
          this.#current = (index + 1) % this.#nodes.length;
          node.close();
        }
        if (failure instanceof Unknown) doubt = failure;
        if (doubt && !call.repeatable) throw doubt;
        if (tries % this.#nodes.length > 0) continue;
        if (performance.now() >= deadline) throw doubt ?? failure;
        await pause(50 + 200 * Math.random());
      }
    }
  }

  close(): void {
    for (const node of this.#nodes) node.close();
  }
}
