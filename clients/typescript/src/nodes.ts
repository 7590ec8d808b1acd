// Failover: a command goes to the node that answered last, and to the next when that one fails.

import { lookup } from "node:dns/promises";
import * as net from "node:net";
import * as tls from "node:tls";
import { clearTimeout, pause, performance, setImmediate, setTimeout } from "./clock.js";
import { isOutage, MusterError, Unavailable, Unknown } from "./errors.js";
import { Connection, frame, type Reply, type Request, type Word } from "./resp.js";

export interface Settings {
  token?: string;
  tls?: tls.ConnectionOptions;
  timeout: number;
  patience: number;
}

export type Send = (request: Request) => Promise<Reply>;

interface Call {
  /** Applying it twice does no harm. */
  repeatable: boolean;
  /** How long it may wait. With this, even 0, it shares its connection with no other command. */
  blocks?: number;
  timeout?: number;
  patience?: number;
  /** May send other commands just before it, on its connection. */
  ahead?: (send: Send) => void;
}

/** How many connections a client has for its waits and asks, and keeps when they are idle. */
export const mostWaiting = 128;

/** One HOST:PORT of the client's list. Its name may have several addresses, each a node. */
class Server {
  readonly #host: string;
  readonly #port: number;
  #shared?: Promise<Connection>;
  /** The same once it is made, and the calls that waited for it have gone first. */
  #ready?: Connection;
  #awaitingShared = 0;
  #idle: Connection[] = [];
  readonly #waiting = new Set<Connection>();
  #mayWait = true;
  /** By address. */
  #failedAt = new Map<string, number>();
  /** The latest address that answered. */
  #chosen?: string;

