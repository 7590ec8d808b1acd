// Adds an application's jobs and messages, through its middleware.

import { types } from "node:util";
import type { Client } from "../client.js";
import type { JobOptions } from "../values.js";
import type { Codec } from "./codec.js";
import { through, type AddMiddleware, type Addition } from "./middleware.js";

export class Sender {
  readonly middleware: AddMiddleware[] = [];

  constructor(public client: Client) {}

  async add(codec: Codec, input: unknown, options: JobOptions): Promise<string> {
    if (this.middleware.length > 0) return (await this.addMany(codec, [{ input, options }]))[0] as string;
    const checking = codec.check(input);
    if (types.isPromise(checking)) await checking;
    return this.client.add(codec.queue, codec.body(input), options);
  }

  /** Adds none unless all are valid. */
  addMany(codec: Codec, items: { input: unknown; options: JobOptions }[]): Promise<string[]> {
    const { queue, message } = codec;
    // Middleware may change one job's options, which the items share.
    const mayChange = this.middleware.length > 0;
    const jobs = items.map(({ input, options }): Addition => ({ queue, message, input, options: mayChange ? { ...options } : options }));
    return through(this.middleware, jobs as readonly Addition[], async () => {
      for (const { input } of jobs) {
        const checking = codec.check(input);
        if (types.isPromise(checking)) await checking;
      }
      return this.client.addAll(jobs.map(({ input, options }) => ({ queue, body: codec.body(input), options })));
    });
  }
}
