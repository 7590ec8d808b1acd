// The one thread that keeps the leases of all the process's workers and consumers, while there are any.

import { MessageChannel, Worker as Thread, type MessagePort } from "node:worker_threads";
import type { Nodes } from "../nodes.js";
import type { Broker, News } from "./broker.js";
import type { Duty } from "./main.js";
import { source } from "./source.js";

let running: { thread: Thread; duties: Set<(why: string) => void> } | undefined;

function start(): NonNullable<typeof running> {
  // The program's loaders, preloads and inspector are not for this thread.
  const thread = new Thread(source, { eval: true, execArgv: [], env: { ...process.env, NODE_OPTIONS: "" } });
  const started = { thread, duties: new Set<(why: string) => void>() };
  thread.on("error", (error) => {
    if (running === started) running = undefined;
    for (const onBroken of started.duties) onBroken(`the thread that keeps the leases has failed: ${String(error)}`);
  });
  return started;
}

/** Gives the thread a duty, until `close`. */
export function assign(
  { addresses, settings }: Nodes,
  terms: Duty["terms"],
  onBroken: (why: string) => void,
): { port: MessagePort; close(): void } {
  for (const [name, value] of Object.entries(settings.tls ?? {}))
    if (typeof value === "function" || name === "secureContext")
      throw new TypeError(`tls.${name} cannot reach the thread that keeps the leases: give ca, cert, key or servername`);
  const mine = (running ??= start());
  const { port1: port, port2 } = new MessageChannel();
  const close = (): void => {
    port.close();
    mine.duties.delete(onBroken);
    if (mine.duties.size > 0 || running !== mine) return;
    running = undefined;
    void mine.thread.terminate();
  };
  mine.duties.add(onBroken);
  try {
    mine.thread.postMessage({ terms, addresses, settings, port: port2 } satisfies Duty, [port2]);
  } catch (error) {
    close();
    throw error;
  }
  return { port, close };
}

export function threadBroker(nodes: Nodes, lease: number, hear: (news: News) => void): Broker {
  const { port, close } = assign(nodes, { lease }, (broken) => hear({ broken }));
  port.on("message", hear);
  return { send: (orders) => port.postMessage(orders), close };
}
