// The handlers that a worker keeps in memory while their tasks wait.

import { performance } from "../clock.js";
import type { Run } from "./run.js";

export interface WarmLimits {
  count: number;
  bytes: number;
  /** Milliseconds. */
  idle: number;
}

export class WarmRuns {
  /** By job id. The one that has waited longest comes first. */
  readonly #warm = new Map<string, { run: Run; size: number; since: number }>();
  #bytes = 0;

  constructor(readonly limits: WarmLimits) {}

  add(id: string, run: Run): void {
    this.take(id)?.drop();
    const { size } = run;
    this.#warm.set(id, { run, size, since: performance.now() });
    this.#bytes += size;
    this.trim();
  }

  take(id: string): Run | undefined {
    const warm = this.#warm.get(id);
    if (!warm) return undefined;
    this.#warm.delete(id);
    this.#bytes -= warm.size;
    return warm.run;
  }

  /**
   * Drops the oldest until the rest are within the limits. The last is never dropped for its bytes,
   * or a large task would be replayed at each of its waits.
   */
  trim(): void {
    const { count, bytes, idle } = this.limits;
    for (const [id, { since }] of this.#warm) {
      const fits = this.#warm.size <= count && (this.#bytes <= bytes || this.#warm.size === 1);
      if (fits && performance.now() - since < idle) return;
      this.take(id)?.drop();
    }
  }

  clear(): void {
    for (const id of this.#warm.keys()) this.take(id)?.drop();
  }
}
