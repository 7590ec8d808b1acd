import { useState } from "preact/hooks";
import { rank } from "../data/census";
import { usePoll } from "../data/poll";
import type { RankedQueue, Rates } from "../data/types";
import { duration, perSecond } from "../format";
import { QueueActions } from "../parts/actions";
import { QueueBadge } from "../parts/attention";
import { Card, Count, Empty, Loaded, Page, QueueLink } from "../parts/basics";
import { Sparkline } from "../parts/charts";
import { pageSize, Table, type Column, type View } from "../parts/table";
import { link, type Route } from "../route";

const figure = (title: string, of: keyof Rates | "oldest-ready-ms", format: (value: number) => string): Column<RankedQueue> => ({
  title,
  kind: "number",
  cell: (queue) => (queue[of] ? format(queue[of]) : <span class="zero">–</span>),
  sort: of,
});

export const statusColumns = (["ready", "running", "scheduled", "waiting", "dead"] as const).map((status): Column<RankedQueue> => ({
  title: status,
  kind: "number",
  cell: (queue) => <Count value={queue[status]} tone={status} href={link("jobs", { queue: queue.name, status })} />,
  sort: status,
}));

const columns: Column<RankedQueue>[] = [
  { title: "Queue", kind: "wide", sort: "name", cell: (queue) => <><QueueLink name={queue.name} /> <QueueBadge queue={queue} /></> },
  { title: "Trend", cell: (queue) => <Sparkline values={queue.trend} /> },
  ...statusColumns,
  figure("In/s", "in-per-minute", perSecond),
  figure("Out/s", "out-per-minute", perSecond),
  figure("Latency", "oldest-ready-ms", duration),
];

export const QueueTable = ({ queues }: { queues: RankedQueue[] }) => <Table rows={queues} columns={columns} id={(queue) => queue.name} />;

export const NoQueues = () => (
  <Empty icon="queues" title="No queues yet" command="muster add greetings hello">
    A queue appears with its first job. Add one, and it shows here by itself.
  </Empty>
);

export function Queues({ query }: Route) {
  const [part, setPart] = useState(query.name ?? "");
  // Those with dead jobs come first. Ordering by depth would move the rows under the pointer.
  const [view, setView] = useState<View>({ sort: "failing", reversed: false, page: 0 });
  const found = usePoll(async () => {
    const ranking = await rank({
      name: part, sort: view.sort, reverse: view.reversed ? "true" : undefined, skip: view.page * pageSize, count: pageSize,
    });
    // Queues have gone, and this page with them.
    if (ranking.queues.length === 0 && view.page > 0) setView((view) => ({ ...view, page: 0 }));
    return { ...ranking, part, view };
  }, [part, view]);
  function narrow(text: string) {
    setPart(text);
    setView({ ...view, page: 0 });
  }
  const filter = (
    <input type="search" aria-label="Filter by name" placeholder="Filter by name" value={part}
      onInput={(event) => narrow(event.currentTarget.value)} />
  );
  return (
    <Page title="Queues" tools={filter}>
      <Loaded from={found}>
        {({ queues, matching, part, view }) => (
          <Card>
            {matching > 0 ? (
              <Table rows={queues} columns={columns} id={(queue) => queue.name} remote={{ total: matching, view, setView }}
                bulk={(selected) => <QueueActions queues={selected} />} />
            ) : part ? <Empty icon="search" title="No queue has that in its name">Try a shorter part of it.</Empty>
              : <NoQueues />}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
