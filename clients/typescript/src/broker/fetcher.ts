// A worker's broker inside the thread. It holds each job from the moment of its grant, so one that
// comes while the handlers' loop is blocked is renewed like the rest.

import { performance, setImmediate } from "../clock.js";
import { toGrant } from "../grant.js";
import type { Nodes, Send } from "../nodes.js";
import type { Reply, Request } from "../resp.js";
import { Alarm } from "../tasks/alarm.js";
import { toFailure, type Broker, type News, type Orders } from "./broker.js";
import { Renewals } from "./renewals.js";

/** Milliseconds for which a fetch waits. A node that is silent for much longer is given up. */
export const fetchWait = 1000;

/** Milliseconds for which the news that a report has arrived waits for other news. Its slot is free already. */
const longestDelay = 2;

const noNews = (): Required<Pick<News, "reported" | "fetched" | "stops">> => ({ reported: [], fetched: [], stops: [] });

export class Fetcher implements Broker {
  readonly #renewals: Renewals;
  readonly #alarm = new Alarm(() => this.#tell());
  #news = noNews();
  #isTelling = false;

  constructor(readonly nodes: Nodes, lease: number, readonly tell: (news: News) => void) {
    // Heartbeats find a failed node first, and spare the reports from waiting for it.
    this.#renewals = new Renewals(nodes.scout(), lease, (stop) => this.#soon().stops.push(stop));
  }

  send({ reports, dropped, fetch, stopping }: Orders): void {
    for (const token of dropped) this.#renewals.drop(token);
    if (stopping) this.nodes.stopWaiting();
    if (fetch) void this.#fetch(fetch, reports);
    else this.#report(reports, this.#sendAlone);
  }

  close(): void {
    this.#renewals.close();
    this.nodes.stopWaiting();
    this.nodes.close();
  }

  /** What one turn of the loop brings goes as one message. */
  #soon(): ReturnType<typeof noNews> {
    if (!this.#isTelling) setImmediate(() => this.#tell());
    this.#isTelling = true;
    return this.#news;
  }

  #tell(): void {
    const { reported, fetched, stops } = this.#news;
    this.#isTelling = false;
    if (reported.length + fetched.length + stops.length === 0) return;
    this.tell(this.#news);
    this.#news = noNews();
  }

  readonly #sendAlone: Send = (request) => this.nodes.send(request, { repeatable: true, patience: 0 });

  #report(reports: Orders["reports"], send: Send): void {
    for (const [token, request] of reports.splice(0)) {
      send(request).then(
        () => {
          this.#renewals.drop(token);
          if (this.#news.reported.push([token]) === 1) this.#alarm.setBy(performance.now() + longestDelay);
        },
        (error: Error) => this.#soon().reported.push([token, toFailure(error)]),
      );
    }
  }

  /** The reports go ahead of it on its connection, so that they share a round trip and a sync. */
  async #fetch([number, request]: [number, Request], reports: Orders["reports"]): Promise<void> {
    const sent = performance.now();
    const ahead = (send: Send): void => this.#report(reports, send);
    try {
      const rows = await this.nodes.send(request, { repeatable: true, blocks: fetchWait, patience: fetchWait, ahead });
      const grants = ((rows ?? []) as Reply[][]).map(toGrant);
      this.#renewals.hold(grants, sent);
      this.#soon().fetched.push([number, grants]);
    } catch (error) {
      this.#report(reports, this.#sendAlone);
      this.#soon().fetched.push([number, [], toFailure(error as Error)]);
    }
  }
}
