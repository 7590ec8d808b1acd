// The waits that a handler is blocked on, and which of them an exchange lists.

import { performance } from "../clock.js";
import type { Word } from "../resp.js";
import { Misfit } from "./failure.js";
import type { Frame } from "./frame.js";
import type { Call } from "./journal.js";
import type { Audience } from "./watched.js";

export interface WaitRequest {
  name: string;
  /** What follows the name in a WAIT. */
  words: Word[];
  /** When a sleep or a retry ends, if that is known. */
  due?: number;
  /** Set if it waits for this signal and nothing else. */
  signal?: string;
  /** Who listens to the promise that the handler was given. */
  audience: Audience;
}

export interface Wait extends WaitRequest, Call {
  /** How many answers had been delivered when it began. */
  began: number;
}

/** The cluster's limits for one exchange. */
const mostWaits = 10_000;
const mostEvents = 1000;

const shortestPoll = 20;
const longestPoll = 1000;

const tooMany =
  `the task has over ${mostEvents} awaits and joins, or ${mostWaits} waits of any kind, at one time. ` +
  "The losers of a race count if it has an async function in it: use job.first";

export class Waits {
  /** Whether the cluster may have an answer that the latest exchange did not ask for or give. */
  changed = false;

  readonly #waits = new Map<string, Wait>();
  #changedAt = 0;
  /** How many were left when all were last checked for having lost. */
  #sweptSize = 0;

  get size(): number {
    return this.#waits.size;
  }

  /** Also takes back one that was abandoned and has a listener again. */
  add(wait: Wait): void {
    if (this.#waits.get(wait.name) === wait || isLeftOver(wait)) return;
    this.#waits.set(wait.name, wait);
    this.#change();
  }

  find(name: string): Wait | undefined {
    return this.#waits.get(name);
  }

  /** An exchange answers one wait at most, so the others are asked for again at once. */
  answered(wait: Wait): void {
    this.#waits.delete(wait.name);
    wait.audience.onListener = undefined;
    this.#change();
  }

  /** For each wait that something listens to, the frame in which it began. */
  *blockedFrames(): Iterable<Frame | undefined> {
    for (const wait of this.#waits.values()) if (wait.audience.heard && !isLost(wait)) yield wait.frame;
  }

  /** The words for an exchange. It forgets the waits that have lost a race, and throws if the rest are too many. */
  list(): Word[] {
    this.changed = false;
    const listed: Wait[] = [];
    let earliest: Wait | undefined;
    // A later timer is not listed, lost or not. Checking each of thousands at every exchange is slow.
    const sweeps = this.#waits.size >= 2 * this.#sweptSize;
    for (const wait of this.#waits.values()) {
      if (!sweeps && wait.due !== undefined && wait.due >= (earliest?.due ?? Infinity)) continue;
      if (isLost(wait)) this.#waits.delete(wait.name);
      else if (wait.due === undefined) listed.push(wait);
      else if (wait.due < (earliest?.due ?? Infinity)) earliest = wait;
    }
    if (sweeps) this.#sweptSize = this.#waits.size;
    // A signal goes to the first await in the list. An older one may be a loser that cannot be
    // told from a listener, so the newer come first.
    listed.sort((a, b) => b.began - a.began);
    if (earliest) listed.push(earliest);

    const words: Word[] = [];
    const signals = new Set<string | undefined>();
    let [all, events] = [0, 0];
    for (const wait of listed) {
      if (wait.signal !== undefined && signals.has(wait.signal)) continue;
      signals.add(wait.signal);
      words.push("WAIT", wait.name, ...wait.words);
      all++;
      if (wait.words[0] !== "sleep" && wait.words[0] !== "retry") events++;
    }
    if (all > mostWaits || events > mostEvents) throw new Misfit(tooMany);
    return words;
  }

  /** Milliseconds until the next exchange, for a run that cannot suspend. `dueIn` is -1 without a timer. */
  pollDelay(dueIn: number): number {
    const delay = Math.min(longestPoll, Math.max(shortestPoll, (performance.now() - this.#changedAt) / 4));
    return dueIn < 0 ? delay : Math.min(delay, dueIn);
  }

  #change(): void {
    this.changed = true;
    this.#changedAt = performance.now();
  }
}

/** Whether it began in an action that has ended since. A replay would not come to it either. */
const isLeftOver = ({ frame }: Wait): boolean =>
  frame !== undefined && frame.state !== "running" && frame.state !== "failing";

const isLost = (wait: Wait): boolean => isLeftOver(wait) || wait.audience.isAbandoned();
