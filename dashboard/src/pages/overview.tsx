import { get } from "../data/api";
import { census, top, type Census } from "../data/census";
import { usePoll } from "../data/poll";
import { reasons } from "../data/search";
import { useStore } from "../data/store";
import type { Cluster, Status } from "../data/types";
import { counted } from "../format";
import { clusterRows, heldUpRow, isHeldUp, reasonRow } from "../parts/attention";
import { Card, Empty, Loaded, Page, Problem } from "../parts/basics";
import { Charts, Tiles } from "../parts/charts";
import { link } from "../route";
import { NoQueues, QueueTable } from "./queues";

/** The jobs that are looked into: the fullest queues of each status that a failure leads to. */
const suspects = (all: Census): [string, Status][] =>
  (["dead", "waiting", "scheduled"] as const).flatMap((status) =>
    top(all, (queue) => queue[status], 5).map(({ name }): [string, Status] => [name, status]));

function Attention({ all, cluster }: { all: Census; cluster?: Cluster }) {
  const asked = suspects(all);
  const found = usePoll(
    () => Promise.all(asked.map(([queue, status]) => reasons(queue, status, 2))),
    [JSON.stringify(asked.toSorted())],
    5000,
  );
  const rows = [
    ...(cluster ? clusterRows(cluster) : []),
    ...(found.data?.flat().map(reasonRow) ?? []),
    ...top(all, (queue) => (isHeldUp(queue) ? queue.ready + 1 : 0), 4).map(heldUpRow),
  ];
  const { dead } = all.total;
  return (
    <Card title="Needs attention" tools={dead > 0 && <a href={link("jobs", { status: "dead" })}>See {counted(dead, "dead job")}</a>}>
      <Problem error={found.error} />
      {rows}
      {rows.length === 0 && found.data && dead === 0 && (
        <Empty icon="check" title="All is well">No job is dead, and no queue is held up.</Empty>
      )}
    </Card>
  );
}

export function Overview() {
  const all = useStore(census);
  const { data: cluster } = usePoll(() => get<Cluster>("/cluster"));
  const faults = cluster ? clusterRows(cluster) : [];
  const size = cluster && all.data && [
    counted(cluster.nodes.length, "node"), counted(cluster.shards.length, "shard"), counted(all.data.queues.size, "queue"),
  ];
  return (
    <Page title="Overview" tools={size && <span class="muted">{size.join(" · ")}</span>}>
      {!all.data?.queues.size && faults.length > 0 && <Card title="Needs attention">{faults}</Card>}
      <Loaded from={all}>
        {(all) => all.queues.size === 0 ? <Card><NoQueues /></Card> : (
          <>
            <Tiles counts={all.total} />
            <Attention all={all} cluster={cluster} />
            <Charts history={all.history} />
            <Card title="Busiest queues" tools={<a href={link("queues")}>See all</a>}>
              <QueueTable queues={top(all, (queue) => 1 + queue.ready + queue.running + (queue.started ?? 0), 6)} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
