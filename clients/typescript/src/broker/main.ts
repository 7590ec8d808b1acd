// The program of the thread. Each worker and consumer of the process gives it two duties: its leases, and its check-ins.

import { parentPort, type MessagePort } from "node:worker_threads";
import { pause } from "../clock.js";
import { Nodes, type Settings } from "../nodes.js";
import type { Word } from "../resp.js";
import type { Orders } from "./broker.js";
import { keepCheckingIn, type CheckIns } from "./check-ins.js";
import { Fetcher } from "./fetcher.js";

/** It lasts until its port closes. */
export interface Duty {
  port: MessagePort;
  addresses: string[];
  settings: Settings;
  terms: Leases | CheckIns;
}

interface Leases {
  /** Milliseconds. */
  lease: number;
  /** For a consumer: the command that renews its membership. Each message says whether its handler is at work. */
  renewal?: Word[];
}

function serveWorker(nodes: Nodes, port: MessagePort, lease: number): void {
  const fetcher = new Fetcher(nodes, lease, (news) => port.postMessage(news));
  port.on("message", (orders: Orders) => fetcher.send(orders));
  port.on("close", () => fetcher.close());
}

async function serveConsumer(nodes: Nodes, port: MessagePort, lease: number, renewal: Word[]): Promise<void> {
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

parentPort?.on("message", ({ port, addresses, settings, terms }: Duty) => {
  const nodes = new Nodes(addresses, settings);
  if ("checkIn" in terms) void keepCheckingIn(nodes, port, terms);
  else if (terms.renewal) void serveConsumer(nodes, port, terms.lease, terms.renewal);
  else serveWorker(nodes, port, terms.lease);
});
