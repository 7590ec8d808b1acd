// What the client throws, and what a handler may.

import type { Duration } from "./values.js";

/** A refusal. */
export class MusterError extends Error {
  override name = "MusterError";
  /** Its first word, such as NOJOB or TOOBIG. */
  readonly code = this.message.split(" ", 1).join();
}

/** No node could take the command. It was not applied. */
export class Unavailable extends MusterError {
  override name = "Unavailable";
}

/** The command was sent and not answered. It may have been applied. */
export class Unknown extends MusterError {
  override name = "Unknown";
}

/** Thrown by a handler: the job is dead, whatever attempts it has left. */
export class Fatal extends Error {
  override name = "Fatal";
}

/** Thrown by a handler: the attempt fails, and the next comes after `delay`. */
export class RetryAfter extends Error {
  override name = "RetryAfter";
  constructor(readonly delay: Duration, reason = "") {
    super(reason);
  }
}

/** Thrown by a step that has used its own attempts, now and in every replay. If it leaves the handler, the job is dead. */
export class StepFailed extends Error {
  override name = "StepFailed";
  /** `reason` is the text of the last attempt's error. Only the run that saw that error has it as `cause`. */
  constructor(readonly step: string, readonly reason: string, options?: ErrorOptions) {
    super(`step ${step}: ${reason}`, options);
  }
}

/**
 * The message `id` has ended without a reply. `reason` is its handler's error. A handler's ask has
 * recorded that as its `step`. If this leaves the handler, the job is dead.
 */
export class AskFailed extends Error {
  override name = "AskFailed";
  constructor(
    readonly id: string,
    readonly status: "dead" | "cancelled" | "expired",
    readonly reason: string,
    readonly step?: string,
  ) {
    super(`the message is ${status}: ${reason}`);
  }
}

/** The message `id` is still in its actor's mailbox. `waitingFor` and `lastError` may be empty. */
export class AskTimeout extends Error {
  override name = "AskTimeout";
  constructor(readonly id: string, readonly status = "", readonly waitingFor = "", readonly lastError = "") {
    super(withHoldUp(`message ${id} is not answered yet`, status, waitingFor, lastError));
  }
}

export function withHoldUp(text: string, status = "", waitingFor = "", lastError = ""): string {
  const notes = [status && `it is ${status}`, waitingFor && `it waits for ${waitingFor}`, lastError && `its last error: ${lastError}`];
  return [text, ...notes.filter(Boolean)].join("; ");
}

/** The reason of a job's `stop`. Catching it changes nothing. */
export class Interrupted extends Error {
  override name = "Interrupted";
}

/** Whether asking again later may help. */
export const isOutage = (error: unknown): error is Unavailable | Unknown =>
  error instanceof Unavailable || error instanceof Unknown;

export const endsLease = (error: unknown): boolean =>
  error instanceof MusterError && ["STALE", "CANCELLED", "SUSPENDED", "NOJOB"].includes(error.code);
