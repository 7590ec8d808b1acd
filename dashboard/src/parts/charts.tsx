import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { trend } from "../data/census";
import { usePoll } from "../data/poll";
import { useStore } from "../data/store";
import type { Counts, Sample } from "../data/types";
import { duration, number, short } from "../format";
import { link } from "../route";
import { theme } from "../theme";

/** In Unix seconds and in jobs a second. Where the node has no sample, there is only a time. */
type Point = { at: number } & Partial<Record<"ready" | "running" | "added" | "started" | "latency", number>>;

function points(samples: Sample[]): Point[] {
  const pauses = samples.map(({ at }, index) => at - (samples[index - 1]?.at ?? at));
  const usual = Math.max(5000, pauses.toSorted((a, b) => a - b)[pauses.length >> 1] ?? 0);
  return samples.flatMap((sample, index) => [
    ...((pauses[index] ?? 0) > 4 * usual ? [{ at: (sample.at - usual) / 1000 }] : []),
    {
      at: sample.at / 1000,
      ready: sample.ready,
      running: sample.running,
      added: sample["in-per-minute"] / 60,
      started: sample["out-per-minute"] / 60,
      latency: sample["oldest-ready-ms"],
    },
  ]);
}

interface Props {
  title: string;
  history: Point[];
  lines: { label: string; tone: string; of: keyof Point }[];
  format(value: number): string;
}

const height = 132;
const clock = (seconds: number) => new Date(seconds * 1000).toLocaleTimeString("en-GB");
const timeRange = (first: number, last: number): [number, number] => [first, Math.max(last, first + 30)];

function options(box: HTMLElement, { format }: Props, point: (index: number | null) => void): uPlot.Options {
  // A canvas knows no CSS variables, so the colours are read off the legend.
  const { color, borderTopColor, fontFamily } = getComputedStyle(box);
  const colours = [...(box.parentElement?.querySelectorAll(".swatch") ?? [])].map((each) => getComputedStyle(each).color);
  const axis = { stroke: color, font: `11px ${fontFamily}`, ticks: { show: false } };
  return {
    width: box.clientWidth,
    height,
    padding: [8, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    hooks: { setCursor: [(plot) => point(plot.cursor.idx ?? null)] },
    scales: {
      x: { range: ({ data: [times] }) => timeRange(times[0] ?? 0, times[times.length - 1] ?? 0) },
      y: { range: (_, __, most) => [0, Math.max(4, most * 1.15)] },
    },
    axes: [
      { ...axis, size: 28, gap: 9, space: 62, grid: { show: false }, values: (_, ticks) => ticks.map(clock) },
      { ...axis, size: 54, space: 28, grid: { stroke: borderTopColor, width: 1 }, values: (_, ticks) => ticks.map(format) },
    ],
    series: [{}, ...colours.map((stroke) => ({
      stroke,
      width: 1.75,
      fill: stroke.replace("rgb(", "rgba(").replace(")", ", 0.1)"),
      points: { show: false },
    }))],
  };
}

function Chart(props: Props) {
  const { title, history, lines, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, point] = useState<number | null>(null);
  const scheme = useStore(theme);

  useEffect(() => {
    const element = box.current as HTMLElement;
    const made = (plot.current = new uPlot(options(element, props, point), undefined, element));
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [scheme]);

  useEffect(() => {
    plot.current?.setData([history.map(({ at }) => at), ...lines.map(({ of }) => history.map((each) => each[of] ?? null))]);
  }, [history, scheme]);

  const shown = history.at(pointed ?? -1);
  return (
    <figure class="card chart">
      <figcaption>
        <h2>{title}</h2>
        {lines.map(({ label, tone, of }) => (
          <span><i class={`swatch ${tone}`} />{label} <b>{typeof shown?.[of] === "number" ? format(shown[of]) : "–"}</b></span>
        ))}
      </figcaption>
      <div class="plot" ref={box} aria-hidden="true" />
    </figure>
  );
}

const noPoints: Point[] = [];

/** Of one queue, or of all. A node that cannot answer is reported by the page around them. */
export function Charts({ queue }: { queue?: string }) {
  const { data: history = noPoints } = usePoll(async () => points(await trend(queue)), [queue], 5000);
  return (
    <div class="charts">
      <Chart title="Depth" history={history} format={short}
        lines={[{ label: "ready", tone: "ready", of: "ready" }, { label: "running", tone: "running", of: "running" }]} />
      <Chart title="Jobs a second" history={history} format={short}
        lines={[{ label: "in", tone: "waiting", of: "added" }, { label: "out", tone: "succeeded", of: "started" }]} />
      <Chart title="Latency" history={history} format={duration}
        lines={[{ label: "oldest ready job", tone: "warning", of: "latency" }]} />
    </div>
  );
}

const meanings = {
  ready: "need a worker",
  running: "held by a worker",
  scheduled: "delayed or retrying",
  waiting: "suspended tasks",
  succeeded: "within retention",
  dead: "failed for good",
} as const;

export const Tiles = ({ counts, queue }: { counts: Counts; queue?: string }) => (
  <div class="tiles">
    {(Object.keys(meanings) as (keyof typeof meanings)[]).map((status) => (
      <a class={`tile ${status} ${counts[status] ? "some" : ""}`} href={link("jobs", { queue, status })}>
        <span><i class="swatch" />{status}</span>
        <b>{number(counts[status])}</b>
        <small>{meanings[status]}</small>
      </a>
    ))}
  </div>
);

export function Sparkline({ values }: { values: number[] }) {
  const most = Math.max(1, ...values);
  const points = values.map((value, index) => `${(index * 80) / Math.max(1, values.length - 1)},${19 - (17 * value) / most}`);
  return <svg class={values.some(Boolean) ? "sparkline" : "sparkline flat"} viewBox="0 0 80 20" aria-hidden="true"><polyline points={points.join(" ")} /></svg>;
}
