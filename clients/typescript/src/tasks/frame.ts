// Which step's action, or which loop, a call is made in.

import type { Entry } from "./record.js";

/** One run of a step's action, or of a loop. */
export class Frame {
  /**
   * `recording`: the action has returned, and its value is on its way to the cluster.
   * `failing`: it has thrown, and the steps that it began are being waited for.
   */
  state: "running" | "recording" | "failing" | "done" | "failed" = "running";
  /** The names that were used in it, with their answers. If it fails, its next run gets those again. */
  readonly taken = new Map<string, Entry | undefined>();
  /** The order of the checkpoint from which a loop around it was restored. */
  floor: number;
  /** Whether it is a step's action, or is inside one. */
  readonly inStep: boolean;

  constructor(readonly owner: symbol, readonly parent: Frame | undefined, isStep: boolean) {
    this.floor = parent?.floor ?? 0;
    this.inStep = isStep || (parent?.inStep ?? false);
  }

  isWithin(other: Frame): boolean {
    return this === other || (this.parent?.isWithin(other) ?? false);
  }

  /** Whether it, or a frame around it, has thrown. */
  get doomed(): boolean {
    return this.state === "failing" || this.state === "failed" || (this.parent?.doomed ?? false);
  }
}
