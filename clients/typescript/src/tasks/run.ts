// One run of a handler, from its top to its end. It may last for many leases: between them the
// handler stays warm in memory, blocked on promises that are pending.
//
// The handler's calls only queue things here. Each time that it has settled, `#advance` does the
// one next thing: it delivers an answer, starts actions, sends an exchange, or ends the lease.
// Answers go one at a time and in their recorded order, so a race has the same winner in a replay.

import { clearTimeout, nextTick, pause, performance, setTimeout } from "../clock.js";
import { Interrupted, isOutage, MusterError, RetryAfter } from "../errors.js";
import type { Lease } from "../lease.js";
import type { Logger } from "../logger.js";
import type { Reply, Word } from "../resp.js";
import { traceAttempt, type Traced } from "../tracing.js";
import { Actions } from "./actions.js";
import { Alarm } from "./alarm.js";
import { breathe, needsBreath } from "./breath.js";
import { describe, failWords, headline, Misfit, parks } from "./failure.js";
import type { Frame } from "./frame.js";
import { Journal } from "./journal.js";
import { Line, type Exchange, type Result } from "./line.js";
import { Progress } from "./progress.js";
import { isPartial, loadRecord, toEntry, toStepEntry, type Entry } from "./record.js";
import { Waits, type Wait, type WaitRequest } from "./waits.js";
import { Watched } from "./watched.js";
import { Writes } from "./writes.js";

/** What a run needs of its worker. */
export interface Host {
  /** The number by which the cluster knows it, if it keeps handlers warm. */
  readonly keeper: number | undefined;
  /** Whether it has been asked to stop. */
  readonly stopping: boolean;
  readonly logger: Logger;
  /** Milliseconds for which a handler may ignore its stop. */
  readonly stopTimeout: number;
  /** Hears that a handler is given up. What it returns hears if that handler comes to its end after all. */
  abandon(lease: Lease): () => void;
}

export const versionStep = "(version)";

/** Milliseconds for which writes, and a progress report, wait for an exchange to go with. */
const writeDelay = 2;
const progressDelay = 100;

const settled = Promise.resolve();
export const never = (): Promise<never> => new Promise(() => {});

