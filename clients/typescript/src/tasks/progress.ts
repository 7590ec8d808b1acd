// A job's latest progress report, until it is sent.

import type { Lease } from "../lease.js";
import type { Journal } from "./journal.js";

export class Progress {
  /** The text that the cluster does not have yet. */
  unsent?: string;

  constructor(readonly journal: Journal) {}

  /** A replay would move the progress backwards, so until it has caught up the text is only kept. */
  get isDue(): boolean {
    return this.unsent !== undefined && !this.journal.replaying;
  }

  /** With `last`, the handler has come as far as it can, though new code may have left answers unread. */
  take({ last = false } = {}): string | undefined {
    const text = last || this.isDue ? this.unsent : undefined;
    if (text !== undefined) this.unsent = undefined;
    return text;
  }

  /** For when there is no exchange for it to go with. */
  async send(lease: Lease, options?: { last: boolean }): Promise<void> {
    const text = this.take(options);
    if (text !== undefined) await lease.ask("WORKING", ["PROGRESS", text]);
  }
}
