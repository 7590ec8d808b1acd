import { useState } from "preact/hooks";
import { ActionButton } from "../actions/dialog";
import { get, send } from "../data/api";
import { usePoll } from "../data/poll";
import type { Actor } from "../data/types";
import { counted, number } from "../format";
import { Badge, Card, Loaded, Page, Text } from "../parts/basics";
import { Icon } from "../parts/icon";

type Node = Actor & { node: string; worker: boolean };

// A pool may have thousands of workers. Those in trouble are shown in any case.
const mostSiblings = 25;

const restartsIn = (actor: Actor): number => actor.children.reduce((sum, child) => sum + restartsIn(child), actor.restarts);
const isTroubled = (actor: Actor): boolean =>
  actor.restarts > 0 || actor.state !== "running" || actor.children.some(isTroubled);

function Branch({ actor, parent, depth }: { actor: Actor; parent: string; depth: number }) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? (depth < 2 || actor.children.some(isTroubled));
  const name = actor.path.startsWith(`${parent}/`) ? actor.path.slice(parent.length + 1) : actor.path;
  const restart = () => send("POST", "/tree/restart", { path: actor.path }).then(() => `Restarted ${actor.path}.`);
  return (
    <li>
      <div class="actor">
        {actor.children.length > 0
          ? <button class="twist" aria-expanded={open} aria-label={`Children of ${name}`} onClick={() => choose(!open)}><Icon name="next" /></button>
          : <span class="twist" />}
        <i class={`swatch ${actor.state === "running" ? "succeeded" : "warning"}`} />
        <b><Text>{name}</Text></b>
        <span class="muted">{actor.kind}</span>
        {actor.state !== "running" && <Badge tone="warning">{actor.state}</Badge>}
        {actor.restarts > 0 && <Badge tone="dead">{counted(actor.restarts, "restart")}</Badge>}
        <code class="error"><Text>{actor.last_exit}</Text></code>
        <ActionButton label="Restart" operation="restartActor" danger ask={() => ({
          question: `Restart ${actor.path}?`,
          consequence: "It is killed as by a crash, and its supervisor starts it again. That may restart its siblings too.",
          run: restart,
        })} />
      </div>
      {open && <Branches parent={actor} depth={depth + 1} />}
    </li>
  );
}

function Branches({ parent: { path, children }, depth }: { parent: Actor; depth: number }) {
  const [whole, setWhole] = useState(false);
  const shown = children.filter((child, index) => whole || index < mostSiblings || isTroubled(child));
  return (
    <ul>
      {shown.map((child) => <Branch key={child.path} actor={child} parent={path} depth={depth} />)}
      {shown.length < children.length && (
        <li><button class="quiet" onClick={() => setWhole(true)}>Show {number(children.length - shown.length)} more</button></li>
      )}
    </ul>
  );
}

function health(node: Node) {
  if (node.state !== "running") return <Badge tone="dead">{node.state}</Badge>;
  const restarts = restartsIn(node);
  return <Badge tone={restarts ? "warning" : "succeeded"}>{counted(restarts, "restart")}</Badge>;
}

export function Tree() {
  const tree = usePoll(() => get<{ nodes: Node[] }>("/tree"), [], 1000);
  return (
    <Page title="Supervision" tools={<span class="muted">Every actor on every node, and why it last ended</span>}>
      <Loaded from={tree}>
        {({ nodes }) => nodes.map((node) => (
          <Card key={node.node} title={`${node.worker ? "Worker node" : "Node"} ${node.node.slice(0, 8)}`} tools={health(node)}>
            {node.children.length > 0 && <div class="tree"><Branches parent={node} depth={0} /></div>}
          </Card>
        ))}
      </Loaded>
    </Page>
  );
}
