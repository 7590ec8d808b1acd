// Bodies, durations and options, and how they are written in a command.

import { types } from "node:util";
import { performance } from "./clock.js";
import type { Reply, Word } from "./resp.js";
import { currentTraceparent } from "./tracing.js";

export type Duration = `${number}${"ms" | "s" | "m" | "h" | "d"}`;

/** A body, a result or a signal's payload, as it was stored. */
export class Payload {
  constructor(readonly bytes: Uint8Array) {}

  get text(): string {
    return Buffer.from(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length).toString();
  }

  json<T = unknown>(): T {
    return JSON.parse(this.text) as T;
  }
}

export type Outcome =
  | { status: "succeeded"; result: Payload }
  | { status: "dead" | "cancelled" | "expired"; error: string };

export type Child = Outcome & { name: string; id: string };

// BEGIN scripts/generate typescript-options
/** Those of ADDJOB. What is left out comes from the queue's settings. */
export interface JobOptions {
  /** Do not run it sooner than this */
  delay?: Duration;
  /** Lease, unless the worker names one; 0 is at most once */
  lease?: Duration;
  /** Expire it if it is unfinished after this (never) */
  ttl?: Duration;
  /** Longest time for one attempt (12h) */
  maxRun?: Duration;
  /** Attempts before it is dead (25) */
  attempts?: number;
  /** Pause after a failure: fixed, or doubling (1s:1h) */
  backoff?: [shortest: Duration, longest: Duration];
  /** Higher runs first (0) */
  priority?: number;
  /** Do not run it before this time (RFC 3339) */
  at?: Date;
  /** Jobs of one key run one at a time, in order */
  key?: string;
  /** Tenants take turns */
  tenant?: string;
  /** Only for a worker that offers this much */
  needs?: Record<string, number>;
  /** Add none while a job of this name is unfinished */
  unique?: string;
  /** Add none if a job of this name was added lately */
  dedup?: string;
  /** How long dedup remembers (10m) */
  dedupFor?: Duration;
  /** Replace the job of this name that has not started */
  debounce?: string;
  /** Your own id for it; add none while a job of this name is kept */
  name?: string;
  /** The W3C trace that it belongs to */
  traceparent?: string;
  /** It is a message to the durable actor of its key */
  actor?: boolean;
}

export const optionWords = (options: JobOptions): Word[] => [
  ...named({
    DELAY: span(options.delay),
    RETRY: span(options.lease),
    TTL: span(options.ttl),
    MAXRUN: span(options.maxRun),
    ATTEMPTS: options.attempts,
    PRIORITY: options.priority,
    AT: options.at?.toISOString(),
    KEY: options.key,
    TENANT: options.tenant,
    NEEDS: amounts(Object.entries(options.needs ?? {})),
    UNIQUE: options.unique,
    DEDUP: options.dedup,
    DEDUPFOR: span(options.dedupFor),
    DEBOUNCE: options.debounce,
    NAME: options.name,
    TRACEPARENT: options.traceparent,
  }),
  ...namedSpans("BACKOFF", options.backoff),
  ...(options.actor ? ["ACTOR"] : []),
];
// END scripts/generate

/** The options of a job that is added now, in the caller's trace. */
export function newJobWords(options: JobOptions): Word[] {
  const words = optionWords(options);
  const traceparent = options.traceparent === undefined && currentTraceparent();
  if (traceparent) words.push("TRACEPARENT", traceparent);
  return words;
}

export const amounts = (resources: [string, number][]): string | undefined =>
  resources.map(([name, amount]) => `${name}=${amount}`).join() || undefined;

export function readAmounts(listed: string): Map<string, number> {
  const pairs = listed.split(",").filter(Boolean).map((each) => each.split("="));
  return new Map(pairs.map(([name = "", amount]) => [name, Number(amount)]));
}

/** Bytes stay as they are, a string is UTF-8, and anything else is JSON. */
export function encode(value: unknown): string | Uint8Array {
  if (value instanceof Payload) return value.bytes;
  if (value instanceof Uint8Array || typeof value === "string") return value;
  return toJson(value) ?? "";
}

/** Refuses a promise or a generator, which JSON would write as an empty object. */
function toJson(value: unknown): string | undefined {
  const json = JSON.stringify(value) as string | undefined;
  // A replacer is slow, so it runs only where one of those may be hidden.
  if (json?.includes("{}")) JSON.stringify(value, refusePending);
  return json;
}

function refusePending(_: string, part: unknown): unknown {
  if (types.isPromise(part)) throw new TypeError("a promise cannot be stored; await it first");
  if (types.isGeneratorObject(part)) throw new TypeError("a generator cannot be stored; make an array of it");
  return part;
}

export function outcome(ended: Reply | undefined, said: Reply | undefined): Outcome {
  const status = String(ended) as Outcome["status"];
  return status === "succeeded"
    ? { status, result: new Payload(said as Buffer) }
    : { status, error: String(said) };
}

export function fields(pairs: Reply[]): Record<string, Reply> {
  const found: Record<string, Reply> = {};
  for (let at = 0; at < pairs.length; at += 2) found[String(pairs[at])] = pairs[at + 1] ?? null;
  return found;
}

const units: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

export function millis(duration: Duration): number {
  const [, amount, unit = ""] = /^([\d.]+)([a-z]+)$/.exec(duration) ?? [];
  // Rounded up, since 0 often means for ever.
  const value = Math.ceil(Number(amount) * (units[unit] ?? NaN));
  if (Number.isNaN(value)) throw new RangeError(`a duration is such as "30s", not "${duration}"`);
  return value;
}

/** By `performance.now`. */
export const deadlineOf = (timeout: Duration | undefined): number => (timeout ? performance.now() + millis(timeout) : Infinity);

export const span = (duration: Duration | undefined): string | undefined =>
  duration === undefined ? undefined : `${millis(duration)}ms`;

const namedSpans = (name: string, durations: Duration[] | undefined): Word[] =>
  durations ? [name, ...durations.map((each) => `${millis(each)}ms`)] : [];

/** The name and value of each option that is set. */
export function named(options: Record<string, Word | undefined>): Word[] {
  const words: Word[] = [];
  for (const name in options) if (options[name] !== undefined) words.push(name, options[name]);
  return words;
}
