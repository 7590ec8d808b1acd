// Tests without set-up: a server in memory, with a clock that the test moves.

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { App, AppWorkOptions } from "./app/app.js";
import { Client, type ClientOptions } from "./client.js";
import { pause } from "./clock.js";
import { musterProgram } from "./program.js";
import { fields, millis, type Duration } from "./values.js";

export interface SandboxOptions extends Omit<AppWorkOptions, "stop" | "halt"> {
  /** With false no worker runs, so jobs stay in their queues. */
  work?: boolean;
}

const underTest = new WeakSet<App>();

export class Sandbox {
  readonly #app: App;
  readonly #server: ChildProcess;
  readonly #exited: Promise<unknown>;
  readonly #client: Client;
  /** It has a connection of its own, since an advance may take long. */
  readonly #clock: Client;
  readonly #stop = new AbortController();
  #worker?: Promise<void>;
  #closed?: Promise<void>;

  /** Starts a server, points the app at it, and runs the app's workers in this process. */
  static async start(app: App, { work = true, ...options }: SandboxOptions = {}): Promise<Sandbox> {
    const queues = work ? app.served(options.only) : [];
    if (underTest.has(app)) throw new Error("the app already has a Sandbox; close that first");
    underTest.add(app);
    let test: Sandbox | undefined;
    try {
      const { server, address, http } = await serve();
      test = new Sandbox(app, server, address, http);
      if (work) await test.#work(queues, options);
      return test;
    } catch (error) {
      await test?.close().catch(() => {});
      underTest.delete(app);
      throw error;
    }
  }

  /** `address` is HOST:PORT, as for MUSTER_SERVER. `http` is the URL of the dashboard. */
  private constructor(app: App, server: ChildProcess, readonly address: string, readonly http: string) {
    this.#app = app;
    this.#server = server;
    this.#exited = once(server, "exit");
    this.#client = plainClient({ servers: address, logger: app.client.logger, patience: "1s" });
    app.pointAt(this.#client);
    this.#clock = plainClient({ servers: address, timeout: "1d", patience: "0s" });
  }

  /** Moves the clock, through every delay, retry, sleep, timer and schedule on its way, and runs what they start. */
  async advance(duration: Duration): Promise<void> {
    await this.#whileWorking(this.#clock.call(["ADVANCE", `${millis(duration)}ms`]));
  }

  /** Runs all that can run without moving the clock. */
  drain(): Promise<void> {
    return this.advance("0s");
  }

  /** Stops the workers and the server. The app still points here, so a late add reaches no real node. */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    this.#stop.abort();
    try {
      await this.#worker;
    } finally {
      this.#client.close();
      this.#clock.close();
      this.#server.kill();
      await this.#exited;
      underTest.delete(this.#app);
    }
  }

  /** An advance waits only for workers that have asked for a job, so this waits until ours has. */
  async #work(queues: string[], options: AppWorkOptions): Promise<void> {
    this.#worker = this.#app.work({ grace: "0s", stopTimeout: "1s", ...options, stop: this.#stop.signal });
    this.#worker.catch(() => {}); // The next advance or the close throws it.
    const stats = (): Promise<unknown[]> => Promise.all(queues.map((queue) => this.#client.call(["QSTAT", queue])));
    const figures = (stat: unknown): Record<string, unknown> => (Array.isArray(stat) ? fields(stat) : {});
    for (;;) {
      const all = (await this.#whileWorking(stats())).map(figures);
      if (all.every((queue) => queue.blocked) || all.some((queue) => queue["jobs-out"])) return;
      await pause(2);
    }
  }

  /** Throws what has ended the worker, if something has. */
  #whileWorking<T>(answer: Promise<T>): Promise<T> {
    return this.#worker ? Promise.race([this.#worker.then(() => answer), answer]) : answer;
  }
}

/** The server ends when its standard input closes, and so with this process. */
async function serve(): Promise<{ server: ChildProcess; address: string; http: string }> {
  const program = musterProgram();
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("MUSTER_")));
  const server = spawn(program, ["serve", "--test"], { env });
  let said = "";
  server.stderr.on("data", (text: Buffer) => (said = (said + String(text)).slice(-4096)));
  const line = await new Promise<string>((resolve, reject) => {
    const fail = (why: string): void => reject(new Error(`cannot start '${program} serve --test': ${why}`));
    createInterface(server.stdout as Readable).once("line", resolve);
    server.on("error", (error) => fail(`${error.message}; MUSTER_PROGRAM can name the muster program`));
    server.once("close", (code) => fail(said.trim() || `it exited with ${code}`));
  });
  const { server: address, http } = JSON.parse(line) as { server: string; http: string };
  return { server, address, http };
}

/** One that takes no token and no TLS from the environment, where they are meant for real nodes. */
function plainClient(options: ClientOptions): Client {
  const { MUSTER_TLS_CA: authorities } = process.env;
  delete process.env.MUSTER_TLS_CA;
  const client = new Client({ ...options, token: "" });
  if (authorities !== undefined) process.env.MUSTER_TLS_CA = authorities;
  return client;
}
