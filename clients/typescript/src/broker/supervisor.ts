// The broker of a child of `muster work --keep`: its supervisor, which gives it one job at a time.

import * as net from "node:net";
import { setImmediate } from "../clock.js";
import { MusterError } from "../errors.js";
import { toGrant } from "../grant.js";
import { Connection, frame, type Reply, type Request } from "../resp.js";
import { atMaxRun, toFailure, type Broker, type News, type Orders } from "./broker.js";

let isTaken = false;

export class Supervisor implements Broker {
  #jobs: Connection;
  readonly #watch: Connection;
  /** The number of the fetch that waits, and the token of the job that is held. */
  #fetch?: number;
  #token?: string;
  /** A job whose report was refused with a fetch behind it, which the supervisor has failed by itself. */
  #refused?: string;
  #isReached = false;
  #closed = false;

  /** `address` is MUSTER_SOCKET. */
  constructor(readonly address: string, readonly hear: (news: News) => void) {
    if (isTaken) throw new Error("under muster work --keep a process has one work() at a time: give that one all the queues");
    isTaken = true;
    [this.#jobs, this.#watch] = [this.#connect(), this.#connect()];
    void this.#listen();
  }

  send({ reports, dropped, fetch, stopping }: Orders): void {
    for (const [token, request] of reports) {
      if (token === this.#refused) setImmediate(this.hear, { reported: [[token]] } satisfies News);
      else this.#ask(request, (reply) => this.#reported(token, reply, fetch !== undefined));
    }
    for (const token of dropped) this.#ask(frame(["SUSPENDED", token]), () => (this.#token = undefined));
    if (fetch) {
      const [number, request] = fetch;
      this.#fetch = number;
      this.#ask(request, (reply) => this.#fetched(number, reply));
    } else if (stopping && this.#fetch !== undefined) {
      // A fetch waits without limit, and only the end of its connection calls it off.
      this.#jobs.stopWaiting();
    }
  }

  close(): void {
    this.#closed = true;
    isTaken = false;
    this.#jobs.retire();
    this.#watch.destroy();
  }

  #connect(): Connection {
    const socket = net.connect(this.address, () => (this.#isReached = true));
    return new Connection(socket, this.address);
  }

  #reported(token: string, reply: Reply, hasFetchBehind: boolean): void {
    const isRefused = reply instanceof MusterError;
    if (isRefused && hasFetchBehind) this.#refused = token;
    if (!isRefused || hasFetchBehind) this.#token = undefined;
    this.hear({ reported: [[token, isRefused ? toFailure(reply) : undefined]] });
  }

  #fetched(number: number, reply: Reply): void {
    this.#fetch = undefined;
    if (reply === null) return this.hear({ fetched: [[number, []]], drain: true });
    if (reply instanceof MusterError) return this.hear({ fetched: [[number, [], toFailure(reply)]] });
    const grants = (reply as Reply[][]).map(toGrant);
    this.#token = grants[0]?.token;
    this.hear({ fetched: [[number, grants]] });
  }

  #ask(request: Request, onReply: (reply: Reply) => void): void {
    // A job may have come for a fetch that was being called off.
    if (!this.#jobs.open) this.#jobs = this.#connect();
    this.#jobs.ask(request, Infinity).then(onReply, (error: Error) => this.#lost(error));
  }

  async #listen(): Promise<void> {
    for (;;) {
      const news = await this.#watch.ask(frame(["WATCH"]), Infinity).catch((error: Error) => error);
      if (!Array.isArray(news)) return this.#lost(news as Error);
      // A stop can overtake its job, which comes on the other connection.
      await new Promise(setImmediate);
      const [kind, token = "", reason = ""] = news.map(String);
      if (kind === "drain") this.hear({ drain: true });
      else if (reason === "max-run") this.hear({ stops: [{ token, ...atMaxRun }] });
      else this.hear({ stops: [{ token, reason, held: reason === "grace-over" }] });
    }
  }

  #lost(error: Error): void {
    if (this.#closed) return;
    if (!this.#isReached) return this.hear({ broken: `cannot reach MUSTER_SOCKET: ${error.message}` });
    if (this.#token !== undefined) {
      // Nobody renews the lease now, or would kill a handler that ran on.
      console.error(`muster: the supervisor has gone: ${String(error)}`);
      process.exit(1);
    }
    const waited = this.#fetch;
    this.#fetch = undefined;
    this.hear({ fetched: waited === undefined ? [] : [[waited, []]], drain: true });
  }
}
