// A job's log and its other streams, as they are written.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useFollow } from "../data/follow";
import { isFinished, type Job, type Stream } from "../data/types";
import { number, visible } from "../format";
import { Card, Problem, Text } from "./basics";

function Items({ job, stream }: { job: Job; stream: Stream }) {
  const { items, next, error } = useFollow(job.id, stream.name, stream.next, isFinished(job.status));
  const box = useRef<HTMLPreElement>(null);
  // It keeps the newest item in view, unless the reader has scrolled up.
  const isAtEnd = useRef(true);
  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: { currentTarget: HTMLElement }) =>
    void (isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 8);
  useLayoutEffect(() => void (isAtEnd.current && box.current?.scrollTo(0, box.current.scrollHeight)), [items]);
  return (
    <>
      <Problem error={error} />
      <pre ref={box} onScroll={onScroll} tabIndex={0} role="log" aria-label={visible(stream.name)}>{visible(items.join("\n"))}</pre>
      {next > items.length && <footer><span>The latest {number(items.length)} of {number(next)} items.</span></footer>}
    </>
  );
}

export function Streams({ job }: { job: Job }) {
  const [chosen, choose] = useState("log");
  const shown = job.streams.find(({ name }) => name === chosen) ?? job.streams[0];
  if (!shown) return null;
  const choices = job.streams.map(({ name }) => (
    <button key={name} class={name === shown.name ? "" : "quiet"} aria-pressed={name === shown.name} onClick={() => choose(name)}>
      <Text>{name}</Text>
    </button>
  ));
  return (
    <Card title="Streams" tools={<span class="choices">{choices}</span>}>
      <Items key={shown.name} job={job} stream={shown} />
    </Card>
  );
}
