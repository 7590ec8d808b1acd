import { useEffect } from "preact/hooks";
import { QueueActions } from "../actions/queues";
import { rank } from "../data/census";
import { usePoll } from "../data/poll";
import type { RankedQueue } from "../data/types";
import { duration, number, percent, perSecond } from "../format";
import { QueueBadge } from "../parts/attention";
import { Card, Count, Empty, Loaded, NameFilter, Page, QueueLink } from "../parts/basics";
import { Sparkline } from "../parts/charts";
import { failureRate, percentiles } from "../parts/performance";
import { pageSize, Table, type Column, type View } from "../parts/table";
import { adjust, link, type Route } from "../route";

function figure(title: string, sort: string, of: (queue: RankedQueue) => number | null, format: (value: number) => string): Column<RankedQueue> {
  const show = (value: number | null) => (value === null ? <span class="zero">–</span> : format(value));
  return { title, kind: "number", sort, cell: (queue) => show(of(queue)) };
}

export const statusColumns = (["ready", "running", "scheduled", "waiting", "dead"] as const).map((status): Column<RankedQueue> => ({
  title: status,
  kind: "number",
  cell: (queue) => <Count value={queue[status]} tone={status} href={link("jobs", { queue: queue.name, status })} />,
  sort: status,
}));

const nameColumn: Column<RankedQueue> = {
  title: "Queue", kind: "wide", sort: "name", cell: (queue) => <><QueueLink name={queue.name} /> <QueueBadge queue={queue} /></>,
};

const flowColumns = [
  figure("Workers", "workers", (queue) => queue.workers || null, number),
  figure("In/s", "in-per-minute", (queue) => queue["in-per-minute"] || null, perSecond),
  figure("Out/s", "out-per-minute", (queue) => queue["out-per-minute"] || null, perSecond),
  figure("Failed", "failure-rate", failureRate, percent),
  figure("Latency", "oldest-ready-ms", (queue) => queue["oldest-ready-ms"] || null, duration),
];

const depthColumns: Column<RankedQueue>[] = [
  nameColumn, { title: "Trend", cell: (queue) => <Sparkline values={queue.trend} /> }, ...statusColumns, ...flowColumns,
];

const timeColumns = [nameColumn, ...percentiles.map(([title, of]) => figure(title, of, (queue) => queue[of], duration)), ...flowColumns];

export const QueueTable = ({ queues }: { queues: RankedQueue[] }) => <Table rows={queues} columns={depthColumns} id={(queue) => queue.name} />;

export const NoQueues = () => (
  <Empty icon="queues" title="No queues yet" command="muster add greetings hello">
    A queue appears with its first job. Add one, and it shows here by itself.
  </Empty>
);

export function Queues(route: Route) {
  // Those with dead jobs come first. Ordering by depth would move the rows under the pointer.
  const { name = "", sort = "failing", reversed, page, show } = route.query;
  const view: View = { sort, reversed: reversed !== undefined, page: Math.max(1, parseInt(page ?? "") || 1) - 1 };
  const setView = ({ sort, reversed, page }: View) =>
    adjust(route, { sort, reversed: reversed ? "yes" : undefined, page: page > 0 ? page + 1 : undefined });
  const found = usePoll(async () => {
    const ranking = await rank({ name, sort, reverse: view.reversed ? "true" : undefined, skip: view.page * pageSize, count: pageSize });
    return { ...ranking, name, view };
  }, [name, sort, reversed, page]);
  useEffect(() => {
    // Queues have gone, and this page with them.
    if (found.data?.queues.length === 0 && found.data.view.page > 0) setView({ ...view, page: 0 });
  }, [found.data]);
  return (
    <Page title="Queues" tools={<NameFilter route={route} />}>
      <Loaded from={found}>
        {({ queues, matching, name, view }) => (
          <Card>
            <nav class="tabs" aria-label="Figures">
              {[undefined, "times"].map((each) => (
                <a href={link("queues", { ...route.query, show: each })} aria-current={each === show}>{each ?? "counts"}</a>
              ))}
            </nav>
            {matching > 0 ? (
              <Table rows={queues} columns={show ? timeColumns : depthColumns} id={(queue) => queue.name}
                remote={{ total: matching, view, setView }} bulk={(selected) => <QueueActions queues={selected} />} />
            ) : name ? <Empty icon="search" title="No queue has that in its name">Try a shorter part of it.</Empty>
              : <NoQueues />}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
