// A worker's hold on one job, from the grant until the job ends, waits or is handed back.

import type { Stop } from "./broker/broker.js";
import { pause } from "./clock.js";
import { endsLease, Interrupted, isOutage } from "./errors.js";
import { rebuffer, type Grant } from "./grant.js";
import type { Nodes } from "./nodes.js";
import type { Reply, Word } from "./resp.js";
import { readAmounts } from "./values.js";

/** What a lease needs of its worker. */
export interface Holder {
  readonly nodes: Nodes;
  /** Tries once to deliver the command that ends the lease. */
  report(lease: Lease, words: Word[]): Promise<Reply>;
}

const noNeeds: ReadonlyMap<string, number> = new Map();

export class Lease {
  /** Why no more work may be done under it, once that is so. */
  ended?: Interrupted;
  /** False once the cluster is known to have taken it back. */
  held = true;
  /** Whether the attempt fails by that, or else is handed back. */
  fails = false;
  /** How many exchanges it has had. */
  exchanges = 0;
  onEnd?: () => void;
  readonly needs: ReadonlyMap<string, number>;

  constructor(readonly holder: Holder, readonly grant: Grant) {
    this.needs = grant.needs ? readAmounts(grant.needs) : noNeeds;
    grant.body = rebuffer(grant.body);
    grant.record &&= rebuffer(grant.record);
    grant.state &&= rebuffer(grant.state);
  }

  /** For a log. */
  toString(): string {
    return `job ${this.grant.id} of ${JSON.stringify(this.grant.queue)}, attempt ${this.grant.attempt},`;
  }

  end({ reason, held, fails = false }: Omit<Stop, "token">): void {
    this.held &&= held;
    if (!this.ended) [this.ended, this.fails] = [new Interrupted(reason), fails];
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

  /** Ends it, as `call` would. */
  report(command: "FINISH" | "FAIL" | "RELEASE", words: Word[] = []): Promise<Reply> {
    return this.call([command, this.grant.token, ...words], true);
  }

  /** Asks until there is an answer. If the lease ends instead, it throws `ended`. */
  async call(words: Word[], isReport = false): Promise<Reply> {
    while (this.held) {
      try {
        return await (isReport ? this.holder.report(this, words) : this.holder.nodes.call(words, { repeatable: true, patience: 0 }));
      } catch (error) {
        if (endsLease(error)) this.end({ reason: String(error), held: false });
        else if (!isOutage(error)) throw error;
        else if (this.ended) break;
        else await pause(200);
      }
    }
    throw this.ended;
  }
}
