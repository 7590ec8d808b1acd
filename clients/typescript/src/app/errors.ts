// What typed jobs throw at their callers.

import { Fatal, withHoldUp } from "../errors.js";

/** An input or a result does not fit its schema. No retry would mend that, so in a handler it is fatal. */
export class Invalid extends Fatal {
  override name = "Invalid";
}

/** The job `id` has ended without a result. `reason` is its last error. */
export class JobFailed extends Error {
  override name = "JobFailed";
  constructor(readonly id: string, readonly status: "dead" | "cancelled" | "expired", readonly reason: string, options?: ErrorOptions) {
    super(`job ${id} is ${status}${reason && `: ${reason}`}`, options);
  }
}

/** The job `id` goes on. */
export class ResultTimeout extends Error {
  override name = "ResultTimeout";
  constructor(readonly id: string, ...holdUp: string[]) {
    super(withHoldUp(`job ${id} has not ended yet`, ...holdUp));
  }
}
