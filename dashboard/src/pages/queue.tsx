import { get, path } from "../data/api";
import { extended, type Sample } from "../data/census";
import { usePoll } from "../data/poll";
import { reasons } from "../data/search";
import type { Queue } from "../data/types";
import { QueueActions } from "../parts/actions";
import { heldUpRow, isHeldUp, reasonRow } from "../parts/attention";
import { Card, Facts, Loaded, Page } from "../parts/basics";
import { Charts, Tiles } from "../parts/charts";
import { link, type Route } from "../route";
import { MatchingActions } from "./jobs";

// Of the queues that have been looked at, so that their charts outlast a visit to a job.
const histories = new Map<string, Sample[]>();

export function QueuePage({ query: { name = "" } }: Route) {
  const live = usePoll(async () => {
    const queue = await get<Queue>(path`/queues/${name}`);
    const history = extended(histories.get(name) ?? [], queue);
    histories.set(name, history);
    return { queue, history };
  });
  const failing = usePoll(
    () => Promise.all((["dead", "waiting", "scheduled"] as const).map((status) => reasons(name, status, 5))), [], 5000);
  const settings = usePoll(() => get<Record<string, string>>(path`/queues/${name}/settings`), [], 30_000);

  const queue = live.data?.queue;
  const findings = [...(failing.data?.flat().map(reasonRow) ?? []), ...(queue && isHeldUp(queue) ? [heldUpRow(queue)] : [])];
  const tools = queue && (
    <>
      {queue.dead > 0 && <MatchingActions filter={{ queue: name, status: "dead" }} />}
      <QueueActions queues={[queue]} />
    </>
  );
  return (
    <Page title={name} above={<a href={link("queues")}>Queues</a>} tools={tools}>
      <Loaded from={live}>
        {({ history }) => (
          <>
            <Tiles counts={history.at(-1) as Sample} queue={name} />
            {findings.length > 0 && <Card title="Needs attention">{findings}</Card>}
            <Charts history={history} />
            <Card title="Settings">
              <Loaded from={settings}>{(settings) => <div class="columns"><Facts of={settings} /></div>}</Loaded>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
