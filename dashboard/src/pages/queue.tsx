import { get, path } from "../data/api";
import { usePoll } from "../data/poll";
import { reasons } from "../data/search";
import { hasActors, type Queue } from "../data/types";
import { counted } from "../format";
import { QueueActions } from "../parts/actions";
import { heldUpRow, isHeldUp, reasonRow } from "../parts/attention";
import { Card, Facts, Loaded, Page } from "../parts/basics";
import { Charts, Tiles } from "../parts/charts";
import { link, type Route } from "../route";
import { MatchingActions } from "./jobs";

export function QueuePage({ query: { name = "" } }: Route) {
  const live = usePoll(() => get<Queue>(path`/queues/${name}`));
  const failing = usePoll(
    () => Promise.all((["dead", "waiting", "scheduled"] as const).map((status) => reasons(name, status, 5))), [], 5000);
  const settings = usePoll(() => get<Record<string, string>>(path`/queues/${name}/settings`), [], 30_000);

  const queue = live.data;
  const findings = [...(failing.data?.flat().map(reasonRow) ?? []), ...(queue && isHeldUp(queue) ? [heldUpRow(queue)] : [])];
  const tools = queue && (
    <>
      {hasActors(queue) && <a href={link("actors", { queue: name })}>{counted(queue.actors ?? 0, "actor")}</a>}
      {queue.dead > 0 && <MatchingActions filter={{ queue: name, status: "dead" }} />}
      <QueueActions queues={[queue]} />
    </>
  );
  return (
    <Page title={name} above={<a href={link("queues")}>Queues</a>} tools={tools}>
      <Loaded from={live}>
        {(counts) => (
          <>
            <Tiles counts={counts} queue={name} />
            {findings.length > 0 && <Card title="Needs attention">{findings}</Card>}
            <Charts queue={name} />
            <Card title="Settings">
              <Loaded from={settings}>{(settings) => <div class="columns"><Facts of={settings} /></div>}</Loaded>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
