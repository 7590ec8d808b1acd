// A job's attempts, steps, waits and children, side by side on a time axis.

import { useState } from "preact/hooks";
import { spansOf, type Span } from "../data/spans";
import { isFinished, type Job, type JobEvent } from "../data/types";
import { duration, visible } from "../format";
import { link } from "../route";
import { Card, Text } from "./basics";

const legend = { attempt: "running", step: "succeeded", wait: "waiting", child: "ready", failed: "dead" };
const ticks = [0, 0.25, 0.5, 0.75, 1];

/** The runs of one attempt, between its waits, share a row. */
function rowsOf(spans: Span[]): [Span, ...Span[]][] {
  const rows: [Span, ...Span[]][] = [];
  let runs: Span[] = [];
  for (const span of spans) {
    if (span.kind === "attempt" && runs[0]?.label === span.label && runs.at(-1)?.tone === "running") {
      runs.push(span);
      continue;
    }
    const row: [Span] = [span];
    rows.push(row);
    if (span.kind === "attempt") runs = row;
  }
  return rows;
}

/** A clock that stands still from the end of each run to the start of the next. */
function runningClock(spans: Span[]): (at: number) => number {
  const runs = spans.filter(({ kind }) => kind === "attempt");
  return (at) => runs.reduce((time, { to = Infinity }, index) => time - Math.max(0, Math.min(at, runs[index + 1]?.from ?? at) - to), at);
}

export function Waterfall({ job, events }: { job: Job; events: JobEvent[] }) {
  const [skipsWaits, setSkipsWaits] = useState(false);
  const spans = spansOf(events);
  const rows = rowsOf(spans);
  if (rows.length < 2) return null;
  const start = spans[0]?.from ?? 0;
  const end = Math.max(start + 1, ...events.map(({ at }) => at), isFinished(job.status) ? 0 : Date.now());
  const clock = skipsWaits ? runningClock(spans) : (at: number) => at;
  const whole = Math.max(1, clock(end) - clock(start));
  const share = (from: number, to: number) => `${(100 * Math.max(0, clock(to) - clock(from))) / whole}%`;
  const length = ({ from, to = end }: Span) => Math.max(0, to - from);

  function row(bars: [Span, ...Span[]]) {
    const [{ label, kind, tone, child, from, instant }] = bars;
    const took = duration(bars.reduce((sum, span) => sum + length(span), 0));
    return (
      <li title={`${visible(label)}, at +${duration(from - start)}`}>
        <span>{child ? <a href={link("job", { id: child })}><Text>{label}</Text></a> : <Text>{label}</Text>}</span>
        <span class="track" role="img" aria-label={`${kind}${tone === "dead" ? ", failed" : ""}, at +${duration(from - start)}`}>
          {bars.map((span) => (
            <i class={`${span.tone} ${span.instant ? "instant" : span.to === undefined ? "open" : ""}`}
              style={{ left: share(start, span.from), width: share(span.from, span.to ?? end) }} />
          ))}
        </span>
        <small>{instant ? "–" : took}</small>
      </li>
    );
  }

  const tools = (
    <>
      {Object.entries(legend).map(([name, tone]) => <span class="muted"><i class={`swatch ${tone}`} />{name}</span>)}
      <button class={skipsWaits ? "primary" : ""} aria-pressed={skipsWaits} onClick={() => setSkipsWaits(!skipsWaits)}>Skip waits</button>
    </>
  );
  const omitted = events.find(({ event }) => event === "omitted");
  return (
    <Card title="Where the time went" tools={tools}>
      <ol class="waterfall" tabIndex={0} aria-label="Where the time went">
        <li class="axis" aria-hidden="true">
          <span />
          <span class="track">{ticks.map((tick) => <small style={{ left: `${100 * tick}%` }}>{duration(Math.round(tick * whole))}</small>)}</span>
        </li>
        {rows.map(row)}
      </ol>
      {omitted && <footer><span>The history leaves out {omitted.detail}.</span></footer>}
    </Card>
  );
}
