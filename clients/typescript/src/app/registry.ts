// What an application has declared.

import type { Job } from "../job.js";
import type { Word } from "../resp.js";

/** A job or an actor, as a worker sees it. */
export interface Queue {
  readonly name: string;
  readonly isActor: boolean;
  /** Unset while its handler is elsewhere. */
  run?: (job: Job) => unknown;
  /** The commands that apply its settings and schedules. */
  readonly setUp: Word[][];
}

const longestName = 512;

export class Registry {
  readonly queues = new Map<string, Queue>();
  readonly #schedules = new Set<string>();

  addQueue(name: string, isActor: boolean, setUp: Word[][]): Queue {
    if (typeof name !== "string" || !name || Buffer.byteLength(name) > longestName)
      throw new TypeError(`a job or an actor needs a name of 1 to ${longestName} bytes`);
    if (this.queues.has(name)) throw new Error(`'${name}' is declared twice; each job and actor needs a name of its own`);
    const queue = { name, isActor, setUp };
    this.queues.set(name, queue);
    return queue;
  }

  addSchedule(queue: Queue, name: string, command: Word[]): void {
    if (this.#schedules.has(name)) throw new Error(`the schedule '${name}' is declared twice; give each a { name }`);
    this.#schedules.add(name);
    queue.setUp.push(command);
  }

  /** Those that have a handler here, or just the named ones. */
  served(only?: readonly string[]): Queue[] {
    const handled = [...this.queues.values()].filter(({ run }) => run);
    if (handled.length === 0) throw new Error("the app has no job or actor with a handler; import the modules that have them");
    const missing = only?.find((name) => !this.queues.get(name)?.run);
    if (missing !== undefined || only?.length === 0)
      throw new Error(`the app has no handler for '${missing ?? ""}'; it has ${handled.map(({ name }) => name).join(", ")}`);
    return handled.filter(({ name }) => only?.includes(name) ?? true);
  }
}
