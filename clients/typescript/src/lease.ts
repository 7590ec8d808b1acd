// A worker's hold on one job, from the grant until the job ends, waits or is handed back.

import { setTimeout as pause } from "node:timers/promises";
import { endsLease, Interrupted, isOutage } from "./errors.js";
import type { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { fields, Payload, readAmounts } from "./values.js";

/** One job in the reply to GETJOB. */
export interface Grant {
  queue: string;
  id: string;
  body: Payload;
  token: string;
  attempt: number;
  key: string;
  tenant: string;
  needs: ReadonlyMap<string, number>;
  traceparent: string;
  round: number;
  steps: number;
  atMostOnce: boolean;
  /** The token that suspended the task, if its handler may go on from memory. */
  resumes: string;
  /** The record's first page; or with `resumes`, the answer that woke the task. */
  record?: Reply[];
  recordNext: number;
  /** Writes that follow an answer of a lower order than this are stored already. */
  written: number;
  /** Only a message to an actor has it: that actor's state, or null. */
  state?: Buffer | null;
}

export function toGrant([queue, id, body, ...pairs]: Reply[]): Grant {
  const details = fields(pairs);
  return {
    queue: String(queue),
    id: String(id),
    body: new Payload(body as Uint8Array),
    token: String(details.lease),
    attempt: Number(details.attempt),
    key: String(details.key),
    tenant: String(details.tenant),
    needs: readAmounts(String(details.needs)),
    traceparent: String(details.traceparent),
    round: Number(details.round),
    steps: Number(details.steps),
    atMostOnce: details["at-most-once"] === 1,
    resumes: String(details.resumes ?? ""),
    record: details.record as Reply[] | undefined,
    recordNext: Number(details["record-next"] ?? 0),
    written: Number(details.written ?? 0),
    state: String(details.key) ? (details.state as Buffer | null | undefined) : undefined,
  };
}

export class Lease {
  /** Why no more work may be done under it, once that is so. */
  ended?: Interrupted;
  /** False once the cluster is known to have taken it back. */
  held = true;
  /** How many exchanges it has had. */
  exchanges = 0;
  onEnd?: () => void;

  /** `lapses` is when it ends unless it is renewed, by `performance.now`. */
  constructor(readonly nodes: Nodes, readonly grant: Grant, public lapses: number) {}

  end(reason: string, { held }: { held: boolean }): void {
    this.held &&= held;
    this.ended ??= new Interrupted(reason);
    this.onEnd?.();
  }

  /** The grant's entries, which are not kept here any longer. */
  takeRecord(): Reply[] {
    return this.grant.record?.splice(0) ?? [];
  }

  /** Sends a command that takes the token. */
  ask(command: string, words: Word[] = []): Promise<Reply> {
    return this.call([command, this.grant.token, ...words]);
  }

  /** Asks until there is an answer. If the lease ends instead, it throws `ended`. */
  async call(words: Word[]): Promise<Reply> {
    while (this.held) {
      try {
        return await this.nodes.call(words, { repeatable: true, patience: 0 });
      } catch (error) {
        if (endsLease(error)) this.end(String(error), { held: false });
        else if (!isOutage(error)) throw error;
        else if (this.ended) break;
        else await pause(200);
      }
    }
    throw this.ended;
  }
}
