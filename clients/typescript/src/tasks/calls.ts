// What all of a task's calls share: a name is checked, used up, and looked for in the record.

import type { Frame } from "./frame.js";
import { isAnswer, type Entry, type Kind } from "./record.js";
import type { Run } from "./run.js";
import { fromStored, toStored } from "./stored.js";
import type { WaitRequest } from "./waits.js";

const longestName = 512;

/** Refuses here what the cluster would refuse only after the action has run. */
export function checkName(what: string, name: string): void {
  if (typeof name !== "string" || name === "") throw new TypeError(`${what} needs a name, which is a string`);
  if (name.length > longestName / 3 && Buffer.byteLength(name) > longestName)
    throw new RangeError(`the name of ${what} is over ${longestName} bytes: ${name.slice(0, 40)}…`);
  if (/\p{Surrogate}/u.test(name)) throw new RangeError(`the name of ${what} has half a character: ${name}`);
}

const holdsValue = (kind: Kind): boolean => kind === "step" || kind === "checkpoint";

/** Why a call cannot have the entry that is recorded under its name, if that is so. */
export function conflict(entry: Entry | undefined, kind: Kind): string | undefined {
  if (!entry || entry.kind === kind || (holdsValue(kind) && holdsValue(entry.kind) && entry.state === "done")) return;
  return `CONFLICT '${entry.name}' is recorded as another kind of step: ${entry.kind}, not ${kind}`;
}

/**
 * Uses a name up, and gives its entry if it has one. If the call must not go on, it gives a promise
 * that stays pending. `shown` is the name for an error.
 */
export function claim(
  run: Run,
  frame: Frame | undefined,
  kind: Kind,
  name: string,
  shown = name,
): Entry | undefined | Promise<never> {
  checkName("a step", name);
  // What is left of an action that has failed must not take the names of its next run.
  if (frame?.state === "failed") return new Promise(() => {});
  const entry = run.journal.peek(kind, name);
  const isFromEarlierTurn = entry && frame && isAnswer(entry) && entry.order < frame.floor;
  if (isFromEarlierTurn || !run.journal.use(kind, name, frame))
    return parkRepeat(run, frame, kind === "undo" ? "undo" : "name", shown);
  const reason = conflict(entry, kind);
  return reason ? run.park(frame, reason) : entry;
}

export const parkRepeat = (run: Run, frame: Frame | undefined, what: "name" | "undo", name: string): Promise<never> =>
  run.park(frame, `the ${what} '${name}' is used twice in one task: give each a distinct name, or use job.scope`);

/** A sleep, an await, a first or a join. */
export function waitFor(run: Run, kind: Kind, request: WaitRequest): Promise<Entry> {
  const frame = run.enter();
  const entry = claim(run, frame, kind, request.name);
  if (entry instanceof Promise) return entry;
  if (entry && isAnswer(entry)) return run.replay(frame, entry);
  if (kind === "sleep") request.due = entry?.due;
  return run.wait(frame, request);
}

/** The value as it is stored, or a promise that stays pending while the task is parked. */
export function store(run: Run, frame: Frame | undefined, what: string, value: unknown): string | Promise<never> {
  try {
    return toStored(value);
  } catch (error) {
    return run.park(frame, `${what} cannot be stored: it has ${String(error)}. Give it only what JSON can hold`);
  }
}

/** No retry would make it decode, but other code may. */
export function restore(run: Run, frame: Frame | undefined, entry: Entry): unknown {
  try {
    return fromStored(entry.value?.toString() ?? "");
  } catch (error) {
    return run.park(frame, `what is recorded for '${entry.name}' does not decode: ${String(error)}`);
  }
}
