import { useEffect, useRef, useState } from "preact/hooks";
import { path } from "../data/api";
import { changes } from "../data/poll";
import { search, type Filter } from "../data/search";
import { useStore } from "../data/store";
import { isFinished, statuses, type Job, type Status } from "../data/types";
import { counted, gist } from "../format";
import { ActionButton, cancelling, change, JobActions, retrying } from "../parts/actions";
import { Card, Empty, JobBadge, JobLink, Page, Problem, QueueLink, Text, Time } from "../parts/basics";
import { Table, type Column } from "../parts/table";
import { go, link, type Route } from "../route";

const batch = 50;
// A search that finds little gives up after so many requests, until it is told to go on.
const mostRequests = 200;

interface Found {
  jobs: Job[];
  busy?: boolean;
  complete?: boolean;
  error?: Error;
}

/** The list stands still until a change is made, so that a selection means what was seen. */
function useSearch(filter: Filter): [Found, () => void] {
  const [found, setFound] = useState<Found>({ jobs: [], busy: true });
  const more = useRef(() => {});
  useEffect(() => {
    const pages = search(filter, batch);
    const byId = new Map<string, Job>();
    let wanted = true;
    async function load() {
      const enough = byId.size + batch;
      setFound((found) => ({ jobs: found.jobs, busy: true }));
      for (let requests = 1, busy = true; busy; requests++) {
        const { value = { jobs: [], last: true } } = (await pages.next()) as { value?: { jobs: Job[]; last: boolean } };
        if (!wanted) return;
        for (const job of value.jobs) byId.set(job.id, job);
        busy = !value.last && byId.size < enough && requests < mostRequests;
        setFound({ jobs: [...byId.values()], busy, complete: value.last });
      }
    }
    more.current = () => void load().catch((error: Error) => wanted && setFound({ jobs: [...byId.values()], error }));
    more.current();
    return () => void (wanted = false);
  }, [JSON.stringify(filter), useStore(changes)]);
  return [found, () => more.current()];
}

const Summary = ({ job }: { job: Job }) =>
  job.error && job.status !== "succeeded" && job.status !== "running" && (job.status !== "waiting" || job.parked)
    ? <a href={link("job", { id: job.id })} class="error"><code><Text>{gist(job.error)}</Text></code></a>
    : <span class="muted"><Text>{job["waiting-for"] ? `Waits for ${job["waiting-for"]}` : job.progress}</Text></span>;

export const jobColumns: Column<Job>[] = [
  { title: "Job", cell: (job) => <JobLink id={job.id} /> },
  { title: "Status", cell: (job) => <JobBadge job={job} /> },
  { title: "Queue", cell: (job) => <QueueLink name={job.queue} /> },
  { title: "Why", kind: "wide", cell: (job) => <Summary job={job} /> },
  { title: "Attempt", kind: "number", cell: (job) => `${job.attempt} of ${job.attempts}` },
  { title: "Added", kind: "number", cell: (job) => <Time at={job.ctime / 1e6} /> },
];

/** Acts on all of a queue's jobs that pass the filter, not only on those that are listed. */
export function MatchingActions({ filter: { queue, status, ...rest } }: { filter: Filter }) {
  if (queue === undefined || !status) return null;
  const body = { ...rest, status: [status] };
  const which = `every ${status} job of “${queue}”${Object.values(rest).some(Boolean) ? " that passes this filter" : ""}`;
  if (status === "dead")
    return <ActionButton primary label="Retry all" question={`Retry ${which}?`} consequence={retrying}
      run={() => change(path`/queues/${queue}/redrive`, body, "Retried")} />;
  return isFinished(status as Status) ? null : (
    <ActionButton danger label="Cancel all" question={`Cancel ${which}?`} consequence={cancelling}
      run={() => change(path`/queues/${queue}/cancel`, body, "Cancelled")} />
  );
}

const fields = [["queue", "Queue"], ["error", "Error contains"], ["tenant", "Tenant"], ["key", "Key"]] as const;

function FilterForm({ filter }: { filter: Filter }) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const given = [...new FormData(event.target as HTMLFormElement)].filter(([, value]) => value);
    const next = { ...(Object.fromEntries(given) as Filter), status: filter.status };
    if (link("jobs", next) === location.hash) changes.set(changes.value + 1);
    else go("jobs", next);
  }
  return (
    <form class="filters" onSubmit={submit}>
      {fields.map(([name, label]) => (
        <label key={name + filter[name]}>{label}<input name={name} defaultValue={filter[name]} autocomplete="off" /></label>
      ))}
      <button>Search</button>
    </form>
  );
}

export function Jobs({ query }: Route) {
  const { queue, error, tenant, key } = query;
  const filter: Filter = { queue, error, tenant, key, status: statuses.find((each) => each === query.status) };
  const [found, more] = useSearch(filter);
  return (
    <Page title="Jobs" tools={found.jobs.length > 0 && <MatchingActions filter={filter} />}>
      <Problem error={found.error} />
      <Card>
        <nav class="tabs" aria-label="Status">
          {[undefined, ...statuses].map((status) => (
            <a href={link("jobs", { ...filter, status })} aria-current={status === filter.status}>{status ?? "all"}</a>
          ))}
        </nav>
        <FilterForm filter={filter} />
        {found.jobs.length > 0 && (
          <Table key={JSON.stringify(filter)} rows={found.jobs} columns={jobColumns} id={(job) => job.id} paged={false}
            bulk={(jobs) => <JobActions jobs={jobs} />} />
        )}
        {found.jobs.length === 0 && found.complete ? (
          <Empty icon="search" title={`No ${filter.status ?? ""} jobs`}>
            {(queue ?? error ?? tenant ?? key) === undefined
              ? "There are none right now."
              : "None passes this filter. Names must be exact, and case counts."}
          </Empty>
        ) : (
          <footer>
            <span role="status">{found.busy ? "Searching…" : counted(found.jobs.length, "job") + (found.complete ? "" : " so far")}</span>
            {!found.complete && !found.error && <button onClick={() => found.busy || more()}>Find more</button>}
          </footer>
        )}
      </Card>
    </Page>
  );
}
