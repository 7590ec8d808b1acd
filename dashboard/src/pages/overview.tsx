import { get } from "../data/api";
import { census, rank } from "../data/census";
import { failingStatuses, failuresOf, type Failing } from "../data/failures";
import { usePoll } from "../data/poll";
import { useStore } from "../data/store";
import type { Cluster, Ranking } from "../data/types";
import { counted, number } from "../format";
import { clusterRows, failureRows, heldUpRow, isHeldUp, restRow } from "../parts/attention";
import { Card, Empty, Loaded, Page, Problem } from "../parts/basics";
import { Charts, Tiles } from "../parts/charts";
import { Lately } from "../parts/performance";
import { link } from "../route";
import { NoQueues, QueueTable } from "./queues";

/** Looks into the fullest queues of a status that a failure leads to. */
async function findings(status: Failing) {
  const ranking = await rank({ sort: status, count: 5 });
  const rows = (await Promise.all(ranking.queues.map((queue) => failuresOf(queue, status, 3)))).flatMap(failureRows);
  const elsewhere = ranking.queues.reduce((rest, queue) => rest - queue.dead, ranking.dead);
  if (status !== "dead" || elsewhere === 0) return rows;
  return [...rows, restRow("other queues", link("queues", { sort: "dead" }), status, "See each queue for its errors", elsewhere)];
}

function Attention({ all, cluster }: { all: Ranking; cluster?: Cluster }) {
  const found = usePoll(() => Promise.all(failingStatuses.map(findings)), [all.dead > 0], 5000);
  const stalled = usePoll(() => rank({ sort: "stalled", count: 4 }));
  const rows = [
    ...(cluster ? clusterRows(cluster) : []),
    ...(found.data?.flat() ?? []),
    ...(stalled.data?.queues.filter(isHeldUp).map(heldUpRow) ?? []),
  ];
  const { dead } = all;
  return (
    <Card title="Needs attention" tools={dead > 0 && <a href={link("jobs", { status: "dead" })}>See {counted(dead, "dead job")}</a>}>
      <Problem error={found.error} />
      {rows}
      {rows.length === 0 && found.data && stalled.data && dead === 0 && (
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
    counted(cluster.nodes.length, "node"), counted(cluster.shards.length, "shard"), counted(all.data.matching, "queue"),
  ];
  return (
    <Page title="Overview" tools={size && <span class="muted">{size.join(" · ")}</span>}>
      {!all.data?.matching && faults.length > 0 && <Card title="Needs attention">{faults}</Card>}
      <Loaded from={all}>
        {(all) => all.matching === 0 ? <Card><NoQueues /></Card> : (
          <>
            {!all.complete && <p class="muted">There are more queues than a node counts. These figures are of {number(all.matching)}.</p>}
            <Tiles counts={all} />
            <Lately of={all} />
            <Attention all={all} cluster={cluster} />
            <Charts />
            <Card title="Busiest queues" tools={<a href={link("queues")}>See all</a>}>
              <QueueTable queues={all.queues} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
