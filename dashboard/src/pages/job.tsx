import { useEffect, useState } from "preact/hooks";
import { JobActions } from "../actions/jobs";
import { get, orNull, path } from "../data/api";
import { usePoll, type Polled } from "../data/poll";
import { childOf, endingOf } from "../data/spans";
import { hasActors, isFinished, type Job, type JobEvent, type Queue, type Step } from "../data/types";
import { duration, gist, number, searchable, visible } from "../format";
import { ActorLink, Badge, Card, Empty, Facts, JobBadge, JobLink, Loaded, Page, QueueLink, Text, Time, WorkerLink } from "../parts/basics";
import { Payload, Value } from "../parts/payload";
import { Streams } from "../parts/streams";
import { Table, type Column } from "../parts/table";
import { Waterfall } from "../parts/waterfall";
import { link, type Route } from "../route";

const latestEvents = 60;

/** The history has only the first 512 bytes of it. */
function StepValue({ id, name }: { id: string; name: string }) {
  const [step, setStep] = useState<Polled<Step>>({});
  useEffect(() => {
    get<Step>(path`/jobs/${id}/steps/${name}`).then((data) => setStep({ data }), (error: Error) => setStep({ error }));
  }, []);
  return <Card><Loaded from={step}>{({ value, encoding }) => <Value value={value} encoding={encoding} />}</Loaded></Card>;
}

/** Why the job is where it is, in the first place that one looks. */
function Verdict({ job }: { job: Job }) {
  const due = job["next-requeue-within"];
  const when = due === null ? "" : duration(due);
  if (job.status === "succeeded") return null;
  const [tone, headline] =
    job.status === "dead" ? ["dead", `It failed for good, at attempt ${job.attempt} of ${job.attempts}.`]
    : job.parked ? ["dead", "It is parked: its code no longer fits what is stored for it. Fix that, and retry it."]
    : isFinished(job.status) ? [job.status, job.status === "expired" ? "It expired before it finished." : "It was cancelled."]
    : job.status === "running" ? ["running", `Attempt ${job.attempt} is running on ${job.worker}.`]
    : job.status === "scheduled" && job.error ? ["warning", `It has failed, and is tried again in ${when}.`]
    : [job.status, `It waits for ${job["waiting-for"]}${when && `, for ${when} at most`}.`];
  return (
    <section class={`verdict ${tone}`}>
      <h2><Text>{headline}</Text></h2>
      {job.error && <pre tabIndex={0} aria-label="Latest error">{visible(job.error)}</pre>}
      {job.error && <a href={link("jobs", { queue: job.queue, status: job.status, error: searchable(gist(job.error)) || undefined })}>Jobs with this error</a>}
    </section>
  );
}

const tones: Record<string, string> = {
  failed: "dead", crashed: "dead", lapsed: "dead", parked: "dead", dead: "dead",
  succeeded: "succeeded", step: "succeeded", checkpoint: "succeeded", join: "succeeded",
  started: "running", added: "ready", redriven: "ready", spawn: "ready",
  suspended: "waiting", sleep: "waiting", signal: "waiting", await: "waiting",
};

function Detail({ text }: { text: string }) {
  const [first = "", ...rest] = text.split(/\r?\n/);
  if (rest.length === 0) return <p><Text>{first}</Text></p>;
  return <details><summary><Text>{first}</Text></summary><Text>{rest.join("\n")}</Text></details>;
}

function Moment({ id, began, ...moment }: JobEvent & { id: string; began: number }) {
  const { at, event, attempt, name, worker, detail, "took-ms": took } = moment;
  const child = childOf(moment);
  const [open, setOpen] = useState(false);
  const hasValue = ["step", "checkpoint", "await"].includes(event) && name && detail;
  return (
    <li class={tones[event] ?? "cancelled"}>
      <div>
        <b>{event}</b>
        {name && <code><Text>{name}</Text></code>}
        {event === "started" && <span class="muted">attempt {attempt} on <WorkerLink name={worker} /></span>}
        {took !== undefined && <span class="muted">{duration(took)}</span>}
        {child && <JobLink id={child} />}
        {hasValue && <button class="quiet" aria-expanded={open} onClick={() => setOpen(!open)}>Whole value</button>}
        <time title={new Date(at).toString()}>+{duration(Math.max(0, at - began))}</time>
      </div>
      {open ? <StepValue id={id} name={name} /> : detail && !child && <Detail text={detail.trim()} />}
    </li>
  );
}