export class Run {
  readonly journal = new Journal();
  readonly actions = new Actions(this.journal, () => this.#blockedFrames());
  /** The THEN and EMIT words of its FINISH. */
  readonly followUps: Word[] = [];
  /** Whether nothing was recorded when the handler began. */
  fresh = true;
  /** Whether the cluster, in the middle of an upgrade, has to be asked for each step. */
  unlisted = false;
  /** Whether the handler has taken a step of any kind. */
  isTask = false;
  /** Set once the handler has asked for it. */
  version?: number;
  /** The attempt's span, which lasts as long as the run. */
  #trace?: Traced;

  readonly #waits = new Waits();
  readonly #writes = new Writes();
  readonly #line = new Line(this.journal, this.#waits, this.#writes);
  readonly #progress = new Progress(this.journal);
  readonly #alarm = new Alarm(() => this.poke());
  #phase: "leased" | "suspending" | "warm" | "waking" | "closing" | "over" = "leased";
  #ending?: { result: Word } | { error: unknown };
  #stop?: AbortController;
  #stopped?: Interrupted;
  #stopTimer?: NodeJS.Timeout;
  /** Set while the handler runs on, abandoned. */
  #onIdle?: () => void;
  /** While above 0 the handler is paused here, and so has not settled. */
  #pauses = 0;
  #sending = false;
  #poked = false;
  /** When to ask for the waits again, and when to send writes and progress. */
  #pollAt = Infinity;
  #flushAt = Infinity;
  #leave: (warm: boolean) => void = () => {};
  #abort: (error: unknown) => void = () => {};

  constructor(readonly host: Host, public lease: Lease) {}

  // For the worker. `begin` and `resume` last as long as the lease, and say whether the task now waits.

  begin(handler: () => Promise<Word>): Promise<boolean> {
    const served = this.#serve(this.lease);
    const fail = (error: unknown): void => this.#end({ error });
    const start = (): void => {
      if (this.#stopped) return fail(this.#stopped);
      this.#trace = traceAttempt(this.lease.grant);
      (this.#trace?.within(handler) ?? handler()).then((result) => this.#end({ result }), fail);
    };
    if (this.lease.grant.record || this.lease.grant.steps) this.#load().then(start, fail);
    else start();
    return served;
  }

  resume(lease: Lease): Promise<boolean> {
    const served = this.#serve(lease);
    for (const row of lease.takeRecord()) this.#line.receive(toEntry(row));
    this.poke();
    return served;
  }

  /** Gives up a warm run. Its promises stay pending, so nothing more of the handler runs. */
  drop(): void {
    this.#phase = "over";
    this.#writes.close();
    this.#trace?.end();
    this.#interrupt(new Interrupted("the handler is dropped while its task waits"));
  }

  /** Roughly the bytes that the handler has been given. */
  get size(): number {
    const { body, state } = this.lease.grant;
    return body.length + (state?.length ?? 0) + this.journal.size;
  }

  /** Has the run advance once the handler has settled: a tick comes after all microtasks. */
  poke(): void {
    if (this.#poked) return;
    this.#poked = true;
    void settled.then(this.#afterMicrotasks);
  }

  // For the handler's calls.

  get stop(): AbortSignal {
    this.#stop ??= new AbortController();
    if (this.#stopped) this.#stop.abort(this.#stopped);
    return this.#stop.signal;
  }

  /** Notes that the handler begins a call, and says where. */
  enter(): Frame | undefined {
    this.isTask = true;
    if (!this.#ending && this.journal.failedSteps.length > 0) this.journal.failedSteps.length = 0;
    return this.actions.current();
  }

  recordVersion(value: number): void {
    this.#line.version = { name: versionStep, value };
  }

  /** Gives a recorded answer in its turn. */
  replay(frame: Frame | undefined, entry: Entry): Promise<Entry> {
    this.poke();
    return new Promise((resolve) => this.journal.answer({ frame, resolve }, entry));
  }

  record(frame: Frame | undefined, result: Omit<Result, "frame" | "resolve">): Promise<Entry> {
    // An action that ends after the stop may have been cut short.
    if (this.#stopped) return this.hold(frame);
    this.poke();
    return new Promise((resolve) => this.#line.addResult({ ...result, frame, resolve }));
  }

  async command(frame: Frame | undefined, verb: string, words: Word[]): Promise<Reply> {
    if (this.#stopped || (this.#ending && !frame)) return this.hold(frame);
    this.poke();
    try {
      return await new Promise((resolve, reject) => this.#line.addCommand({ verb, words, frame, resolve, reject }));
    } catch (error) {
      if (parks(error)) return this.park(frame, String(error));
      throw error;
    }
  }

  wait(frame: Frame | undefined, request: WaitRequest): Promise<Entry> {
    return new Promise((resolve) => {
      const wait: Wait = { ...request, frame, resolve, began: this.journal.delivered };
      request.audience.onListener = () => {
        this.#waits.add(wait);
        this.poke();
      };
      request.audience.onListener();
    });
  }

  /** Whether new work may begin in `frame`. */
  mayStart(frame: Frame | undefined): boolean {
    return this.#phase === "leased" && !this.#ending && !this.#stopped && !this.#drains && !frame?.doomed;
  }

  /** Resolves when the replay has caught up and an action may start, which may be never. */
  start(frame: Frame | undefined): Promise<void> {
    this.poke();
    return this.actions.hold(frame);
  }

  /** Blocks a call for good. */
  hold(frame: Frame | undefined): Promise<never> {
    return this.start(frame).then(never);
  }

  /** Parks the task, once the actions that run are recorded. No `catch` sees it. */
  park(frame: Frame | undefined, reason: string): Promise<never> {
    this.#fail(new Misfit(reason));
    return this.hold(frame);
  }

  /** Closes a frame that has thrown, once the steps that it began are recorded or blocked. */
  unwind(frame: Frame): Promise<void> {
    if (frame.state === "failed") return never();
    if (this.#stopped) {
      this.actions.close(frame, "failed");
      return this.hold(frame.parent);
    }
    this.poke();
    return this.actions.fail(frame);
  }

  progress(report: string): void {
    if (this.#stopped || this.#phase === "over") return;
    this.#progress.unsent = report;
    this.poke();
  }

  write(stream: string, item: string | Uint8Array, options?: { mayDrop: boolean }): void {
    if (this.#stopped || this.#phase === "over") return;
    const position = this.actions.current()?.inStep ? undefined : this.journal.position;
    this.#writes.add(stream, item, position, options);
    this.poke();
  }

  /** What a call returns that does not wait for the cluster. It pauses a handler that is too fast. */
  async pace(): Promise<void> {
    const frame = this.actions.current();
    if (this.#stopped && this.isTask) return this.hold(frame);
    if (this.#stopped) throw this.#stopped;
    if (!this.#writes.full && !needsBreath()) return;
    const pauses = frame?.inStep ? 0 : 1;
    this.#pauses += pauses;
    await (this.#writes.full ? this.#writes.room() : breathe());
    this.#pauses -= pauses;
    this.poke();
  }

  // What happens next.

  /** Whether the task is to be handed back before its next step. That would kill one that runs at most once. */
  get #drains(): boolean {
    return this.host.stopping && !this.lease.grant.atMostOnce;
  }

  readonly #afterMicrotasks = (): void => nextTick(this.#tick);

  readonly #tick = (): void => {
    if (this.journal.next && needsBreath()) return void breathe().then(this.#afterMicrotasks);
    this.#poked = false;
    Watched.forgetRead();
    if (this.#onIdle && this.#isIdle()) {
      this.#onIdle();
      this.#onIdle = undefined;
    }
    if (this.#phase === "warm" && this.#needsLease()) void this.#wake();
    else if (this.#phase === "leased" && this.#stopped) this.#windDown();
    else if (this.#phase === "leased") this.#advance();
  };

  #advance(): void {
    if (this.#line.broken) return this.#close();
    const returned = this.#ending !== undefined && "result" in this.#ending;
    const isSettled = this.#pauses === 0 || returned;
    if (isSettled && !returned) {
      if (this.journal.next) return this.#deliver(this.journal.next);
      // A failure that is not recorded comes after all answers, even those on their way, as it would in a replay.
      if (!this.#sending && this.actions.unwind()) return this.poke();
      if (this.mayStart(undefined) && this.actions.release()) return this.poke();
    }
    if (this.#sending) return;

    const hasCommands = isSettled && this.#line.hasCommands;
    const waits = isSettled && !this.#ending && !hasCommands;
    if (hasCommands && this.#line.commandsAreNext) return this.#send(() => this.#line.sendCommands(this.lease));
    if (hasCommands || this.#line.hasResults) return this.#exchange({ waits });

    if (returned || (isSettled && !this.actions.anyBusy())) {
      if (this.#ending || (this.#drains && this.actions.anyHeld))
        return this.#writes.count > 0 ? this.#exchange({ waits: false }) : this.#close();
      if (!isEmpty(this.#waits.blockedFrames()))
        return this.#writes.fitOneExchange ? this.#suspend() : this.#exchange({ waits: false });
    }
    this.#keepInTouch(waits && this.#waits.size > 0);
  }

  #deliver(answer: Entry): void {
    if (!isPartial(answer)) {
      this.journal.deliver();
      this.poke();
    } else if (!this.#sending) {
      this.#send(() => this.#line.complete(this.lease, answer));
    }
  }

  /** The frames in which a call waits for the cluster. After the stop, no answer comes to any call. */
  *#blockedFrames(): Iterable<Frame | undefined> {
    yield* this.#waits.blockedFrames();
    if (!this.#stopped) return;
    yield* this.#line.frames();
    yield* this.journal.answeredFrames();
  }

  /** While the handler works, sends its writes and progress, and asks for its waits now and then. */
  #keepInTouch(waits: boolean): void {
    const now = performance.now();
    if (this.#writes.count > 0) this.#flushAt = Math.min(this.#flushAt, this.#writes.full ? now : now + writeDelay);
    else if (this.#progress.isDue) this.#flushAt = Math.min(this.#flushAt, now + progressDelay);
    const pollAt = !waits ? Infinity : this.#waits.changed ? now : this.#pollAt;
    const at = Math.min(this.#flushAt, pollAt);
    if (at > now) return this.#alarm.set(at);
    if (waits || this.#writes.count > 0) return this.#exchange({ waits });
    this.#flushAt = Infinity;
    this.#send(() => this.#progress.send(this.lease));
  }

  // Talking to the cluster.

  async #load(): Promise<void> {
    const entries = await loadRecord(this.lease);
    this.unlisted = entries === null;
    this.fresh = entries?.length === 0;
    const version = this.unlisted ? toStepEntry(versionStep, await this.lease.ask("STEPGET", [versionStep])) : undefined;
    this.journal.load(entries ?? (version ? [version] : []));
  }

  #send(send: () => Promise<unknown>): void {
    this.#sending = true;
    const sent = (): void => {
      this.#sending = false;
      this.poke();
    };
    send().then(sent, (error: unknown) => {
      if (error === this.lease.ended) this.#line.broken = true;
      else this.#fail(error);
      sent();
    });
  }

  #exchange({ waits }: Exchange): void {
    this.#flushAt = Infinity;
    this.#send(async () => {
      const { suspended, dueIn } = await this.#line.exchange(this.lease, { waits, progress: this.#progress.take() });
      if (waits && this.#waits.size > 0) this.#pollAt = performance.now() + this.#waits.pollDelay(dueIn);
      // In the middle of an upgrade, a step's failure ends the lease.
      if (suspended) this.lease.end({ reason: "the task waits", held: false });
    });
  }

  #suspend(): void {
    const { keeper, stopping } = this.host;
    const suspend = keeper === undefined || stopping ? ["SUSPEND"] : ["SUSPEND", "KEEPER", keeper];
    const exchange = { waits: true, suspend, progress: this.#progress.take({ last: true }) };
    const conclude = (suspended: boolean): void => {
      this.#phase = suspended ? "warm" : "leased";
      if (suspended) this.#endLease();
      else this.#checkLease();
      this.poke();
    };
    this.#phase = "suspending";
    this.#flushAt = Infinity;
    this.#line.exchange(this.lease, exchange).then(
      ({ suspended }) => conclude(suspended),
      (error: unknown) => {
        // If it was applied and its reply was lost, its repeat is refused. The next grant tells.
        if (error !== this.lease.ended) this.#fail(error);
        conclude(error === this.lease.ended);
      },
    );
  }

  /** Whether the handler has done something since its task began to wait, after work outside any step. */
  #needsLease(): boolean {
    const calls = this.actions.anyHeld || this.actions.anyFailing || this.#waits.changed;
    const unsent = this.#line.hasResults || this.#line.hasCommands || this.#writes.count > 0 || this.#progress.isDue;
    return calls || unsent || this.#ending !== undefined || this.journal.next !== undefined;
  }

  async #wake(): Promise<void> {
    const { lease } = this;
    this.#phase = "waking";
    while (this.#phase === "waking" && this.lease === lease) {
      try {
        return void (await lease.holder.nodes.call(["WAKE", lease.grant.token], { repeatable: true, patience: 0 }));
      } catch (error) {
        // A refusal means that the task has been leased since, here or elsewhere.
        if (!isOutage(error)) return;
        await pause(200);
      }
    }
  }

  // Ends.

  #serve(lease: Lease): Promise<boolean> {
    this.lease = lease;
    this.#phase = "leased";
    this.#writes.written = lease.grant.written ?? 0;
    lease.onEnd = () => this.#checkLease();
    this.#checkLease();
    return new Promise((resolve, reject) => ([this.#leave, this.#abort] = [resolve, reject]));
  }

  /** While a suspension or a FINISH is under way, it is no news to a heartbeat that the lease is gone. */
  #checkLease(): void {
    if (!this.lease.ended || this.#phase !== "leased") return;
    this.#interrupt(this.lease.ended);
    if (!this.lease.held) this.#writes.close();
    if (this.host.stopTimeout < 2 ** 31) this.#stopTimer ??= setTimeout(() => this.#abandon(), this.host.stopTimeout);
    this.poke();
  }

  /** Ends the lease without the handler, which nothing can end. */
  #abandon(): void {
    if (this.#phase !== "leased" || this.#isIdle()) return;
    this.#onIdle = this.host.abandon(this.lease);
    this.#close();
  }

  #interrupt(reason: Interrupted): void {
    this.#stopped ??= reason;
    this.#stop?.abort(reason);
  }

  #end(ending: { result: Word } | { error: unknown }): void {
    this.#ending ??= ending;
    this.poke();
  }

  /** Ends the run whatever the handler returns. */
  #fail(error: unknown): void {
    if (!this.#ending || "result" in this.#ending) this.#ending = { error };
    this.poke();
  }

  /** After the stop: stores what was done before it, and frees the slot once the handler is idle. */
  #windDown(): void {
    if (this.#sending) return;
    const unsent = this.#line.hasResults || this.#writes.count > 0;
    if (unsent && this.lease.held && !this.#line.broken) return this.#exchange({ waits: false });
    this.#writes.close();
    if (this.#isIdle()) this.#close();
  }

  /** Whether a handler that was stopped has ended, or is blocked for good. */
  #isIdle(): boolean {
    const blocked = this.#ending || this.actions.anyHeld || this.actions.anyFailing || !isEmpty(this.#blockedFrames());
    return Boolean(blocked) && !this.actions.anyBusy(({ state }) => state === "running");
  }

  #close(): void {
    this.#phase = "closing";
    const closed = (error?: unknown): void => {
      if (this.lease.ended && error === this.lease.ended) this.#interrupt(this.lease.ended);
      else if (error !== undefined) this.#abort(error);
      this.#phase = "over";
      this.#writes.close();
      this.#trace?.end();
      this.#endLease();
    };
    this.#report().then(() => closed(), closed);
  }

  async #report(): Promise<void> {
    const { lease } = this;
    let ending = !this.#stopped ? this.#ending : lease.fails ? { error: lease.ended } : undefined;
    if (this.#progress.unsent !== undefined) await this.#progress.send(lease, { last: !!ending && "result" in ending });
    if (ending && "result" in ending) {
      try {
        return void (await lease.report("FINISH", ["RESULT", ending.result, ...this.followUps]));
      } catch (error) {
        if (!(error instanceof MusterError)) throw error;
        ending = { error };
      }
    }
    if (ending) {
      const { error } = ending;
      const description = describe(error);
      this.#trace?.fail(error, headline(description));
      this.host.logger[error instanceof RetryAfter ? "warn" : "error"](`${String(lease)} has failed: ${description}`);
      return void (await lease.report("FAIL", failWords(error, this.journal.failedSteps)));
    }
    this.#interrupt(new Interrupted("the worker stops"));
    await lease.report("RELEASE");
  }

  #endLease(): void {
    clearTimeout(this.#stopTimer);
    this.#stopTimer = undefined;
    this.#alarm.set(Infinity);
    this.#pollAt = Infinity;
    this.#leave(this.#phase === "warm");
  }
}

function isEmpty(items: Iterable<unknown>): boolean {
  return items[Symbol.iterator]().next().done === true;
}
