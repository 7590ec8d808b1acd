// Keeps a worker or a consumer in the cluster's list, and hears when it is to drain. The check-ins
// are the thread's duty, in check-ins.ts, so that a blocked loop does not silence them.

import { randomInt } from "node:crypto";
import { hostname } from "node:os";
import type { MessagePort } from "node:worker_threads";
import { clearTimeout, setTimeout } from "../clock.js";
import type { Logger } from "../logger.js";
import type { Nodes } from "../nodes.js";
import type { Word } from "../resp.js";
import type { Answer, Notice } from "./check-ins.js";
import { assign } from "./thread.js";

/** All the workers and consumers of a process have it, and so are drained together. */
export const workerName = (): string => `${hostname()}:${process.pid}`;

/** Milliseconds. The cluster forgets a silent worker anyway, so an exit waits no longer for it. */
const timeForFarewell = 1000;

interface Work {
  slots?: number;
  queues?: string[];
  match?: boolean;
  topics?: string[];
}

export class Presence {
  readonly #running = new Int32Array(new SharedArrayBuffer(4));
  readonly #port: MessagePort;
  readonly #close: () => void;
  #onLeft = (): void => {};

  constructor(nodes: Nodes, logger: Logger, { slots = 1, queues = [], match, topics = [] }: Work, onDrain: () => void) {
    const words: Word[] = ["CHECKIN", workerName(), "INSTANCE", randomInt(1, 2 ** 48), "KIND", "typescript"];
    words.push("HOST", hostname(), "PID", process.pid, "SLOTS", Math.min(Math.floor(slots), 2 ** 32 - 1), ...(match ? ["MATCH"] : []));
    words.push(...queues.flatMap((queue) => ["QUEUE", queue]), ...topics.flatMap((topic) => ["TOPIC", topic]));
    // A thread that fails has its other duty to say so.
    ({ port: this.#port, close: this.#close } = assign(nodes, { checkIn: words, running: this.#running }, () => {}));
    this.#port.on("message", (answer: Answer) => {
      if (answer === "left") return this.#onLeft();
      if (answer !== "drain") return logger.warn(`worker ${workerName()} works on, but cannot be listed or drained: ${answer.refusal}`);
      logger.info(`worker ${workerName()} is asked to drain`);
      onDrain();
    });
  }

  setRunning(jobs: number): void {
    this.#running[0] = jobs;
  }

  /** The worker has begun to stop. */
  drain(): void {
    this.#port.postMessage("draining" satisfies Notice);
  }

  async leave(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    this.#port.postMessage("leaving" satisfies Notice);
    await new Promise<void>((resolve) => (timer = setTimeout((this.#onLeft = resolve), timeForFarewell)));
    clearTimeout(timer);
    this.#close();
  }
}
