// A task's record: its entries, and how they are read from the cluster.

import type { Lease } from "../lease.js";
import type { Reply } from "../resp.js";
import { fields, outcome, type Child } from "../values.js";

export type Kind = "step" | "checkpoint" | "sleep" | "await" | "first" | "child" | "undo" | "join" | "map";

export interface Entry {
  name: string;
  kind: Kind;
  state: "done" | "open" | "retrying" | "failed" | "signal" | "child" | "timeout";
  /** Grows in the order in which answers were recorded. */
  order: number;
  /** Null if it is too large to come with the entry. */
  value: Buffer | string | null;
  /** When a sleep or a retry ends, on the shard's clock. */
  due?: number;
  /** The signal or the child that came first. */
  winner?: string;
  /** How many children a join or a map has. */
  total?: number;
  /** Absent if they are too many to come with the entry. */
  children?: Child[];
}

export function toEntry(reply: Reply): Entry {
  const row = reply as Reply[];
  const entry: Entry = {
    name: text(row[0]),
    kind: text(row[1]) as Kind,
    state: text(row[2]) as Entry["state"],
    order: Number(row[3]),
    value: row[4] as Buffer | null,
  };
  if (row.length > 5) {
    const { due, winner, total, children } = fields(row.slice(5));
    if (due !== undefined) entry.due = Number(due);
    if (winner !== undefined) entry.winner = text(winner);
    if (total !== undefined) entry.total = Number(total);
    if (Array.isArray(children) && children.length === total) entry.children = children.map(toChild);
  }
  return entry;
}

const text = (reply: Reply | undefined): string => (reply as Buffer).toString();

function toChild(reply: Reply): Child {
  const [name, id, status, said] = reply as Reply[];
  return { name: text(name), id: text(id), ...outcome(status, said) };
}

/** Whether it is what its call gives from now on. */
export const isAnswer = ({ state }: Entry): boolean => state !== "open" && state !== "retrying";

/** Roughly the bytes that it takes in memory. */
export function sizeOf({ name, value, children = [] }: Entry): number {
  let size = 64 + name.length + (value?.length ?? 0);
  for (const child of children)
    size += 256 + (child.status === "succeeded" ? child.result.bytes.length : child.error.length);
  return size;
}

type Page = [next: number, rows: Reply[]];

/** All entries, or null from a cluster that is being upgraded and cannot list them yet. */
export async function loadRecord(lease: Lease): Promise<Entry[] | null> {
  const { record, recordNext = 0, resumes } = lease.grant;
  const hasFirstPage = record && !resumes;
  const read = async (from: number) => (await lease.ask("RECORD", ["FROM", from])) as Page | null;
  const entries: Entry[] = [];
  let page: Page | null = hasFirstPage ? [recordNext, lease.takeRecord()] : await read(0);
  while (page) {
    const [next, rows]: Page = page;
    for (const row of rows) entries.push(toEntry(row));
    if (next === 0) return entries;
    page = await read(next);
  }
  return null;
}

/** The reply to a STEPGET, which is how a step or a checkpoint is read where `loadRecord` gave null. */
export const toStepEntry = (name: string, value: Reply): Entry | undefined =>
  value === null ? undefined : { name, kind: "step", state: "done", order: 0, value: value as Buffer };

/** Whether an answer came without its value or its children. */
export function isPartial({ kind, state, value, children }: Entry): boolean {
  if (kind === "join" || kind === "map") return !children;
  return value === null && (state === "signal" || (state === "done" && (kind === "step" || kind === "checkpoint")));
}

/** Fetches what such an answer lacks. */
export async function complete(lease: Lease, entry: Entry): Promise<void> {
  if (entry.kind !== "join" && entry.kind !== "map") {
    const shown = await lease.call(["STEPSHOW", lease.grant.id, entry.name]);
    if (shown === null) throw new Error(`step ${entry.name} is no longer recorded`);
    entry.value = toEntry(shown).value;
    return;
  }
  const children: Child[] = [];
  while (children.length !== entry.total) {
    const page = (await lease.ask("JOIN", [entry.name, "SKIP", children.length])) as Reply[];
    if (page.length === 0) break;
    children.push(...page.map(toChild));
  }
  entry.children = children;
}
