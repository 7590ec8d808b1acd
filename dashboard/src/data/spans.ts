// A job's history as stretches of time.

import type { JobEvent } from "./types";

export interface Span {
  label: string;
  kind: "attempt" | "step" | "wait" | "child";
  tone: string;
  from: number;
  /** Unset while it goes on. */
  to?: number;
  /** Only its moment is known. */
  instant?: boolean;
  child?: string;
}

const attemptEndings: Record<string, string> = {
  failed: "dead", crashed: "dead", lapsed: "dead", parked: "dead", dead: "dead",
  succeeded: "running", suspended: "running", released: "cancelled", cancelled: "cancelled", expired: "cancelled",
};

/** The id that a `spawn` gives. That of a map has a count instead. */
export const childOf = ({ event, detail }: JobEvent): string | undefined => (event === "spawn" && detail.startsWith("D-") ? detail : undefined);

/** The status in a `child-ended`. */
export const endingOf = ({ detail }: JobEvent): string => /^\S+ ([a-z]+)/.exec(detail)?.[1] ?? "cancelled";

/** In the order of their starts. */
export function spansOf(events: JobEvent[]): Span[] {
  const spans: Span[] = [];
  const children = new Map<string, Span>();
  const suspensions = new Set(events.filter(({ event }) => event === "suspended").map(({ name }) => name));
  let attempt: Span | undefined;
  let wait: Span | undefined;
  const add = (span: Span): Span => (spans.push(span), span);

  for (const each of events) {
    const { at, event, name: label, "took-ms": took } = each;
    const stepFailed = event === "failed" && label !== "";
    const ending = stepFailed ? undefined : attemptEndings[event];
    const answered = ["await", "join", "sleep"].includes(event);
    const endsWait = wait !== undefined && (event === "started" || ending !== undefined || (answered && wait.label === label));
    if (wait && endsWait) [wait.to, wait] = [at, undefined];
    if (attempt && ending) [attempt.to, attempt.tone, attempt] = [at, ending, undefined];

    if (event === "started") {
      attempt = add({ label: `attempt ${each.attempt}`, kind: "attempt", tone: "running", from: at });
    } else if (event === "suspended") {
      wait = add({ label: label || "suspended", kind: "wait", tone: "waiting", from: at });
    } else if (answered && !suspensions.has(label)) {
      add({ label, kind: "wait", tone: "waiting", from: at, to: at, instant: true });
    } else if (event === "step" || event === "checkpoint" || stepFailed) {
      add({ label, kind: "step", tone: stepFailed ? "dead" : "succeeded", from: at - (took ?? 0), to: at, instant: took === undefined });
    } else if (childOf(each)) {
      children.set(label, add({ label, kind: "child", tone: "ready", from: at, child: childOf(each) }));
    } else if (event === "child-ended") {
      Object.assign(children.get(label) ?? {}, { to: at, tone: endingOf(each) === "succeeded" ? "ready" : endingOf(each) });
    }
  }
  return spans.sort((a, b) => a.from - b.from);
}
