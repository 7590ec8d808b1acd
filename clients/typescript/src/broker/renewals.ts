// Keeps a worker's leases, and says when a handler is to stop.
//
// A node counts a lease from some time after the fetch or the heartbeat was sent. Counting from the
// sending therefore errs early, and the handler is told before its job can go to anyone else.

import { performance } from "../clock.js";
import { endsLease, MusterError } from "../errors.js";
import type { Grant } from "../grant.js";
import type { Nodes } from "../nodes.js";
import type { Reply } from "../resp.js";
import { Alarm } from "../tasks/alarm.js";
import { atMaxRun, type Stop } from "./broker.js";

interface Held {
  renewAt: number;
  stopAt: number;
  nearMaxRun: boolean;
  told: boolean;
}

// Milliseconds. A heartbeat is also how a handler hears that its job is cancelled.
const longestPeriod = 500;
const retryPause = 100;

export class Renewals {
  /** By token. */
  readonly #held = new Map<string, Held>();
  readonly #alarm = new Alarm(() => this.#tend());
  readonly #period: number;
  #beating = false;

  constructor(readonly nodes: Nodes, readonly lease: number, readonly tell: (stop: Stop) => void) {
    this.#period = Math.min(longestPeriod, lease / 4);
  }

  /** `sent` is when their fetch was, which may have waited since. */
  hold(grants: Grant[], sent: number): void {
    const now = performance.now();
    for (const { token, lease } of grants) {
      const held = { renewAt: now + this.#period, stopAt: 0, nearMaxRun: false, told: false };
      this.#extend(held, lease < this.lease ? now : Math.max(sent, now - lease / 4), lease);
      this.#held.set(token, held);
      this.#alarm.setBy(Math.min(held.renewAt, held.stopAt));
    }
  }

  drop(token: string): void {
    this.#held.delete(token);
  }

  close(): void {
    this.#held.clear();
    this.#alarm.set(Infinity);
    this.nodes.close();
  }

  #extend(held: Held, from: number, left: number): void {
    held.nearMaxRun = left < this.lease;
    // Near max-run the margin is taken from time that the job was promised, so it is kept small.
    held.stopAt = from + left - (held.nearMaxRun ? Math.min(left / 10, 100) : left / 10);
  }

  #tend(): void {
    const now = performance.now();
    let [renewAt, stopAt] = [Infinity, Infinity];
    for (const [token, held] of this.#held) {
      // Renewals go on while a handler is stopping, so that its job does not start elsewhere too soon.
      renewAt = Math.min(renewAt, held.renewAt);
      if (held.told) continue;
      held.told = held.stopAt <= now;
      if (!held.told) stopAt = Math.min(stopAt, held.stopAt);
      else this.tell({ token, ...(held.nearMaxRun ? atMaxRun : { reason: "the lease could not be renewed in time", held: true }) });
    }
    if (renewAt <= now && !this.#beating) void this.#beat(now);
    this.#alarm.set(this.#beating ? stopAt : Math.min(renewAt, stopAt));
  }

  async #beat(sent: number): Promise<void> {
    this.#beating = true;
    // Those that are nearly due go along, so that the leases fall into step.
    const due = [...this.#held].filter(([, { renewAt }]) => renewAt <= sent + this.#period / 2);
    const call = { repeatable: true, timeout: Math.min(this.lease / 4, this.nodes.settings.timeout), patience: 0 };
    const answers = (await this.nodes.call(["HEARTBEAT", ...due.map(([token]) => token)], call).catch(() => [])) as Reply[];
    for (const [index, [token, held]] of due.entries()) {
      const answer = answers[index];
      if (typeof answer === "number") {
        this.#extend(held, sent, answer);
        held.renewAt = sent + this.#period;
      } else if (!endsLease(answer)) {
        held.renewAt = performance.now() + Math.min(retryPause, this.#period);
      } else if (this.#held.delete(token)) {
        this.tell({ token, reason: String(answer), held: false });
      }
    }
    // A node that has lost its majority still answers, with an error for each token.
    if (answers.some((answer) => answer instanceof MusterError && !endsLease(answer))) this.nodes.moveOn();
    this.#beating = false;
    this.#tend();
  }
}
