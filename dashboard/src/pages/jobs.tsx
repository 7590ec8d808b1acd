import { useEffect, useRef, useState } from "preact/hooks";
import { JobActions, MatchingActions } from "../actions/jobs";
import { changes } from "../data/poll";
import { mostRequests, search, type Filter } from "../data/search";
import { useStore } from "../data/store";
import { statuses, type Job } from "../data/types";
import { counted, gist, searchable, visible } from "../format";
import { Card, Empty, JobBadge, JobLink, Page, Problem, QueueLink, Text, Time, WorkerLink } from "../parts/basics";
import { Table, type Column } from "../parts/table";
import { go, link, type Route } from "../route";

const batch = 50;
// The node cannot search for a part of an id, so each of these pages is a full one.
const mostRequestsForId = 20;

interface Found {
  jobs: Job[];
  busy?: boolean;
  complete?: boolean;
  error?: Error;
}

const searching: Found = { jobs: [], busy: true };

/** The list stands still until a change is made, so that a selection means what was seen. */
function useSearch(filter: Filter): [Found, () => void] {
  const asked = JSON.stringify(filter);
  const [[answered, found], setAnswer] = useState<[string, Found]>([asked, searching]);
  const more = useRef(() => {});
  useEffect(() => {
    const pages = search(filter, batch);
    const byId = new Map<string, Job>();
    let wanted = true;
    const setFound = (found: Found) => setAnswer([asked, found]);
    async function load() {
      const enough = byId.size + batch;
      setAnswer(([answered, found]) => [answered, { jobs: found.jobs, busy: true }]);
      for (let requests = 1, busy = true; busy; requests++) {
        const { value = { jobs: [], last: true } } = (await pages.next()) as { value?: { jobs: Job[]; last: boolean } };
        if (!wanted) return;
        for (const job of value.jobs) byId.set(job.id, job);
        busy = !value.last && byId.size < enough && requests < (filter.id ? mostRequestsForId : mostRequests);
        setFound({ jobs: [...byId.values()], busy, complete: value.last });
      }
    }
    more.current = () => void load().catch((error: Error) => wanted && setFound({ jobs: [...byId.values()], error }));
    more.current();
    return () => void (wanted = false);
  }, [asked, useStore(changes)]);
  return [answered === asked ? found : searching, () => more.current()];
}

const Summary = ({ job }: { job: Job }) =>
  job.error && job.status !== "succeeded" && job.status !== "running" && (job.status !== "waiting" || job.parked)
    ? <a href={link("job", { id: job.id })} class="error"><code><Text>{gist(job.error)}</Text></code></a>
    : job.status === "running" ? <span class="muted">On <WorkerLink name={job.worker} /> <Text>{job.progress}</Text></span>
    : <span class="muted"><Text>{job["waiting-for"] ? `Waits for ${job["waiting-for"]}` : job.progress}</Text></span>;

const Names = ({ job }: { job: Job }) => (
  <span class="names">
    {(["name", "key", "tenant"] as const).filter((field) => job[field]).map((field) => (
      <a href={link("jobs", { [field]: job[field] })}><span class="muted">{field}</span> <Text>{job[field]}</Text></a>
    ))}
  </span>
);

export const jobColumns: Column<Job>[] = [
  { title: "Job", cell: (job) => <JobLink id={job.id} /> },
  { title: "Status", cell: (job) => <JobBadge job={job} /> },
  { title: "Queue", cell: (job) => <QueueLink name={job.queue} /> },
  { title: "Known by", cell: (job) => <Names job={job} /> },
  { title: "Why", kind: "wide", cell: (job) => <Summary job={job} /> },
  { title: "Attempt", kind: "number", cell: (job) => `${job.attempt} of ${job.attempts}` },
  { title: "Added", kind: "number", cell: (job) => <Time at={job.ctime / 1e6} /> },
];

const fields = {
  queue: "Queue", error: "Error contains", tenant: "Tenant", key: "Key", name: "Name", worker: "Worker", id: "Id contains",
};
type Typed = Omit<Filter, "status">;
const names = Object.keys(fields) as (keyof Typed)[];

function filterOf(query: Route["query"]): Filter {
  return { ...Object.fromEntries(names.map((name) => [name, query[name]])), status: statuses.find((each) => each === query.status) };
}

/** What has been typed over the filter of the address. Another address drops it. */
function useTyped(query: Route["query"]): [Typed, (typed: Typed) => void] {
  const [[over, typed], setTyped] = useState<[Route["query"], Typed]>([query, {}]);
  return [over === query ? typed : {}, (typed) => setTyped([query, typed])];
}

export function Jobs({ query }: Route) {
  const filter = filterOf(query);
  const [found, more] = useSearch(filter);
  const [typed, setTyped] = useTyped(query);
  // Whatever starts a search takes the fields as they are shown, and nothing acts in bulk until it has.
  const shown = { ...filter };
  for (const [name, text] of Object.entries(typed) as [keyof Typed, string][])
    shown[name] = (name === "error" ? searchable(text) : text) || undefined;
  const isApplied = link("jobs", shown) === link("jobs", filter);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    if (isApplied) changes.set(changes.value + 1);
    else go("jobs", shown);
  }

  return (
    <Page title="Jobs" tools={found.jobs.length > 0 && <MatchingActions filter={filter} disabled={!isApplied} />}>
      <Problem error={found.error} />
      <Card>
        <nav class="tabs" aria-label="Status">
          {[undefined, ...statuses].map((status) => (
            <a href={link("jobs", { ...shown, status })} aria-current={status === filter.status}>{status ?? "all"}</a>
          ))}
        </nav>
        <form class="filters" onSubmit={submit}>
          {names.map((name) => (
            <label key={name}>
              {fields[name]}
              <input value={typed[name] ?? (name === "error" ? visible(filter.error ?? "") : filter[name] ?? "")} autocomplete="off"
                onInput={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })} />
            </label>
          ))}
          <button class={isApplied ? "" : "primary"}>Search</button>
        </form>
        {found.jobs.length > 0 && (
          <Table key={JSON.stringify(filter)} rows={found.jobs} columns={jobColumns} id={(job) => job.id} paged={false}
            bulk={(jobs) => isApplied ? <JobActions jobs={jobs} /> : <span class="muted">Search first, to apply the filter.</span>} />
        )}
        {found.jobs.length === 0 && found.complete ? (
          <Empty icon="search" title={`No ${filter.status ?? ""} jobs`}>
            {names.every((name) => filter[name] === undefined)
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
