// A durable actor while it handles one message: its state, and what is to become of it.

import type { Word } from "./resp.js";
import { Misfit } from "./tasks/failure.js";
import { toStored } from "./tasks/stored.js";
import { encode, millis, type Duration } from "./values.js";

export class Activation {
  state: unknown;
  readonly #before: string | undefined;
  /** The last word on each name counts. */
  readonly #timers = new Map<string, Word[]>();

  constructor(stored: Uint8Array | null) {
    try {
      this.state = loadState(stored);
      this.#before = dumpState(this.state);
    } catch (error) {
      throw new Misfit(`the actor's state does not decode as JSON: ${String(error)}`);
    }
  }

  setTimer(name: string, delay: Duration, body: unknown): void {
    this.#timers.set(name, ["TIMER", name, `${millis(delay)}ms`, encode(body)]);
  }

  cancelTimer(name: string): void {
    this.#timers.set(name, ["UNTIMER", name]);
  }

  /** The words of FINISH. The state may have been changed in place, so it is compared. */
  changes(): Word[] {
    const words = [...this.#timers.values()].flat();
    const after = dumpState(this.state);
    if (after !== this.#before) words.push(...(after === undefined ? ["FORGET"] : ["STATE", after]));
    return words;
  }
}

/** Even a string is sent as JSON, which is what a typed caller expects. */
export const encodeReply = (reply: unknown): Word => encode(typeof reply === "string" ? JSON.stringify(reply) : reply);

export function dumpState(state: unknown): string | undefined {
  try {
    return state === undefined || state === null ? undefined : toStored(state);
  } catch (error) {
    throw new TypeError(`an actor's state may hold only what JSON can, and this has ${String(error)}`, { cause: error });
  }
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Throws rather than give what would not be written back the same. */
export function loadState(stored: Uint8Array | null): unknown {
  if (stored === null) return undefined;
  return parseExactly(utf8.decode(stored)) ?? undefined;
}

export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (/\d{16}/.test(json)) checkIntegers(json);
  return value;
}

/** Other languages have 64 bits for an integer. */
function checkIntegers(json: string): void {
  const outsideStrings = json.replace(/\\./g, "").replace(/"[^"]*"/g, "");
  for (const [digits] of outsideStrings.matchAll(/(?<![\d.])\d{16,}(?![\d.eE])/g))
    if (String(Number(digits)) !== digits) throw new RangeError(`JavaScript would round the integer ${digits}`);
}
