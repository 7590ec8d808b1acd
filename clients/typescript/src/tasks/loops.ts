// Checkpoints, and the loops that are made of them.

import { call } from "../handlers.js";
import { checkName, claim, conflict, parkRepeat, restore, store } from "./calls.js";
import type { Frame } from "./frame.js";
import type { Entry } from "./record.js";
import { never, type Run } from "./run.js";
import { conclude, lookUp } from "./steps.js";
import { fromStored } from "./stored.js";

export interface LoopOptions {
  /** How many turns share a checkpoint: 1 by default. Each costs a sync, and a crash repeats the turns since. */
  checkpointEvery?: number;
}

async function save(run: Run, frame: Frame | undefined, name: string, state: unknown): Promise<Entry> {
  const json = store(run, frame, `the state of '${name}'`, state ?? null);
  if (typeof json !== "string" || frame?.state === "failed") return never();
  const entry = await run.record(frame, { verb: "CHECKPOINT", name, value: json, words: [json] });
  // `resume` may ask for a checkpoint again, as a loop does whose step is retried.
  run.journal.keep(entry);
  return entry;
}

async function latest(run: Run, frame: Frame | undefined, name: string): Promise<Entry | undefined> {
  const entry = run.journal.peek("checkpoint", name) ?? (run.unlisted ? await lookUp(run, frame, name) : undefined);
  const reason = conflict(entry, "checkpoint");
  return reason ? run.park(frame, reason) : entry && run.replay(frame, entry);
}

export async function checkpoint(run: Run, name: string, state: unknown): Promise<void> {
  checkName("a checkpoint", name);
  const frame = run.enter();
  await save(run, frame, name, state);
  // This is where a loop that is written by hand can be handed back.
  if (!frame?.inStep && !run.mayStart(frame)) await run.start(frame);
}

export async function resume(run: Run, name: string, start: unknown): Promise<unknown> {
  checkName("a checkpoint", name);
  const frame = run.enter();
  const entry = await latest(run, frame, name);
  return entry ? restore(run, frame, entry) : start;
}

/** `advance` takes one turn, and gives the next state and whether there is more to do. */
export async function loop<State>(
  run: Run,
  name: string,
  first: State,
  advance: (state: State) => Promise<[state: State, more: boolean]>,
  { checkpointEvery = 1 }: LoopOptions,
): Promise<State> {
  checkName("a loop", name);
  if (!Number.isInteger(checkpointEvery) || checkpointEvery < 1)
    throw new RangeError(`checkpointEvery must be a whole number above 0, not ${checkpointEvery}`);
  const end = `${name}/done`;
  const parent = run.enter();
  let ended = claim(run, parent, "step", end, name);
  if (ended instanceof Promise) return ended;
  if (!ended && run.unlisted) ended = await lookUp(run, parent, end);
  if (ended) return restore(run, parent, await run.replay(parent, ended)) as State;

  const saved = await latest(run, parent, name);
  if (saved && parent && saved.order < parent.floor) return parkRepeat(run, parent, "name", name);
  const start = saved ? restore(run, parent, saved) : fromStored(await store(run, parent, `the state of '${name}'`, first));
  let state = (await start) as State;
  const frame = run.actions.open(parent, { isStep: false });
  frame.floor = Math.max(frame.floor, saved?.order ?? 0);
  try {
    for (let turns = 1, more; ; turns++) {
      if (!run.mayStart(frame)) await run.start(frame);
      [state, more] = await run.actions.enter(frame, () => advance(state));
      if (!more) break;
      if (turns % checkpointEvery === 0 || !run.mayStart(frame)) {
        state = (await restore(run, frame, await save(run, frame, name, state))) as State;
        frame.taken.clear();
      } else {
        await run.actions.enter(frame, () => run.pace());
      }
    }
  } catch (error) {
    await run.unwind(frame);
    run.journal.free("step", end);
    throw error;
  }
  if (frame.state === "failed") return never();
  const entry = await conclude(run, frame, end, state);
  run.journal.forget("checkpoint", name);
  return restore(run, parent, entry) as State;
}

/** A turn of `Job.loop`, which changes its state in place. */
export async function turnOf<State>(
  name: string,
  advance: (state: State) => unknown,
  state: State,
): Promise<[State, boolean]> {
  const more = await call("a loop's turn", advance, state);
  if (typeof more !== "boolean")
    throw new TypeError(`a turn of loop '${name}' must return true or false, not ${typeof more}`);
  return [state, more];
}
