// Failover: a command goes to the node that answered last, and to the next when that one fails.

import { lookup } from "node:dns/promises";
import { setTimeout as pause } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import { isOutage, MusterError, Unavailable, Unknown } from "./errors.js";
import type { Logger } from "./logger.js";
import { Connection, frame, type Reply, type Word } from "./resp.js";

export interface Settings {
  token?: string;
  tls?: ConnectionOptions;
  timeout: number;
  patience: number;
  logger: Logger;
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

/** One HOST:PORT of the client's list. Its name may have several addresses, each a node. */
class Server {
  readonly #host: string;
  readonly #port: number;
  #shared?: Promise<Connection>;
  #idle: Connection[] = [];
  /** By address. */
  #failedAt = new Map<string, number>();
  /** The latest address that answered. A worker's fetches and exchanges should meet at one node. */
  #chosen?: string;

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
      this.#giveUp(connection);
      throw new Unknown(`UNKNOWN no answer from ${this.name}: ${cause.message}`, { cause });
    });
    if (alone && this.#idle.length < mostIdle) this.#idle.push(connection);
    else if (alone) connection.retire();
    if (!(reply instanceof MusterError)) return reply;
    if (!["UNAVAILABLE", "LEAVING", "UNKNOWN"].includes(reply.code)) throw new MusterError(reply.message);
    this.#giveUp(connection);
    throw new (reply.code === "UNKNOWN" ? Unknown : Unavailable)(reply.message);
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
    for (let idle; (idle = this.#idle.pop()); idle.retire()) if (idle.open && idle.address === this.#chosen) return idle;
    return this.#connect(timeout);
  }

  async #connect(timeout: number): Promise<Connection> {
    let cause = "the name has no address";
    for (const address of await this.#lookUp(timeout)) {
      const connection = new Connection(this.#host, address, this.#port, this.settings.tls);
      const reply = await this.#greet(connection, timeout).catch((error: Error) => error);
      if (!(reply instanceof Error)) {
        this.#chosen = address;
        return connection;
      }
      this.#giveUp(connection);
      if (reply instanceof MusterError && !reply.message.includes("max number of clients")) throw reply;
      cause = reply.message;
    }
    throw this.#unreachable(cause);
  }

  /**
   * A frozen node still accepts connections. A greeting finds that out while the command is
   * certainly unsent. And a port that wants TLS refuses a plain PING before the token has crossed
   * the network.
   */
  async #greet(connection: Connection, timeout: number): Promise<Reply> {
    const { token, tls } = this.settings;
    const pong = token && tls ? null : await connection.ask(frame(["PING"]), timeout);
    if (!token || (pong instanceof MusterError && pong.code !== "NOAUTH")) return pong;
    return connection.ask(frame(["AUTH", token]), timeout);
  }

  /** The addresses that the name has now. The chosen one comes first, and the one that failed most recently last. */
  async #lookUp(timeout: number): Promise<string[]> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const found = await new Promise<{ address: string }[]>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error("the look-up timed out")), timeout);
        lookup(this.#host, { all: true }).then(resolve, reject);
      });
      this.#failedAt = new Map(found.map(({ address }) => [address, this.#failedAt.get(address) ?? 0]));
      const rank = ([address, failedAt]: [string, number]): number => (address === this.#chosen ? -1 : failedAt);
      return [...this.#failedAt].sort((a, b) => rank(a) - rank(b)).map(([address]) => address);
    } catch (error) {
      throw this.#unreachable((error as Error).message);
    } finally {
      clearTimeout(timer);
    }
  }

  #giveUp(connection: Connection): void {
    this.#failedAt.set(connection.address, performance.now());
    if (this.#chosen === connection.address) this.#chosen = undefined;
    connection.retire();
  }

  #unreachable(cause: string): Unavailable {
    return new Unavailable(`UNAVAILABLE cannot reach ${this.name}: ${cause}`);
  }
}

export class Nodes {
  readonly #servers: Server[];
  #current = 0;

  constructor(addresses: string[], readonly settings: Settings) {
    if (addresses.length === 0) throw new RangeError("no server is given");
    this.#servers = addresses.map((address) => new Server(address.trim(), settings));
  }

  call(words: Word[], call: Call): Promise<Reply> {
    return this.send(frame(words), call);
  }

  async send(request: Uint8Array, call: Call): Promise<Reply> {
    const { timeout = this.settings.timeout, patience = this.settings.patience } = call;
    const deadline = performance.now() + patience;
    let doubt: Unknown | undefined;
    for (let tries = 1; ; tries++) {
      const index = this.#current;
      const server = this.#servers[index] as Server;
      try {
        return await server.ask(request, timeout, call.blocks);
      } catch (failure) {
        if (!isOutage(failure)) throw failure;
        if (index === this.#current) {
          this.#current = (index + 1) % this.#servers.length;
          server.close();
        }
        if (failure instanceof Unknown) doubt = failure;
        if (doubt && !call.repeatable) throw doubt;
        if (tries % this.#servers.length > 0) continue;
        if (performance.now() >= deadline) throw doubt ?? failure;
        await pause(50 + 200 * Math.random());
      }
    }
  }

  close(): void {
    for (const server of this.#servers) server.close();
  }
}
