import { clearTimeout, performance, setImmediate, setTimeout } from "../clock.js";

/** One timer that can be moved. */
export class Alarm {
  #at = Infinity;
  #timeout?: NodeJS.Timeout;

  constructor(readonly ring: () => void) {}

  /** `at` is by `performance.now`. Infinity turns it off. */
  set(at: number): void {
    if (at === this.#at) return;
    clearTimeout(this.#timeout);
    this.#at = at;
    if (at === Infinity) return;
    this.#timeout = setTimeout(() => {
      this.#at = Infinity;
      this.ring();
    }, Math.max(1, Math.ceil(at - performance.now())));
  }

  /** Has it ring no later than that. */
  setBy(at: number): void {
    if (at < this.#at) this.set(at);
  }
}

/** Resolves at that time of `performance.now`. Timers count whole milliseconds, so it turns the event loop for the last. */
export function until(time: number): Promise<void> {
  return new Promise((resolve) => {
    const look = (): void => {
      const left = time - performance.now();
      if (left <= 0) resolve();
      else if (left > 1) setTimeout(look, Math.floor(left));
      else setImmediate(look);
    };
    look();
  });
}
