// The program of the thread. It has one duty for each worker and consumer of the process.

import { parentPort, type MessagePort } from "node:worker_threads";
import { pause } from "../clock.js";
import { Nodes, type Settings } from "../nodes.js";
import type { Word } from "../resp.js";
import type { Orders } from "./broker.js";
import { Fetcher } from "./fetcher.js";

/** It lasts until its port closes. */
export interface Duty {
  port: MessagePort;
  addresses: string[];
  settings: Settings;
  /** Milliseconds. */
  lease: number;
  /** For a consumer: the command that renews its membership. Each message says whether its handler is at work. */
  renewal?: Word[];
}

function serveWorker(nodes: Nodes, { port, lease }: Duty): void {
  const fetcher = new Fetcher(nodes, lease, (news) => port.postMessage(news));
  port.on("message", (orders: Orders) => fetcher.send(orders));
  port.on("close", () => fetcher.close());
}

async function serveConsumer(nodes: Nodes, { port, lease }: Duty, renewal: Word[]): Promise<void> {
  const closed = new AbortController();
  let isBusy = false;
  port.on("message", (busy: boolean) => (isBusy = busy));
  port.on("close", () => closed.abort());
  while (await pause(lease / 5, true, { signal: closed.signal }).catch(() => false)) {
    // The consumer's own next command tells of a failure.
    if (isBusy) await nodes.call(renewal, { repeatable: true, timeout: lease / 4, patience: 0 }).catch(() => {});
  }
  nodes.close();
}

parentPort?.on("message", (duty: Duty) => {
  const nodes = new Nodes(duty.addresses, duty.settings);
  if (duty.renewal) void serveConsumer(nodes, duty, duty.renewal);
  else serveWorker(nodes, duty);
});
