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
}
