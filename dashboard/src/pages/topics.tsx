import type { ComponentChildren } from "preact";
import { DeleteTopic } from "../actions/topics";
import { get, path } from "../data/api";
import { usePoll } from "../data/poll";
import type { Topic } from "../data/types";
import { bytes, counted, number } from "../format";
import { Badge, Card, Count, Empty, hasPart, Loaded, NameFilter, Page, QueueLink, Text } from "../parts/basics";
import { Table, type Column } from "../parts/table";
import type { Route } from "../route";

// Each topic that is shown costs a request.
const mostShown = 20;

interface Reader {
  id: string;
  name: ComponentChildren;
  kind: ComponentChildren;
  lag: number;
  missed: number;
}

const columns: Column<Reader>[] = [
  { title: "Reader", kind: "wide", cell: (reader) => reader.name },
  { title: "Kind", cell: (reader) => reader.kind },
  { title: "Missed", kind: "number", cell: (reader) => <Count value={reader.missed} tone="dead" /> },
  { title: "Lag", kind: "number", cell: (reader) => <Count value={reader.lag} /> },
];

const readersOf = (topic: Topic): Reader[] => [
  ...topic.groups.map(({ name, members, lag, missed }) => ({
    id: `group ${name}`,
    name: <><Text>{name}</Text> {members.length === 0 && lag > 0 && <Badge tone="warning">no members</Badge>}</>,
    kind: `Group of ${counted(members.length, "member")}`,
    lag,
    missed,
  })),
  ...topic.subscriptions.map(({ queue, lag, filter }) => ({
    id: `queue ${queue}`,
    name: <><QueueLink name={queue} /> {filter !== null && <span class="muted">if <Text>{filter}</Text></span>}</>,
    kind: "Subscribed queue",
    lag,
    missed: 0,
  })),
].sort((a, b) => b.lag - a.lag);

function TopicCard({ name }: { name: string }) {
  const polled = usePoll(() => get<Topic>(path`/topics/${name}`));
  const topic = polled.data;
  const size = topic && [counted(topic.records, "record"), bytes(topic.bytes), counted(topic.partitions, "partition")];
  const readers = topic ? readersOf(topic) : [];
  return (
    <Card title={<Text>{name}</Text>} tools={topic && <><span class="muted">{size?.join(" · ")}</span><DeleteTopic topic={topic} /></>}>
      <Loaded from={polled}>
        {() => readers.length > 0
          ? <Table rows={readers} columns={columns} id={(reader) => reader.id} />
          : <p class="muted inset">No group or queue reads it.</p>}
      </Loaded>
    </Card>
  );
}

async function listTopics(): Promise<string[]> {
  const names = new Set<string>();
  let cursor: string | null = null;
  do {
    const page: { cursor: string | null; topics: string[] } = await get("/topics", { cursor, count: 1000 });
    for (const name of page.topics) names.add(name);
    cursor = page.cursor;
  } while (cursor !== null);
  return [...names].sort();
}

export function Topics(route: Route) {
  const all = usePoll(listTopics, [], 5000);
  const matching = all.data?.filter((name) => hasPart(name, route.query.name)) ?? [];
  return (
    <Page title="Topics" tools={<NameFilter route={route} />}>
      <Loaded from={all}>
        {(names) => names.length === 0 ? (
          <Card>
            <Empty icon="topics" title="No topics yet" command="muster topic add events hello">
              A topic is a log of records, which groups and queues read at their own pace.
            </Empty>
          </Card>
        ) : (
          <>
            {matching.slice(0, mostShown).map((name) => <TopicCard key={name} name={name} />)}
            {matching.length === 0 && <Card><Empty icon="search" title="No topic has that in its name">Try a shorter part of it.</Empty></Card>}
            {matching.length > mostShown && <p class="muted">The first {mostShown} of {number(matching.length)}. Filter by name for the others.</p>}
          </>
        )}
      </Loaded>
    </Page>
  );
}