  constructor(readonly name: string, readonly settings: Settings) {
    const [, v6, host = v6, port = 7711] = /^(?:\[(.+)\]|([^:/]+))(?::(\d+))?$/.exec(name) ?? [];
    if (!host || Number(port) > 65535) throw new RangeError(`a server is HOST:PORT, not "${name}"`);
    [this.#host, this.#port] = [host, Number(port)];
  }

  async ask(request: Request, timeout: number, { blocks, ahead }: Call): Promise<Reply> {
    if (blocks === undefined) {
      if (this.#ready?.open && this.#awaitingShared === 0) return this.#exchange(this.#ready, request, timeout);
      this.#awaitingShared++;
      try {
        this.#ready = await this.#share(timeout);
      } finally {
        this.#awaitingShared--;
      }
      return this.#exchange(this.#ready, request, timeout);
    }
    const connection = this.#takeIdle() ?? (await this.#connect(timeout));
    ahead?.((earlier) => this.#exchange(connection, earlier, timeout));
    const answered = this.#exchange(connection, request, timeout + blocks);
    if (!this.#mayWait) connection.stopWaiting();
    this.#waiting.add(connection);
    try {
      return await answered;
    } finally {
      this.#waiting.delete(connection);
      if (connection.open && this.#idle.length < mostWaiting) this.#idle.push(connection);
      else connection.retire();
    }
  }

  stopWaiting(): void {
    this.#mayWait = false;
    for (const connection of this.#waiting) connection.stopWaiting();
  }

  /** The next connection is to another of its addresses, if it has one. */
  distrust(): void {
    if (this.#chosen) this.#failedAt.set(this.#chosen, performance.now());
    this.#chosen = undefined;
  }

  close(): void {
    this.#shared?.then((connection) => connection.retire()).catch(() => {});
    this.#shared = this.#ready = undefined;
    for (const connection of this.#idle.splice(0)) connection.retire();
  }

  #exchange(connection: Connection, request: Request, timeout: number): Promise<Reply> {
    if (!connection.open) return Promise.reject(new Unavailable(`UNAVAILABLE ${this.name} hung up`));
    return connection.ask(request, timeout).then(
      (reply) => {
        if (!(reply instanceof MusterError)) return reply;
        if (!["UNAVAILABLE", "LEAVING", "UNKNOWN"].includes(reply.code)) throw new MusterError(reply.message);
        this.#giveUp(connection);
        throw new (reply.code === "UNKNOWN" ? Unknown : Unavailable)(reply.message);
      },
      (cause: Error) => {
        this.#giveUp(connection);
        throw new Unknown(`UNKNOWN no answer from ${this.name}: ${cause.message}`, { cause });
      },
    );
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

  #takeIdle(): Connection | undefined {
    for (let idle; (idle = this.#idle.pop()); idle.retire()) if (idle.open && idle.address === this.#chosen) return idle;
    return undefined;
  }

  /** `address` is one of the host's. A certificate must be for the host. */
  #dial(address: string): net.Socket {
    const where = { host: address, port: this.#port };
    if (!this.settings.tls) return net.connect(where);
    return tls.connect({ ...where, servername: net.isIP(this.#host) ? undefined : this.#host, ...this.settings.tls });
  }

  async #connect(timeout: number): Promise<Connection> {
    let cause = "the name has no address";
    for (const address of await this.#lookUp(timeout)) {
      const connection = new Connection(this.#dial(address), address);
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
    const { token } = this.settings;
    const pong = token && this.settings.tls ? null : await connection.ask(frame(["PING"]), timeout);
    if (!token || (pong instanceof MusterError && pong.code !== "NOAUTH")) return pong;
    return connection.ask(frame(["AUTH", token]), timeout);
  }

  /** The addresses that the name has now. The chosen one comes first, and the one that failed most recently last. */
  async #lookUp(timeout: number): Promise<string[]> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const found = await new Promise<{ address: string }[]>((resolve, reject) => {
        // The answer may have come while the loop was blocked, and is read before an immediate.
        timer = setTimeout(() => setImmediate(reject, new Error("the look-up timed out")), timeout);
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
  #follower?: Nodes;
  #mayWait = true;

  constructor(readonly addresses: string[], readonly settings: Settings) {
    if (addresses.length === 0) throw new RangeError("no server is given");
    this.#servers = addresses.map((address) => new Server(address.trim(), settings));
  }

  call(words: Word[], call: Call): Promise<Reply> {
    return this.send(frame(words), call);
  }

  async send(request: Request, call: Call): Promise<Reply> {
    const { timeout = this.settings.timeout, patience = this.settings.patience } = call;
    const deadline = performance.now() + patience;
    let doubt: Unknown | undefined;
    for (let tries = 1; ; tries++) {
      const index = this.#current;
      const server = this.#servers[index] as Server;
      try {
        return await server.ask(request, timeout, call);
      } catch (failure) {
        if (!isOutage(failure)) throw failure;
        if (index === this.#current) this.#leave(server);
        if (failure instanceof Unknown) doubt = failure;
        if (doubt && !call.repeatable) throw doubt;
        if (call.blocks !== undefined && !this.#mayWait) throw doubt ?? failure;
        if (tries % this.#servers.length > 0) continue;
        if (performance.now() >= deadline) throw doubt ?? failure;
        await pause(50 + 200 * Math.random());
      }
    }
  }

  /** The same nodes, by connections and a failover of its own. */
  twin(): Nodes {
    return new Nodes(this.addresses, this.settings);
  }

  /** A twin that has this one give up a node whenever it does. */
  scout(): Nodes {
    const scout = this.twin();
    scout.#follower = this;
    return scout;
  }

  /** Gives up the node that has answered last. */
  moveOn(): void {
    const server = this.#servers[this.#current] as Server;
    server.distrust();
    this.#leave(server);
  }

  /** Has the commands that wait answered at once, from now on. */
  stopWaiting(): void {
    this.#mayWait = false;
    for (const server of this.#servers) server.stopWaiting();
  }

  close(): void {
    for (const server of this.#servers) server.close();
  }

  #leave(server: Server): void {
    if (this.#follower && this.#follower.#current === this.#current) this.#follower.moveOn();
    this.#current = (this.#current + 1) % this.#servers.length;
    server.close();
  }
}
