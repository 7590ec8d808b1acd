// The workers that have checked in, and one of them with its jobs.

import { WorkerActions } from "../actions/workers";
import { usePoll } from "../data/poll";
import { firstJobs } from "../data/search";
import type { Worker } from "../data/types";
import { listWorkers } from "../data/workers";
import { counted, duration, number } from "../format";
import { Badge, Card, Count, Empty, Facts, hasPart, Loaded, NameFilter, Page, QueueLink, Text, Time, WorkerLink } from "../parts/basics";
import { pageSize, Table, type Column } from "../parts/table";
import { link, type Route } from "../route";
import { jobColumns } from "./jobs";

/** The node asks for a check-in every 2 s, or less often with over 1,000 workers. Three are overdue. */
const isSilent = (worker: Worker, all: number): boolean => worker["silent-ms"] > 3 * Math.max(2000, 2 * all);

const State = ({ worker, all }: { worker: Worker; all: number }) =>
  isSilent(worker, all) ? <Badge tone="dead">silent</Badge>
  : worker.draining ? <Badge tone="warning">draining</Badge>
  : worker.running > 0 ? <Badge tone="running">busy</Badge>
  : <Badge tone="succeeded">idle</Badge>;

function Sources({ worker: { queues, match, topics }, most }: { worker: Worker; most: number }) {
  const all = [
    ...queues.map((name) => (match ? <code><Text>{name}</Text></code> : <QueueLink name={name} />)),
    ...topics.map((name) => <a href={link("topics", { name })}>topic <Text>{name}</Text></a>),
  ];
  return <>{all.slice(0, most).map((each, index) => <>{index > 0 && ", "}{each}</>)}{all.length > most && ` and ${number(all.length - most)} more`}</>;
}

const origin = ({ kind, host, pid }: Worker): string => [kind, host, pid && `pid ${pid}`].filter(Boolean).join(" · ");

const columns = (all: number): Column<Worker>[] => [
  {
    title: "Worker",
    kind: "wide",
    cell: (worker) => <><WorkerLink name={worker.name} /> <small class="muted"><Text>{origin(worker)}</Text></small></>,
  },
  { title: "State", cell: (worker) => <State worker={worker} all={all} /> },
  { title: "Queues", kind: "wide", cell: (worker) => <Sources worker={worker} most={3} /> },
  { title: "Running", kind: "number", cell: ({ name, running }) => <Count value={running} href={link("worker", { name })} /> },
  { title: "Slots", kind: "number", cell: ({ slots }) => number(slots) },
  { title: "Silent for", kind: "number", cell: (worker) => duration(worker["silent-ms"]) },
];

/** The workers of one process may share a name. */
const identity = ({ name, pid, since, queues, topics }: Worker): string => [name, queues[0] ?? topics[0], pid, since].join(" ");

/** `all` is how many the cluster has. */
export const WorkerTable = ({ workers, all }: { workers: Worker[]; all: number }) => (
  <Table rows={workers} columns={columns(all)} id={identity} bulk={(selected) => <WorkerActions workers={selected} />} />
);

export function Workers(route: Route) {
  const found = usePoll(listWorkers);
  const passes = ({ name, host, queues }: Worker) => [name, host, ...queues].some((text) => hasPart(text, route.query.name));
  return (
    <Page title="Workers" tools={<NameFilter route={route} label="Name, host or queue" />}>
      <Loaded from={found}>
        {(all) => {
          const workers = all.filter(passes);
          const sum = (of: "running" | "slots") => workers.reduce((sum, worker) => sum + worker[of], 0);
          if (workers.length > 0) {
            return (
              <Card title={counted(workers.length, "worker")} tools={<span class="muted">{number(sum("running"))} of {counted(sum("slots"), "slot")} in use</span>}>
                <WorkerTable workers={workers} all={all.length} />
              </Card>
            );
          }
          return (
            <Card>
              {all.length > 0 ? <Empty icon="search" title="No worker has that in its name, host or queues">Try a shorter part of it.</Empty> : (
                <Empty icon="workers" title="No workers yet" command="muster work greetings -- cat">A worker shows here as long as it runs.</Empty>
              )}
            </Card>
          );
        }}
      </Loaded>
    </Page>
  );
}

export function WorkerPage({ query: { name = "" } }: Route) {
  const found = usePoll(listWorkers);
  const jobs = usePoll(() => firstJobs({ status: "running", worker: name }, pageSize));
  const named = found.data?.filter((worker) => worker.name === name) ?? [];
  return (
    <Page title={name} above={<a href={link("workers")}>Workers</a>} tools={<WorkerActions workers={named} />}>
      <Loaded from={found}>
        {(all) => named.length === 0 ? (
          <Card><Empty icon="workers" title="No worker of this name has checked in lately">It has stopped, or it is a client that only fetches jobs.</Empty></Card>
        ) : named.slice(0, pageSize).map((worker) => (
          <Card key={identity(worker)} title="Details" tools={<State worker={worker} all={all.length} />}>
            <div class="columns">
              <Facts of={{
                kind: worker.kind,
                host: worker.host,
                pid: worker.pid,
                running: `${number(worker.running)} of ${counted(worker.slots, "slot")}`,
                since: <Time at={worker.since} />,
                "silent for": duration(worker["silent-ms"]),
                queues: <Sources worker={worker} most={Infinity} />,
              }} />
            </div>
          </Card>
        ))}
      </Loaded>
      <Card title="Running jobs" tools={<a href={link("jobs", { worker: name, status: "running" })}>See all</a>}>
        <Loaded from={jobs}>
          {(jobs) => jobs.length > 0 ? <Table rows={jobs} columns={jobColumns} id={(job) => job.id} /> : <p class="muted inset">It runs none.</p>}
        </Loaded>
      </Card>
    </Page>
  );
}
