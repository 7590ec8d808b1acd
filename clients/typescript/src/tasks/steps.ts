// A step: its action runs until its value is recorded, or its own attempts are used up.

import { performance } from "../clock.js";
import { Fatal, StepFailed } from "../errors.js";
import { call } from "../handlers.js";
import type { Word } from "../resp.js";
import { traceStep } from "../tracing.js";
import { millis, type Duration, type JobOptions } from "../values.js";
import { claim, restore, store } from "./calls.js";
import { addUndo } from "./children.js";
import { blame, delayWords, describe, headline } from "./failure.js";
import type { Frame } from "./frame.js";
import { isAnswer, toStepEntry, type Entry } from "./record.js";
import { never, versionStep, type Run } from "./run.js";
import type { Audience } from "./watched.js";

export interface StepOptions {
  /** The step's own attempts, used in place of the job's. After the last, it throws `StepFailed`. */
  attempts?: number;
  /** The pause between those attempts: fixed, or doubling. By default the job's. */
  backoff?: [shortest: Duration, longest: Duration];
  /** A job to run if the task dies, expires or is cancelled. It is stored before the action starts. */
  undo?: JobOptions & { queue: string; body?: unknown };
  /** Only tasks of this version or a later one take the step. See `Job.version`. */
  since?: number;
}

/** Short enough that the cluster never cuts it, so that a replay gets the same text. */
const longestError = 2500;

export const idempotencyKey = ({ lease: { grant } }: Run, name: string): string => `${grant.id}/${grant.round ?? 0}/${name}`;

export function version(run: Run, current: number): number {
  if (!Number.isSafeInteger(current) || current < 0) throw new RangeError(`a version is a whole number, not ${current}`);
  if (run.version !== undefined) return run.version;
  if (run.isTask) throw new TypeError("job.version must be called before any step");
  if (run.fresh) run.recordVersion(current);
  run.version = run.fresh ? current : Number(run.journal.peek("step", versionStep)?.value?.toString() ?? 0);
  return run.version;
}

/** Checks the options, and gives the BACKOFF words of a FAILED. */
function retryWords(name: string, { attempts, backoff }: StepOptions): Word[] {
  if (attempts !== undefined && !(Number.isInteger(attempts) && attempts >= 1 && attempts < 2 ** 32))
    throw new RangeError(`the attempts of step '${name}' must be a whole number above 0, not ${attempts}`);
  if (!backoff) return [];
  if (attempts === undefined) throw new TypeError(`step '${name}' has a backoff but no attempts`);
  const [shortest, longest] = [millis(backoff[0]), millis(backoff[1])];
  if (shortest > longest) throw new RangeError(`the shortest backoff of step '${name}' is above its longest`);
  return ["BACKOFF", `${shortest}ms`, `${longest}ms`];
}

/** Asks a cluster that is being upgraded for one step. */
export function lookUp(run: Run, frame: Frame | undefined, name: string): Promise<Entry | undefined> {
  return run.command(frame, "STEPGET", [name]).then((value) => toStepEntry(name, value));
}

export async function step(
  run: Run,
  audience: Audience,
  name: string,
  action: (key: string) => unknown,
  options: StepOptions,
): Promise<unknown> {
  const { attempts, undo, since } = options;
  const backoff = retryWords(name, options);
  if (typeof action !== "function")
    throw new TypeError(`the action of step '${name}' must be a function, not ${typeof action}`);
  if (since !== undefined) {
    if (run.version === undefined) throw new TypeError(`step '${name}' has a 'since', so call job.version first`);
    if (run.version < since) return undefined;
  }

  const parent = run.enter();
  let entry = claim(run, parent, "step", name);
  if (entry instanceof Promise) return entry;
  if (!entry && run.unlisted) entry = await lookUp(run, parent, name);
  if (entry && isAnswer(entry)) return outcomeOf(run, parent, await run.replay(parent, entry));

  if (undo) {
    if (!run.mayStart(parent)) await run.start(parent);
    await addUndo(run, parent, name, undo.queue, undo.body, undo);
  }
  for (;;) {
    if (entry?.state === "retrying") await run.wait(parent, { name, words: ["retry"], due: entry.due, audience });
    await run.start(parent);
    // It has lost a race before it could start, as in a replay. The handler may have aborted it.
    while (audience.isAbandoned()) {
      await new Promise<void>((resolve) => (audience.onListener = resolve));
      await run.start(parent);
    }

    const frame = run.actions.open(parent, { isStep: true });
    const trace = traceStep(name);
    const act = () => call("the action", action, idempotencyKey(run, name));
    const began = performance.now();
    let value;
    try {
      value = await run.actions.enter(frame, () => (trace ? trace.within(act) : act()));
      trace?.end();
    } catch (error) {
      trace?.fail(error, headline(describe(error)));
      trace?.end();
      await run.unwind(frame);
      if (attempts === undefined || error instanceof Fatal || error instanceof StepFailed) {
        run.journal.free("step", name);
        if (undo) run.journal.free("undo", name);
        blame(error, name);
        throw error;
      }
      const text = describe(error).slice(0, longestError);
      const words = [attempts, "ERROR", text, ...delayWords(error), ...backoff];
      entry = await run.record(parent, { verb: "FAILED", name, value: text, words });
      if (isAnswer(entry)) return outcomeOf(run, parent, entry, { cause: error });
      continue;
    }

    if (frame.state === "failed") return never();
    return outcomeOf(run, parent, await conclude(run, frame, name, value, ["TOOK", `${Math.round(performance.now() - began)}ms`]));
  }
}

/** Records the value with which a frame has ended. */
export async function conclude(run: Run, frame: Frame, name: string, value: unknown, options: Word[] = []): Promise<Entry> {
  const json = store(run, frame, `the value of step '${name}'`, value);
  if (typeof json !== "string") return json;
  frame.state = "recording";
  const entry = await run.record(frame.parent, { verb: "SET", name, value: json, words: [json, ...options] });
  run.actions.close(frame, "done");
  return entry;
}

function outcomeOf(run: Run, frame: Frame | undefined, entry: Entry, options?: ErrorOptions): unknown {
  if (entry.state === "failed") throw new StepFailed(entry.name, headline(entry.value?.toString() ?? ""), options);
  return restore(run, frame, entry);
}
