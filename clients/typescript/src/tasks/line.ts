// All that a run sends about its task goes through one line: one exchange at a time, with what has
// gathered meanwhile. So answers arrive in the order in which the cluster recorded them.

import { performance } from "../clock.js";
import { MusterError } from "../errors.js";
import type { Lease } from "../lease.js";
import type { Reply, Word } from "../resp.js";
import { until } from "./alarm.js";
import type { Frame } from "./frame.js";
import type { Call, Journal } from "./journal.js";
import { complete, isAnswer, toEntry, type Entry } from "./record.js";
import type { Waits } from "./waits.js";
import type { Writes } from "./writes.js";

/** The value of a step or a checkpoint, or a step's failure. */
export interface Result extends Call {
  verb: "SET" | "CHECKPOINT" | "FAILED";
  name: string;
  /** The value, or else the error. */
  value: string;
  /** What follows the name. */
  words: Word[];
}

/** A SPAWN, an UNDO or a MAP. */
export interface Command {
  verb: string;
  words: Word[];
  frame: Frame | undefined;
  resolve(reply: Reply): void;
  reject(refusal: unknown): void;
}

export interface Exchange {
  progress?: string;
  /** Whether to ask for the waits. */
  waits: boolean;
  /** Words that end the lease if nothing is answered. */
  suspend?: Word[];
}

// The cluster's limits are 10,000 items of each sort and 64 MiB. A character is at most three bytes.
const mostItems = 10_000;
const mostCharacters = 16 << 20;
const mostCommands = 1000;

export class Line {
  /** The task's version, until it is recorded. It goes before all else. */
  version?: { name: string; value: number };
  /** Whether an answer is lost for good, so that the run cannot go on. */
  broken = false;

  readonly #results: Result[] = [];
  readonly #commands: Command[] = [];
  #underWay: { frame: Frame | undefined }[] = [];
  #commandsWentLast = false;

  constructor(readonly journal: Journal, readonly waits: Waits, readonly writes: Writes) {}

  get hasResults(): boolean {
    return this.#results.length > 0;
  }

  get hasCommands(): boolean {
    return this.#commands.length > 0;
  }

  /** Commands and results take turns, so that neither holds the other up. */
  get commandsAreNext(): boolean {
    return this.hasCommands && !this.version && !(this.#commandsWentLast && this.hasResults);
  }

  addResult(result: Result): void {
    this.#results.push(result);
  }

  addCommand(command: Command): void {
    this.#commands.push(command);
  }

  /** Where the calls were made that wait for the line. */
  *frames(): Iterable<Frame | undefined> {
    for (const calls of [this.#results, this.#commands, this.#underWay]) for (const { frame } of calls) yield frame;
  }

  /** They are pipelined, and so share a sync. */
  async sendCommands(lease: Lease): Promise<void> {
    const commands = (this.#underWay = this.#commands.splice(0, mostCommands));
    this.#commandsWentLast = true;
    const outcomes = await Promise.allSettled(commands.map(({ verb, words }) => lease.ask(verb, words)));
    if (lease.ended) throw lease.ended;
    this.#underWay = [];
    for (const [index, outcome] of outcomes.entries()) {
      if (outcome.status === "fulfilled") commands[index]?.resolve(outcome.value);
      else commands[index]?.reject(outcome.reason);
    }
  }

  /** `dueIn` is the milliseconds until the first timer among the waits, or -1. */
  async exchange(lease: Lease, { progress, waits, suspend = [] }: Exchange): Promise<{ suspended: boolean; dueIn: number }> {
    this.#commandsWentLast = false;
    const words: Word[] = [lease.exchanges + 1, ...suspend];
    if (progress !== undefined) words.push("PROGRESS", progress);
    const bare = words.length;
    // This comes first, since it may throw.
    const waiting = waits && this.writes.fitOneExchange ? this.waits.list() : [];
    const written = this.writes.take(words);
    if (this.version) words.push("SET", this.version.name, this.version.value);
    // Nothing may be recorded before what was written on the way to it.
    const results = this.writes.count === 0 ? this.#takeResults() : new Map<string, Result>();
    const alone = words.length === bare && waiting.length === 0;
    for (const result of results.values()) words.push(result.verb, result.name, ...result.words);

    let reply;
    const sent = performance.now();
    try {
      reply = (await lease.ask("STEPS", words.concat(waiting))) as [number, number, Reply[], number];
    } catch (error) {
      if (error instanceof MusterError) this.#refused(alone ? undefined : results);
      throw error;
    }
    // A very short sleep has been answered ahead of its time.
    if (reply[3] > 0) await until(sent + reply[3]);
    lease.exchanges++;
    this.#underWay = [];
    this.version = undefined;
    this.writes.stored(written);
    for (const entry of reply[2].map(toEntry)) {
      const result = results.get(entry.name);
      results.delete(entry.name);
      if (!result) this.receive(entry);
      else this.journal.answer(result, { ...entry, value: entry.value ?? result.value });
    }
    return { suspended: reply[0] === 1, dueIn: reply[1] };
  }

  /** Fetches what an answer lacks. Without it, no later answer can be delivered. */
  async complete(lease: Lease, entry: Entry): Promise<void> {
    try {
      await complete(lease, entry);
    } catch (error) {
      this.broken = true;
      throw error;
    }
  }

  /** Takes in what the cluster says of a wait. */
  receive(entry: Entry): void {
    const wait = this.waits.find(entry.name);
    if (!wait) {
      this.journal.keep(entry);
    } else if (isAnswer(entry) || (entry.kind === "step" && entry.state === "open")) {
      this.waits.answered(wait);
      this.journal.answer(wait, entry);
    } else if (entry.kind === "sleep" || entry.kind === "step") {
      wait.due = entry.due;
    }
  }

  #takeResults(): Map<string, Result> {
    const taken = new Map<string, Result>();
    let characters = 0;
    for (const result of this.#results) {
      characters += result.value.length;
      if (taken.size > 0 && (characters > mostCharacters || taken.size === mostItems - 1)) break;
      if (taken.has(result.name)) break;
      taken.set(result.name, result);
    }
    this.#underWay = this.#results.splice(0, taken.size);
    return taken;
  }

  /** An exchange is refused whole. If a write or a wait may be the cause, its results go again without those. */
  #refused(results: Map<string, Result> | undefined): void {
    this.#underWay = [];
    this.version = undefined;
    this.writes.close();
    if (results) this.#results.unshift(...results.values());
    else this.broken = true;
  }
}
