import { get } from "./api";
import type { Worker } from "./types";

export const listWorkers = async (): Promise<Worker[]> => (await get<{ workers: Worker[] }>("/workers")).workers;

/** `part` is a letter, an escaped one, `?` or a set such as `[!a-c]`. */
function fits(part: string, letter: string): boolean {
  const [, negated, set] = /^\[(!?)(.+)\]$/su.exec(part) ?? [];
  if (set === undefined) return part === "?" || part.replace(/^\\(?=.)/su, "") === letter;
  const ranges = [...set.matchAll(/\\?(.)(?:-\\?(.))?/gsu)];
  return ranges.some(([, first = "", last = first]) => first <= letter && letter <= last) !== Boolean(negated);
}

/** Not by a regular expression, which a glob with many stars would keep busy for ever. */
function matches(glob: string, name: string): boolean {
  const letters = [...name];
  let ends = [0];
  for (const [part] of glob.matchAll(/\\.|\[!?(?:\\.|[^\]\\])+\]|./gsu)) {
    const [first] = ends;
    if (first === undefined) return false;
    ends = part === "*"
      ? Array.from({ length: letters.length - first + 1 }, (_, index) => first + index)
      : ends.filter((end) => end < letters.length && fits(part, letters[end] ?? "")).map((end) => end + 1);
  }
  return ends.includes(letters.length);
}

export const serves = ({ queues, match }: Worker, queue: string): boolean =>
  queues.some((each) => (match ? matches(each, queue) : each === queue));
