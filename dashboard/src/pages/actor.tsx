import { ActorActions } from "../actions/queues";
import { get, orNull, path } from "../data/api";
import { usePoll } from "../data/poll";
import { firstMessages } from "../data/search";
import type { DurableActor, Job, Timer } from "../data/types";
import { bytes, counted, duration, number, visible } from "../format";
import { Badge, Card, Empty, Facts, JobLink, Loaded, Page, QueueLink, Text, Time, WorkerLink } from "../parts/basics";
import { Payload } from "../parts/payload";
import { pageSize, Table, type Column } from "../parts/table";
import { link, type Route } from "../route";
import { jobColumns } from "./jobs";

const longestTimerBody = 200;

interface Shown {
  actor: DurableActor;
  /** The first of its mailbox. */
  messages: Job[];
}

async function load(queue: string, key: string): Promise<Shown> {
  const actor = await get<DurableActor>(path`/queues/${queue}/actors/${key}`);
  return { actor, messages: await firstMessages(actor, pageSize) };
}

const Parked = ({ job }: { job: Job }) => (
  <section class="verdict dead">
    <h2>Message <JobLink id={job.id} /> is parked. The mailbox waits until it is retried or cancelled.</h2>
    <pre tabIndex={0} aria-label="Latest error">{visible(job.error)}</pre>
  </section>
);

const messageColumns = jobColumns.filter(({ title }) => title !== "Queue" && title !== "Known by");

const Mailbox = ({ actor: { queue, key, mailbox }, messages }: Shown) => (
  <Card title="Mailbox" tools={<a href={link("jobs", { queue, key })}>All its messages</a>}>
    {messages.length > 0
      ? <Table rows={messages} columns={messageColumns} id={(job) => job.id} paged={false} />
      : <p class="muted inset">No message waits.</p>}
    {messages.length > 0 && mailbox > messages.length && (
      <footer><span>The first {number(messages.length)} of {counted(mailbox, "message")}.</span></footer>
    )}
  </Card>
);

const timerColumns: Column<Timer>[] = [
  { title: "Name", cell: (timer) => <Text>{timer.name}</Text> },
  { title: "Message", kind: "wide", cell: (timer) => <code><Text>{timer.body.slice(0, longestTimerBody)}</Text></code> },
  { title: "Due", kind: "number", cell: (timer) => (timer.fired ? "in the mailbox" : `in ${duration(timer["due-in-ms"])}`) },
];

const hasState = (actor: DurableActor): boolean => actor.state !== null && actor.state !== undefined;

const Details = ({ actor }: { actor: DurableActor }) => (
  <Card title="Details">
    <Facts of={{
      status: actor.active ? <Badge tone="running">active</Badge> : <Badge tone="cancelled">idle</Badge>,
      [actor.active ? "active on" : "last on"]: actor.worker && <WorkerLink name={actor.worker} />,
      queue: <QueueLink name={actor.queue} />,
      handled: actor.handled && <Time at={actor.handled} />,
      state: hasState(actor) && bytes(actor["state-bytes"]),
    }} />
  </Card>
);

function Found({ actor, messages }: Shown) {
  const parked = messages.find((job) => job.parked);
  return (
    <>
      {parked && <Parked job={parked} />}
      <div class="split">
        <div>
          {hasState(actor)
            ? <Payload title="State" value={actor.state ?? ""} encoding={actor["state-encoding"]} />
            : <Card title="State"><p class="muted inset">It has none.</p></Card>}
        </div>
        <div><Details actor={actor} /></div>
      </div>
      <Mailbox actor={actor} messages={messages} />
      {actor.timers.length > 0 && (
        <Card title="Timers"><Table rows={actor.timers} columns={timerColumns} id={(timer) => timer.name} /></Card>
      )}
    </>
  );
}

export function ActorPage({ query: { queue = "", key = "" } }: Route) {
  const shown = usePoll(() => orNull(load(queue, key)));
  const actor = shown.data?.actor;
  const above = <><a href={link("actors")}>Actors</a> / <a href={link("actors", { queue })}><Text>{queue}</Text></a></>;
  const isStored = actor && (hasState(actor) || actor.timers.length > 0);
  return (
    <Page title={key} above={above} tools={isStored && <ActorActions actors={[actor]} />}>
      <Loaded from={shown}>
        {(found) => found ? <Found {...found} /> : (
          <Card><Empty icon="search" title="No such actor">It has no state, no timer and no unfinished message.</Empty></Card>
        )}
      </Loaded>
    </Page>
  );
}
