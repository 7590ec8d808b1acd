import type { Performance } from "../data/types";
import { counted, duration, number, percent } from "../format";

export const percentiles = [
  ["Wait p50", "wait-p50-ms"], ["Wait p95", "wait-p95-ms"], ["Run p50", "run-p50-ms"], ["Run p95", "run-p95-ms"],
] as const;

/** Null without an attempt. */
export const failureRate = ({ failures, successes }: Performance): number | null =>
  failures + successes > 0 ? failures / (failures + successes) : null;

export function Lately({ of }: { of: Performance }) {
  const rate = failureRate(of);
  return (
    <section class="card lately" aria-label="The last 5 to 10 minutes">
      <div><h2>Lately</h2><small>5 to 10 minutes</small></div>
      {percentiles.map(([title, figure]) => <div><small>{title}</small> <b>{of[figure] === null ? "–" : duration(of[figure])}</b></div>)}
      <div title={`${number(of.failures)} of ${counted(of.failures + of.successes, "attempt")}`}>
        <small>Failed attempts</small> <b class={rate ? "error" : ""}>{rate === null ? "–" : percent(rate)}</b>
      </div>
    </section>
  );
}
