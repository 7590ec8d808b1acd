import { get } from "../data/api";
import { usePoll } from "../data/poll";
import type { Schedule } from "../data/types";
import { Card, Count, Empty, Loaded, Page, QueueLink, Text, Time } from "../parts/basics";
import { Table, type Column } from "../parts/table";

const when = (time: string | null) => (time ? <Time at={Date.parse(time)} /> : <span class="zero">never</span>);

const columns: Column<Schedule>[] = [
  { title: "Name", kind: "wide", cell: ({ name, error }) => <><b><Text>{name}</Text></b> <code class="error"><Text>{error}</Text></code></> },
  { title: "When", cell: ({ expr, tz }) => <><code><Text>{expr}</Text></code>&ensp;<span class="muted"><Text>{tz}</Text></span></> },
  { title: "Queue", cell: ({ queue }) => <QueueLink name={queue} /> },
  { title: "Last", kind: "number", cell: ({ last }) => when(last) },
  { title: "Next", kind: "number", cell: ({ next }) => when(next) },
  { title: "Fired", kind: "number", cell: ({ fired }) => <Count value={fired} /> },
  { title: "Skipped", kind: "number", cell: ({ skipped }) => <Count value={skipped} /> },
];

export function Cron() {
  return (
    <Page title="Cron">
      <Loaded from={usePoll(() => get<{ schedules: Schedule[] }>("/cron"))}>
        {({ schedules }) => (
          <Card>
            {schedules.length > 0 ? <Table rows={schedules} columns={columns} id={({ name }) => name} /> : (
              <Empty icon="cron" title="No schedules yet" command="muster cron set nightly '0 3 * * *' reports build">
                A schedule adds a job to a queue at the times that you name.
              </Empty>
            )}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
