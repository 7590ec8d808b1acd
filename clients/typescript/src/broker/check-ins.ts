// The thread's side of a `Presence`.

import type { MessagePort } from "node:worker_threads";
import { pause } from "../clock.js";
import { isOutage } from "../errors.js";
import type { Nodes } from "../nodes.js";
import type { Word } from "../resp.js";

export interface CheckIns {
  /** The words of CHECKIN that never change. */
  checkIn: Word[];
  /** One number, which the worker keeps up to date. */
  running: Int32Array;
}

export type Notice = "draining" | "leaving";
export type Answer = "drain" | "left" | { refusal: string };

/** Milliseconds. */
const longestSilence = 5000;

/** The `nodes` are its own: it needs shard 0, whose outage must not make fetches move. */
export async function keepCheckingIn(nodes: Nodes, port: MessagePort, { checkIn, running }: CheckIns): Promise<void> {
  const state = { draining: false, leaving: false, closed: false };
  let [period, refusals] = [2000, 0];
  let news = new AbortController();
  const note = (what: Notice | "closed"): void => {
    state[what] = true;
    news.abort();
  };
  const tell = (answer: Answer): void => port.postMessage(answer);
  port.on("message", note).on("close", () => note("closed"));

  while (!state.closed) {
    const { draining, leaving } = state;
    const words = [...checkIn, "RUNNING", Atomics.load(running, 0), ...(draining ? ["DRAINING"] : []), ...(leaving ? ["LEAVE"] : [])];
    news = new AbortController();
    try {
      const [drain, next] = (await nodes.call(words, { repeatable: true, timeout: longestSilence, patience: 0 })) as [number, number];
      period = next;
      if (drain && !state.draining && !state.leaving) {
        state.draining = true;
        tell("drain");
      }
    } catch (error) {
      // The fetches tell of an outage that matters, and of a first refusal that they share.
      if (!isOutage(error) && !draining && !leaving && ++refusals === 2) tell({ refusal: (error as Error).message });
    }
    if (leaving) break;
    await pause(period, undefined, { signal: news.signal }).catch(() => {});
  }
  nodes.close();
  tell("left");
}
