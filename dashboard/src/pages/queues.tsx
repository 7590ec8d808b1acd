import { useMemo, useState } from "preact/hooks";
import { census, type TrackedQueue } from "../data/census";
import { useStore } from "../data/store";
import { duration, short } from "../format";
import { QueueActions } from "../parts/actions";
import { QueueBadge } from "../parts/attention";
import { Card, Count, Empty, Loaded, Page, QueueLink } from "../parts/basics";
import { Sparkline } from "../parts/charts";
import { Table, type Column } from "../parts/table";
import { link, type Route } from "../route";

const byName = (a: TrackedQueue, b: TrackedQueue) => (a.name < b.name ? -1 : 1);

const figure = (title: string, of: "added" | "started" | "oldest-ready-ms", format: (value: number) => string): Column<TrackedQueue> => ({
  title,
  kind: "number",
  cell: (queue) => (queue[of] ? format(queue[of]) : <span class="zero">–</span>),
  order: (a, b) => (b[of] ?? 0) - (a[of] ?? 0),
});

const columns: Column<TrackedQueue>[] = [
  { title: "Queue", kind: "wide", order: byName, cell: (queue) => <><QueueLink name={queue.name} /> <QueueBadge queue={queue} /></> },
  { title: "Trend", cell: (queue) => <Sparkline values={queue.trend} /> },
  ...(["ready", "running", "scheduled", "waiting", "dead"] as const).map((status): Column<TrackedQueue> => ({
    title: status,
    kind: "number",
    cell: (queue) => <Count value={queue[status]} tone={status} href={link("jobs", { queue: queue.name, status })} />,
    order: (a, b) => b[status] - a[status],
  })),
  figure("In/s", "added", short),
  figure("Out/s", "started", short),
  figure("Latency", "oldest-ready-ms", duration),
];

export const QueueTable = ({ queues, selectable }: { queues: TrackedQueue[]; selectable?: boolean }) => (
  <Table rows={queues} columns={columns} id={(queue) => queue.name}
    bulk={selectable ? (selected) => <QueueActions queues={selected} /> : undefined} />
);

export const NoQueues = () => (
  <Empty icon="queues" title="No queues yet" command="muster add greetings hello">
    A queue appears with its first job. Add one, and it shows here by itself.
  </Empty>
);

export function Queues({ query }: Route) {
  const all = useStore(census);
  const [part, setPart] = useState(query.name ?? "");
  // Those with dead jobs come first. Ordering by depth would move the rows under the pointer.
  const ordered = useMemo(
    () => [...(all.data?.queues.values() ?? [])].sort((a, b) => Math.sign(b.dead) - Math.sign(a.dead) || byName(a, b)),
    [all.data],
  );
  const matching = useMemo(
    () => ordered.filter((queue) => queue.name.toLowerCase().includes(part.toLowerCase())),
    [ordered, part],
  );
  const filter = (
    <input type="search" aria-label="Filter by name" placeholder="Filter by name" value={part}
      onInput={(event) => setPart(event.currentTarget.value)} />
  );
  return (
    <Page title="Queues" tools={filter}>
      <Loaded from={all}>
        {() => (
          <Card>
            {matching.length > 0 ? <QueueTable queues={matching} selectable />
              : ordered.length > 0 ? <Empty icon="search" title="No queue has that in its name">Try a shorter part of it.</Empty>
              : <NoQueues />}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
