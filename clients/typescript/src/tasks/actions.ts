// The actions and loops of one run: those that wait to start, are at work, or have thrown.

import { AsyncLocalStorage } from "node:async_hooks";
import { Frame } from "./frame.js";
import type { Journal } from "./journal.js";

// It costs nothing until the first action runs. A timer or a socket may keep its frame for long,
// which is why a frame has no reference to its run.
const current = new AsyncLocalStorage<Frame>();

export class Actions {
  readonly #owner = Symbol();
  readonly #open = new Set<Frame>();
  /** The calls that are held back, each with the frame in which it was made. */
  #held: { frame: Frame | undefined; resolve(): void }[] = [];
  /** The frames that have thrown, and wait for the steps that they began. */
  readonly #failing = new Map<Frame, () => void>();

  /** `blocked` gives the frames in which some call waits for the cluster. */
  constructor(readonly journal: Journal, readonly blocked: () => Iterable<Frame | undefined>) {}

  /** Where the caller is. What an action leaves behind when it returns belongs to the frame around it. */
  current(): Frame | undefined {
    let frame = current.getStore();
    if (frame?.owner !== this.#owner) return undefined;
    while (frame?.state === "recording" || frame?.state === "done") frame = frame.parent;
    return frame;
  }

  open(parent: Frame | undefined, { isStep }: { isStep: boolean }): Frame {
    const frame = new Frame(this.#owner, parent, isStep);
    this.#open.add(frame);
    return frame;
  }

  enter<T>(frame: Frame, action: () => T): T {
    return current.run(frame, action);
  }

  close(frame: Frame, state: "done" | "failed"): void {
    frame.state = state;
    frame.taken.clear();
    this.#open.delete(frame);
  }

  /** Resolves when `release` lets the call go on. */
  hold(frame: Frame | undefined): Promise<void> {
    return new Promise((resolve) => this.#held.push({ frame, resolve }));
  }

  /** Whether a call is held back that could go on, were the worker willing. */
  get anyHeld(): boolean {
    return this.#held.some(({ frame }) => !frame?.doomed);
  }

  /** Lets the held calls go on, but for those in a frame that has thrown. Says whether there were any. */
  release(): boolean {
    if (!this.anyHeld) return false;
    for (const { frame, resolve } of this.#held) if (!frame?.doomed) resolve();
    this.#held = this.#held.filter(({ frame }) => frame?.doomed);
    return true;
  }

  /** Resolves when `unwind` has closed the frame, which has thrown. */
  fail(frame: Frame): Promise<void> {
    frame.state = "failing";
    return new Promise((resolve) => this.#failing.set(frame, resolve));
  }

  get anyFailing(): boolean {
    return this.#failing.size > 0;
  }

  /** Closes one frame that has thrown, if the steps that it began are recorded or blocked. */
  unwind(): boolean {
    for (const [frame, resolve] of this.#failing) {
      if (this.anyBusy((each) => each !== frame && each.isWithin(frame))) continue;
      for (const each of this.#open) {
        if (!each.isWithin(frame)) continue;
        this.journal.rewind(each);
        this.close(each, "failed");
        this.#failing.delete(each);
      }
      this.#held = this.#held.filter((call) => call.frame?.state !== "failed");
      resolve();
      return true;
    }
    return false;
  }

  /** Whether a frame is at work: no call in it, or in one inside it, is blocked or held back. */
  anyBusy(counts: (frame: Frame) => boolean = () => true): boolean {
    if (this.#open.size === 0) return false;
    const waiting = new Set<Frame>();
    const mark = (frame: Frame | undefined): void => {
      for (; frame; frame = frame.parent) waiting.add(frame);
    };
    for (const frame of this.blocked()) mark(frame);
    for (const { frame } of this.#held) mark(frame);
    for (const frame of this.#failing.keys()) mark(frame.parent);
    for (const frame of this.#open)
      if (counts(frame) && (frame.state === "recording" || !waiting.has(frame))) return true;
    return false;
  }
}
