// The schedules, and one of them with all of its options.

import { ScheduleActions } from "../actions/schedules";
import { get, orNull, path } from "../data/api";
import { usePoll } from "../data/poll";
import type { Schedule } from "../data/types";
import { clockTime, number, relative } from "../format";
import { Badge, Card, Count, Empty, Facts, hasPart, Loaded, NameFilter, Page, Problem, QueueLink, Text } from "../parts/basics";
import { Payload } from "../parts/payload";
import { Table, type Column } from "../parts/table";
import { link, type Route } from "../route";

const When = ({ time, zone }: { time: string | null; zone: string }) => time === null ? <span class="zero">never</span> : (
  <time dateTime={time} title={new Date(time).toString()}>
    {clockTime(Date.parse(time), zone)} <small class="muted">{relative(Date.parse(time))}</small>
  </time>
);

const Next = ({ paused, next, tz }: Schedule) => (paused ? <Badge tone="warning">paused</Badge> : <When time={next} zone={tz} />);

const columns: Column<Schedule>[] = [
  {
    title: "Name",
    kind: "wide",
    cell: ({ name, error }) => <><a class="name" href={link("schedule", { name })}><Text>{name}</Text></a> <code class="error"><Text>{error}</Text></code></>,
  },
  { title: "When", cell: ({ expr, tz }) => <><code><Text>{expr}</Text></code> <small class="muted"><Text>{tz}</Text></small></> },
  { title: "Queue", cell: ({ queue }) => <QueueLink name={queue} /> },
  { title: "Last", cell: ({ last, tz }) => <When time={last} zone={tz} /> },
  { title: "Next", cell: (schedule) => <Next {...schedule} /> },
  { title: "Fired", kind: "number", cell: ({ fired }) => <Count value={fired} /> },
  { title: "Skipped", kind: "number", cell: ({ skipped }) => <Count value={skipped} /> },
];

export function Cron(route: Route) {
  return (
    <Page title="Cron" tools={<NameFilter route={route} />}>
      <Loaded from={usePoll(() => get<{ schedules: Schedule[] }>("/cron"))}>
        {({ schedules }) => {
          const rows = schedules.filter(({ name }) => hasPart(name, route.query.name));
          return (
            <Card>
              {rows.length > 0 ? (
                <Table rows={rows} columns={columns} id={({ name }) => name} bulk={(selected) => <ScheduleActions schedules={selected} />} />
              ) : schedules.length > 0 ? <Empty icon="search" title="No schedule has that in its name">Try a shorter part of it.</Empty> : (
                <Empty icon="cron" title="No schedules yet" command="muster cron set nightly '0 3 * * *' reports build">
                  A schedule adds a job to a queue at the times that you name.
                </Empty>
              )}
            </Card>
          );
        }}
      </Loaded>
    </Page>
  );
}

const Found = ({ schedule }: { schedule: Schedule }) => (
  <>
    <Problem error={schedule.error ? new Error(schedule.error) : undefined} />
    <div class="split">
      <div>
        <Card title="Details">
          <Facts of={{
            when: <code><Text>{schedule.expr}</Text></code>,
            "time zone": schedule.tz,
            queue: <QueueLink name={schedule.queue} />,
            next: <Next {...schedule} />,
            last: <When time={schedule.last} zone={schedule.tz} />,
            overlap: schedule.overlap,
            "catch-up": schedule.catchup,
            fired: number(schedule.fired),
            skipped: `${number(schedule.skipped - schedule.overlapped)} missed, ${number(schedule.overlapped)} for an overlap`,
          }} />
        </Card>
      </div>
      <div>
        <Card title="Its jobs' options">
          {schedule.options.length > 0
            ? <Facts of={Object.fromEntries(schedule.options.map(({ name, value }) => [name, value || "yes"]))} />
            : <p class="muted inset">They follow the queue's settings.</p>}
        </Card>
        <Payload title="Body" value={schedule.body} encoding={schedule.encoding} />
      </div>
    </div>
  </>
);

export function SchedulePage({ query: { name = "" } }: Route) {
  const shown = usePoll(() => orNull(get<Schedule>(path`/cron/${name}`)));
  return (
    <Page title={name} above={<a href={link("cron")}>Cron</a>} tools={shown.data && <ScheduleActions schedules={[shown.data]} />}>
      <Loaded from={shown}>
        {(schedule) => schedule ? <Found schedule={schedule} /> : <Card><Empty icon="search" title="No such schedule">It may have been deleted.</Empty></Card>}
      </Loaded>
    </Page>
  );
}
