// The actors' queues, and the actors of one of them.

import { useRef } from "preact/hooks";
import { ActorActions } from "../actions/queues";
import { get, path } from "../data/api";
import { rank } from "../data/census";
import { usePoll } from "../data/poll";
import { hasActors, type ActorListing, type DurableActor, type Queue, type RankedQueue } from "../data/types";
import { bytes, counted, number } from "../format";
import { QueueBadge } from "../parts/attention";
import { ActorLink, Card, Count, Empty, Loaded, Page, Text, Time, WorkerLink } from "../parts/basics";
import { pageSize, Table, type Column } from "../parts/table";
import { go, link, type Route } from "../route";
import { statusColumns } from "./queues";

const mostQueues = 1000;

const queueColumns: Column<RankedQueue>[] = [
  {
    title: "Queue",
    kind: "wide",
    cell: (queue) => <><a class="name" href={link("actors", { queue: queue.name })}><Text>{queue.name}</Text></a> <QueueBadge queue={queue} /></>,
  },
  { title: "Actors", kind: "number", cell: ({ name, actors }) => <Count value={actors ?? 0} href={link("actors", { queue: name })} /> },
  ...statusColumns,
];

/** The ranking has them first, so a short page mostly has them all. */
async function listQueues(): Promise<RankedQueue[]> {
  const first = async (count: number) => (await rank({ sort: "actors", count })).queues.filter(hasActors);
  const few = await first(pageSize);
  return few.length < pageSize ? few : first(mostQueues);
}

function ActorQueues() {
  const found = usePoll(listQueues);
  return (
    <Page title="Actors">
      <Loaded from={found}>
        {(queues) => (
          <Card>
            {queues.length > 0 ? <Table rows={queues} columns={queueColumns} id={(queue) => queue.name} /> : (
              <Empty icon="actors" title="No actors yet" command="muster actor tell greeters ada hello">
                An actor is a key of a queue, with a state and a mailbox. It exists once it is spoken to.
              </Empty>
            )}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}

const actorColumns: Column<DurableActor>[] = [
  { title: "Key", kind: "wide", cell: (actor) => (actor["key-base64"] ? <Text>{actor.key}</Text> : <ActorLink queue={actor.queue} name={actor.key} />) },
  { title: "Active on", cell: ({ active, worker }) => (active ? <WorkerLink name={worker} /> : <span class="zero">–</span>) },
  { title: "State", kind: "number", cell: (actor) => bytes(actor["state-bytes"]) },
  { title: "Mailbox", kind: "number", cell: ({ mailbox }) => <Count value={mailbox} /> },
  { title: "Timers", kind: "number", cell: (actor) => <Count value={actor["timer-count"]} /> },
  { title: "Last message", kind: "number", cell: ({ handled }) => (handled ? <Time at={handled} /> : <span class="zero">–</span>) },
];

interface Place {
  queue: string;
  prefix?: string;
  cursor?: string;
}

function PrefixForm({ queue, prefix }: Place) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    go("actors", { queue, prefix: (new FormData(event.target as HTMLFormElement).get("prefix") as string) || undefined });
  }
  return (
    <form class="filters" onSubmit={submit}>
      <label>Key starts with<input name="prefix" defaultValue={prefix} autocomplete="off" /></label>
      <button>Search</button>
    </form>
  );
}

/** The node pages by key, and only forwards. So the way back is known only for the pages that were seen. */
function Pager({ place, count, next }: { place: Place; count: number; next: string | null }) {
  const earlier = useRef(new Map<string | undefined, string | undefined>()).current;
  if (next !== null) earlier.set(next, place.cursor);
  if (next === null && place.cursor === undefined) return null;
  const turnTo = (cursor?: string) => go("actors", { ...place, cursor });
  return (
    <footer>
      <span>{number(count)} on this page, in the order of their keys</span>
      <button disabled={place.cursor === undefined} onClick={() => turnTo(earlier.get(place.cursor))}>
        {place.cursor === undefined || earlier.has(place.cursor) ? "Previous" : "First"}
      </button>
      <button disabled={next === null} onClick={() => turnTo(next ?? undefined)}>Next</button>
    </footer>
  );
}

const NoActors = ({ queue, prefix }: Place) => (
  <Empty icon="search" title={prefix ? "No key starts with that" : "No actors here"}>
    Only those with a state or a timer are listed.
    {prefix && <> Case counts. Open <ActorLink queue={queue} name={prefix} /> to see its mailbox.</>}
  </Empty>
);

function ActorsOfQueue(place: Place) {
  const { queue, prefix, cursor } = place;
  const total = usePoll(() => get<Queue>(path`/queues/${queue}`)).data?.actors;
  const found = usePoll(async () => {
    const page = await get<ActorListing>(path`/queues/${queue}/actors`, { prefix, cursor, count: pageSize });
    return { ...page, place };
  }, [prefix, cursor]);
  const tools = (
    <>
      {typeof total === "number" && <span class="muted">{counted(total, "actor")} ·</span>}
      <a href={link("queue", { name: queue })}>Their queue</a>
    </>
  );
  return (
    <Page title={queue} above={<a href={link("actors")}>Actors</a>} tools={tools}>
      <Card>
        <PrefixForm {...place} />
        <Loaded from={found}>
          {({ actors, cursor, place }) => (
            <>
              {actors.length === 0 ? <NoActors {...place} /> : (
                <Table rows={actors} columns={actorColumns} id={(actor) => actor.key + (actor["key-base64"] ?? "")} paged={false}
                  bulk={(selected) => <ActorActions actors={selected} />} />
              )}
              <Pager key={place.prefix} place={place} count={actors.length} next={cursor} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

export const Actors = ({ query: { queue, prefix, cursor } }: Route) =>
  queue === undefined ? <ActorQueues /> : <ActorsOfQueue key={queue} queue={queue} prefix={prefix} cursor={cursor} />;
