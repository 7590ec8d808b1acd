// How what a handler throws is told to the cluster.

import { inspect, types } from "node:util";
import { AskFailed, Fatal, Interrupted, MusterError, RetryAfter, StepFailed } from "../errors.js";
import type { Word } from "../resp.js";
import { millis } from "../values.js";

/** The code no longer fits the record, or would spoil it. No retry helps, so the task is parked. */
export class Misfit extends Error {
  override toString(): string {
    return this.message;
  }
}

/** The innermost step whose action threw it. */
const origins = new WeakMap<object, string>();

export function blame(error: unknown, step: string): void {
  if (error instanceof Object && !(error instanceof StepFailed) && !origins.has(error)) origins.set(error, step);
}

/** Under Jest, Node's own errors are of another realm. */
const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value);

/** The error, with its causes and what it aggregates. */
function family(error: unknown): Set<unknown> {
  const found = new Set([error]);
  for (const each of found) {
    if (isError(each) && each.cause !== undefined) found.add(each.cause);
    if (each instanceof AggregateError) for (const part of each.errors) found.add(part);
  }
  return found;
}

function said(error: unknown): string {
  try {
    const text = String(error);
    return text === "[object Object]" ? inspect(error, { breakLength: Infinity }) : text;
  } catch {
    return "an object that has no text";
  }
}

const traceLine = /\n {4}at .*/g;

/** Its text and its stack, and then those of its causes. */
export function describe(error: unknown): string {
  const parts = [...family(error)].map((each) => {
    const traced = isError(each) && !(each instanceof Misfit || each instanceof StepFailed || each instanceof Interrupted);
    return said(each) + (traced ? (each.stack?.match(traceLine) ?? []).join("") : "");
  });
  return parts.join("\ncaused by ");
}

/** The text of the error itself in what `describe` gave. */
export const headline = (description: string): string => description.split(/\n {4}at |\ncaused by /, 1).join();

export const delayWords = (error: unknown): Word[] =>
  error instanceof RetryAfter ? ["DELAY", `${millis(error.delay)}ms`] : [];

export const parks = (error: unknown): boolean =>
  error instanceof Misfit || (error instanceof MusterError && error.code === "CONFLICT");

/** What follows the token in a FAIL. A redrive gives fresh attempts to `failedSteps`. */
export function failWords(error: unknown, failedSteps: string[]): Word[] {
  const step = error instanceof Object ? origins.get(error) : undefined;
  const reason = (step === undefined ? "" : `step ${step}: `) + describe(error);
  const words: Word[] = ["ERROR", reason.slice(0, 8192), ...delayWords(error)];
  const exhausted = [...family(error)].flatMap((each) =>
    each instanceof StepFailed || each instanceof AskFailed ? (each.step ?? []) : []);
  if (parks(error)) words.push("PARK");
  else if (error instanceof Fatal || exhausted.length > 0) words.push("FATAL");
  for (const name of new Set([...failedSteps, ...exhausted])) words.push("STEP", name);
  return words;
}
