import { get } from "../data/api";
import { usePoll } from "../data/poll";
import type { Cluster } from "../data/types";
import { Badge, Card, Loaded, Page, Text } from "../parts/basics";
import { Table, type Column } from "../parts/table";

type Node = Cluster["nodes"][number];
type Shard = Cluster["shards"][number];

const nodeColumns = ({ shards }: Cluster): Column<Node>[] => [
  { title: "Node", cell: (node) => <code title={node.id}>{node.id.slice(0, 8)}</code> },
  {
    title: "State",
    cell: ({ up, leaving }) => (!up ? <Badge tone="dead">down</Badge> : <Badge tone={leaving ? "warning" : "succeeded"}>{leaving ? "leaving" : "up"}</Badge>),
  },
  { title: "Address", kind: "wide", cell: (node) => <><Text>{node.address}</Text> {node.self && <span class="muted">· serves this page</span>}</> },
  { title: "Client port", kind: "number", cell: (node) => node.port || "–" },
  { title: "Leads", kind: "number", cell: (node) => shards.filter((shard) => shard.leader === node.id).length },
  { title: "Votes in", kind: "number", cell: (node) => shards.filter((shard) => shard.voters.includes(node.id)).length },
];

function role(shard: Shard, { id, up }: Node) {
  if (shard.leader === id) return <Badge tone={up ? "ready" : "dead"}>leader</Badge>;
  if (shard.voters.includes(id)) return <Badge tone={up ? "cancelled" : "dead"}>voter</Badge>;
  return <span class="zero">{shard.standbys.includes(id) ? "standby" : "–"}</span>;
}

function health(shard: Shard, nodes: Node[]) {
  const up = nodes.filter((node) => node.up && shard.voters.includes(node.id)).length;
  if (!shard.leader) return <Badge tone="dead">no leader</Badge>;
  return <Badge tone={up < shard.voters.length ? "warning" : "succeeded"}>{up} of {shard.voters.length} voters up</Badge>;
}

const shardColumns = ({ nodes }: Cluster): Column<Shard>[] => [
  { title: "Shard", cell: (shard) => <b>{shard.id}</b> },
  { title: "Health", kind: "wide", cell: (shard) => health(shard, nodes) },
  ...nodes.map((node) => ({ title: `Node ${node.id.slice(0, 8)}`, cell: (shard: Shard) => role(shard, node) })),
];

export function ClusterPage() {
  return (
    <Page title="Cluster" tools={<span class="muted">A shard works while most of its voters are up</span>}>
      <Loaded from={usePoll(() => get<Cluster>("/cluster"))}>
        {(cluster) => (
          <>
            <Card title="Nodes"><Table rows={cluster.nodes} columns={nodeColumns(cluster)} id={(node) => node.id} /></Card>
            <Card title="Shards"><Table rows={cluster.shards} columns={shardColumns(cluster)} id={(shard) => String(shard.id)} /></Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
