import { MatchingActions } from "../actions/jobs";
import { DeleteQueue, LimitTenant, QueueActions } from "../actions/queues";
import { get, orNull, path } from "../data/api";
import { ranked } from "../data/census";
import { failingStatuses, failuresOf } from "../data/failures";
import { usePoll } from "../data/poll";
import { useRights } from "../data/rights";
import { hasActors, type Queue, type Tenant } from "../data/types";
import { listWorkers, serves } from "../data/workers";
import { counted, number } from "../format";
import { failureRows, heldUpRow, isHeldUp } from "../parts/attention";
import { Card, Count, Empty, Facts, Loaded, Page, Problem, Text } from "../parts/basics";
import { Charts, Tiles } from "../parts/charts";
import { Lately } from "../parts/performance";
import { Table, type Column } from "../parts/table";
import { link, type Route } from "../route";
import { WorkerTable } from "./workers";

const QueueWorkers = ({ name }: { name: string }) => (
  <Card title="Workers">
    <Loaded from={usePoll(listWorkers, [], 5000)}>
      {(all) => {
        const workers = all.filter((worker) => serves(worker, name));
        return workers.length > 0 ? <WorkerTable workers={workers} all={all.length} /> : <p class="muted inset">None has checked in for it.</p>;
      }}
    </Loaded>
  </Card>
);

const limit = (own: number | string | null) =>
  own === null ? <span class="zero">the queue's</span> : Number(own) === 0 ? "no limit" : typeof own === "number" ? number(own) : own;

const tenantColumns = (queue: string): Column<Tenant>[] => [
  { title: "Tenant", kind: "wide", cell: ({ tenant }) => <a class="name" href={link("jobs", { queue, tenant })}><Text>{tenant}</Text></a> },
  { title: "At a time", kind: "number", cell: ({ concurrency }) => limit(concurrency) },
  { title: "Rate", kind: "number", cell: ({ rate }) => limit(rate) },
  ...(["running", "ready"] as const).map((status): Column<Tenant> => (
    { title: status, kind: "number", cell: (own) => <Count value={own[status]} href={link("jobs", { queue, tenant: own.tenant, status })} /> })),
  { title: "", cell: (own) => <LimitTenant queue={queue} own={own} /> },
];

const Tenants = ({ name }: { name: string }) => (
  <Card title="Tenants' own limits" tools={<LimitTenant queue={name} />}>
    <Loaded from={usePoll(() => get<{ tenants: Tenant[] }>(path`/queues/${name}/tenants`), [], 5000)}>
      {({ tenants }) => tenants.length > 0
        ? <Table rows={tenants} columns={tenantColumns(name)} id={({ tenant }) => tenant} />
        : <p class="muted inset">Every tenant follows the queue's settings.</p>}
    </Loaded>
  </Card>
);

function Found({ queue }: { queue: Queue }) {
  const [{ name }, may] = [queue, useRights()];
  const failing = usePoll(async () => {
    const counts = await get<Queue>(path`/queues/${name}`);
    return Promise.all(failingStatuses.map((status) => failuresOf(counts, status, 8)));
  }, [], 5000);
  const census = usePoll(() => ranked(name)).data;
  const settings = usePoll(() => get<Record<string, string>>(path`/queues/${name}/settings`), [], 30_000);
  const current = census && { ...census, ...queue };
  const findings = [...(failing.data?.flatMap(failureRows) ?? []), ...(current && isHeldUp(current) ? [heldUpRow(current)] : [])];
  return (
    <>
      <Tiles counts={queue} queue={name} />
      {census && <Lately of={census} />}
      {findings.length > 0 && <Card title="Needs attention"><Problem error={failing.error} />{findings}</Card>}
      <Charts queue={name} />
      {may("listWorkers") && <QueueWorkers name={name} />}
      <Card title="Settings">
        <Loaded from={settings}>{(settings) => <div class="columns"><Facts of={settings} /></div>}</Loaded>
      </Card>
      {may("listTenants") && <Tenants name={name} />}
    </>
  );
}

export function QueuePage({ query: { name = "" } }: Route) {
  const live = usePoll(() => orNull(get<Queue>(path`/queues/${name}`)));
  const queue = live.data;
  const tools = queue && (
    <>
      {hasActors(queue) && <a href={link("actors", { queue: name })}>{counted(queue.actors ?? 0, "actor")}</a>}
      {queue.dead > 0 && <MatchingActions filter={{ queue: name, status: "dead" }} />}
      <QueueActions queues={[queue]} />
      <DeleteQueue name={name} />
    </>
  );
  return (
    <Page title={name} above={<a href={link("queues")}>Queues</a>} tools={tools}>
      <Loaded from={live}>
        {(queue) => queue ? <Found queue={queue} /> : <Card><Empty icon="search" title="No such queue">A queue appears with its first job.</Empty></Card>}
      </Loaded>
    </Page>
  );
}
