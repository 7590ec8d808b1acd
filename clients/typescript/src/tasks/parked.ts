// The handlers that a worker keeps in memory while their tasks wait.

import type { Run } from "./run.js";

export interface ParkingLimits {
  count: number;
  bytes: number;
  /** Milliseconds. */
  idle: number;
}

export class ParkedRuns {
  /** By job id. The one that was parked longest ago comes first. */
  readonly #parked = new Map<string, { run: Run; size: number; since: number }>();
  #bytes = 0;

  constructor(readonly limits: ParkingLimits) {}

  add(id: string, run: Run): void {
    this.take(id)?.drop();
    const { size } = run;
    if (size > this.limits.bytes) return run.drop();
    this.#parked.set(id, { run, size, since: performance.now() });
    this.#bytes += size;
    this.trim();
  }

  take(id: string): Run | undefined {
    const parked = this.#parked.get(id);
    if (!parked) return undefined;
    this.#parked.delete(id);
    this.#bytes -= parked.size;
    return parked.run;
  }

  /** Drops the oldest until the rest are within the limits. */
  trim(): void {
    const { count, bytes, idle } = this.limits;
    for (const [id, { since }] of this.#parked) {
      if (this.#parked.size <= count && this.#bytes <= bytes && performance.now() - since < idle) return;
      this.take(id)?.drop();
    }
  }

  clear(): void {
    for (const id of this.#parked.keys()) this.take(id)?.drop();
  }
}
