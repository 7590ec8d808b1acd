// One job that has been added.

import { holdUpOf } from "../actors.js";
import type { Client } from "../client.js";
import type { Duration, Payload } from "../values.js";
import type { Codec } from "./codec.js";
import { JobFailed, ResultTimeout } from "./errors.js";

export class JobHandle<Result = unknown> {
  readonly #client: Client;
  readonly #codec: Codec;

  /** @internal */
  constructor(client: Client, codec: Codec, readonly id: string) {
    this.#client = client;
    this.#codec = codec;
  }

  /** Waits through the job's retries. It throws `JobFailed`, or `ResultTimeout`, after which the job goes on. */
  async result({ timeout }: { timeout?: Duration } = {}): Promise<Result> {
    const ended = await (timeout === undefined ? this.#client.wait(this.id) : this.#client.wait(this.id, timeout));
    if (!ended) throw new ResultTimeout(this.id, ...(await holdUpOf(this.#client, this.id)));
    if (ended.status !== "succeeded") throw new JobFailed(this.id, ended.status, ended.error);
    return this.#codec.result(ended.result) as Result;
  }

  /** How it stands now, or null if it is no longer kept. */
  async show(): Promise<JobInfo | null> {
    const shown = await this.#client.show(this.id);
    if (!shown) return null;
    const status = String(shown.status) as JobInfo["status"];
    return { status, attempt: Number(shown.attempt), progress: String(shown.progress), error: String(shown.error) };
  }

  /** Whether this call ended the job. Its children end with it. */
  cancel(): Promise<boolean> {
    return this.#client.cancel(this.id);
  }

  /** For the job's `awaitSignal`. It takes one signal for each `dedup` key. */
  signal(name: string, payload?: unknown, options?: { dedup?: string }): Promise<void> {
    return this.#client.signal(this.id, name, payload, options);
  }

  /** The items of one of its streams as they come, until it has ended. By default the log. */
  follow(stream?: string, options?: { from?: number; stop?: AbortSignal }): AsyncGenerator<Payload, void> {
    return this.#client.follow(this.id, stream, options);
  }
}

export interface JobInfo {
  status: "scheduled" | "ready" | "running" | "waiting" | "succeeded" | "dead" | "cancelled" | "expired";
  /** How many have begun. */
  attempt: number;
  progress: string;
  /** The latest, or empty. */
  error: string;
}