function Timeline({ id, events }: { id: string; events: JobEvent[] }) {
  const [whole, setWhole] = useState(false);
  const hidden = whole ? 0 : Math.max(0, events.length - latestEvents);
  const began = events[0]?.at ?? 0;
  return (
    <Card title="Timeline" tools={hidden > 0 && <button onClick={() => setWhole(true)}>Show {number(hidden)} earlier</button>}>
      <ol class="timeline">
        {events.slice(hidden).map((each) => <Moment key={`${each.at} ${each.event} ${each.name}`} id={id} began={began} {...each} />)}
      </ol>
    </Card>
  );
}

interface Child {
  name: string;
  id: string;
  ending?: string;
}

const childColumns: Column<Child>[] = [
  { title: "Name", kind: "wide", cell: (child) => <Text>{child.name}</Text> },
  { title: "Job", cell: (child) => <JobLink id={child.id} /> },
  { title: "Status", cell: ({ ending }) => (ending ? <Badge tone={ending} /> : <Badge tone="ready">unfinished</Badge>) },
];

/** As the history tells of them, so it costs no request for each. Those that failed come first. */
function childrenIn(events: JobEvent[]): Child[] {
  const ended = events.filter(({ event }) => event === "child-ended");
  const endings = new Map(ended.map((each) => [each.name, endingOf(each)]));
  const rank = ({ ending }: Child) => (ending === "succeeded" ? 2 : ending ? 0 : 1);
  return events
    .filter(childOf)
    .map(({ name, detail }) => ({ name, id: detail, ending: endings.get(name) }))
    .sort((a, b) => rank(a) - rank(b));
}

/** In an actors' queue, it names the actor whose message the job is. */
function Key({ job }: { job: Job }) {
  const queue = usePoll(() => get<Queue>(path`/queues/${job.queue}`), [], 60_000).data;
  return queue && hasActors(queue) ? <ActorLink queue={job.queue} name={job.key} />
    : <a href={link("jobs", { key: job.key })}><Text>{job.key}</Text></a>;
}

const Details = ({ job }: { job: Job }) => (
  <Card title="Details">
    <Facts of={{
      name: job.name,
      status: <JobBadge job={job} />,
      queue: <QueueLink name={job.queue} />,
      attempt: `${job.attempt} of ${job.attempts}`,
      added: <Time at={job.ctime / 1e6} />,
      finished: job["finished-at"] && <Time at={job["finished-at"]} />,
      progress: job.progress,
      worker: job.worker && <WorkerLink name={job.worker} />,
      parent: job.parent && <JobLink id={job.parent} />,
      priority: job.priority,
      key: job.key && <Key job={job} />,
      tenant: job.tenant && <a href={link("jobs", { tenant: job.tenant })}><Text>{job.tenant}</Text></a>,
      needs: job.needs,
      unique: job.unique,
      dedup: job.dedup,
      debounce: job.debounce,
      trace: job.traceparent,
    }} />
  </Card>
);

async function load(id: string): Promise<{ job: Job; events: JobEvent[] }> {
  const [job, { events }] = await Promise.all([
    get<Job>(path`/jobs/${id}`),
    get<{ events: JobEvent[] }>(path`/jobs/${id}/history`),
  ]);
  return { job, events };
}

function Found({ job, events }: { job: Job; events: JobEvent[] }) {
  const children = childrenIn(events);
  return (
    <>
      <Verdict job={job} />
      <Waterfall job={job} events={events} />
      <div class="split">
        <div>
          <Streams job={job} />
          <Timeline id={job.id} events={events} />
          {children.length > 0 && (
            <Card title="Children" tools={<span class="muted">{number(job["children-finished"])} of {number(job.children)} finished</span>}>
              <Table rows={children} columns={childColumns} id={(child) => child.id} />
            </Card>
          )}
        </div>
        <div>
          <Details job={job} />
          <Payload title="Body" value={job.body} encoding={job.encoding} />
          {job.status === "succeeded" && <Payload title="Result" value={job.result} encoding={job["result-encoding"]} />}
        </div>
      </div>
    </>
  );
}

export function JobPage({ query: { id = "" } }: Route) {
  const shown = usePoll(() => orNull(load(id)));
  const job = shown.data?.job;
  const above = <><a href={link("jobs")}>Jobs</a>{job && <> / <QueueLink name={job.queue} /></>}</>;
  return (
    <Page title={id} above={above} tools={job && <JobActions jobs={[job]} />}>
      <Loaded from={shown}>
        {(found) => found ? <Found {...found} /> : (
          <Card><Empty icon="search" title="No such job">It was deleted, or it finished longer ago than its queue's retention.</Empty></Card>
        )}
      </Loaded>
    </Page>
  );
}
