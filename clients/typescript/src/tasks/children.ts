// The jobs that a task starts: children, maps and undos.

import type { Word } from "../resp.js";
import { encode, named, newJobWords, type Child, type JobOptions } from "../values.js";
import { claim } from "./calls.js";
import type { Frame } from "./frame.js";
import { isAnswer, type Entry } from "./record.js";
import type { Run } from "./run.js";
import type { Audience } from "./watched.js";

export interface ChildOptions extends JobOptions {
  /** If it does not succeed, its siblings are cancelled. */
  failFast?: boolean;
  /** If the parent dies, expires or is cancelled, this child's undos run even if it has succeeded. */
  undoable?: boolean;
}

export interface MapOptions extends Omit<ChildOptions, "key"> {
  /** How many of the children are unfinished at one time, at most. */
  parallel?: number;
}

const batchItems = 1000;
const batchBytes = 4 << 20;

const childWords = (options: ChildOptions): Word[] => [
  ...(options.failFast ? ["FAILFAST"] : []),
  ...(options.undoable ? ["UNDOABLE"] : []),
  ...newJobWords(options),
];

/** The items' bodies, in batches that each make one request. */
export function* batches(items: Iterable<unknown>, skip = 0): Generator<Word[]> {
  if (typeof items === "string") throw new TypeError("that would start a child for each character; give it an array");
  let [batch, bytes]: [Word[], number] = [[], 0];
  for (const item of items) {
    if (skip-- > 0) continue;
    const body = encode(item);
    bytes += Buffer.byteLength(body);
    if (batch.push(body) < batchItems && bytes < batchBytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

async function addJob(
  run: Run,
  frame: Frame | undefined,
  kind: "child" | "undo",
  name: string,
  words: Word[],
): Promise<Entry> {
  const entry = claim(run, frame, kind, name);
  if (entry instanceof Promise) return entry;
  if (entry) return run.replay(frame, entry);
  try {
    const reply = await run.command(frame, kind === "child" ? "SPAWN" : "UNDO", [name, ...words]);
    return run.replay(frame, { name, kind, state: "done", order: run.journal.latest, value: String(reply) });
  } catch (refusal) {
    run.journal.free(kind, name);
    throw refusal;
  }
}

export async function spawn(run: Run, name: string, queue: string, body: unknown, options: ChildOptions): Promise<string> {
  return String((await addJob(run, run.enter(), "child", name, [queue, encode(body), ...childWords(options)])).value);
}

/** The action of the step that `spawnMany` is. It gives the number of children. */
export async function spawnEach(
  run: Run,
  name: string,
  queue: string,
  bodies: Iterable<unknown>,
  options: ChildOptions,
): Promise<number> {
  let count = 0;
  for (const batch of batches(bodies))
    await Promise.all(batch.map((body) => spawn(run, `${name}/${count++}`, queue, body, options)));
  return count;
}

export async function addUndo(
  run: Run,
  frame: Frame | undefined,
  name: string,
  queue: string,
  body: unknown,
  options: JobOptions,
): Promise<void> {
  await addJob(run, frame, "undo", name, [queue, encode(body), ...newJobWords(options)]);
}

export async function map(
  run: Run,
  audience: Audience,
  name: string,
  queue: string,
  items: Iterable<unknown>,
  options: MapOptions,
): Promise<Child[]> {
  const settings = [...named({ PARALLEL: options.parallel }), ...childWords(options)];
  const frame = run.enter();
  const entry = claim(run, frame, "map", name);
  if (entry instanceof Promise) return entry;
  if (entry && isAnswer(entry)) return (await run.replay(frame, entry)).children ?? [];

  let from = entry?.total ?? 0;
  const send = (batch: Word[]): Promise<unknown> =>
    run.command(frame, "MAP", [name, queue, "FROM", from, ...settings, ...batch.flatMap((body) => ["ITEM", body])]);
  try {
    for (const batch of batches(items, from)) {
      await send(batch);
      from += batch.length;
    }
    if (!entry && from === 0) await send([]);
  } catch (error) {
    run.journal.free("map", name);
    throw error;
  }
  return (await run.wait(frame, { name, words: ["join"], audience })).children ?? [];
}
