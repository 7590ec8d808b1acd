// What a worker says to whoever takes its jobs and keeps their leases, and what it hears back. That
// is a thread of its own, or the supervisor of `muster work --keep`: never the handlers' event loop.
// It is all plain data, so that it can cross to the thread.

import { MusterError, Unavailable, Unknown } from "../errors.js";
import type { Grant } from "../grant.js";
import type { Request } from "../resp.js";

export interface Broker {
  send(orders: Orders): void;
  close(): void;
}

export interface Orders {
  /** Each is a FINISH, a FAIL or a RELEASE. It is tried once. */
  reports: [token: string, request: Request][];
  /** The leases that have ended without a report. */
  dropped: string[];
  /** A GETJOB, which goes behind the reports. */
  fetch?: [number: number, request: Request];
  /** The worker stops, so no fetch is to wait any longer. */
  stopping?: true;
}

export interface News {
  reported?: [token: string, failure?: Failure][];
  fetched?: [number: number, grants: Grant[], failure?: Failure][];
  stops?: Stop[];
  /** The worker is to stop. */
  drain?: true;
  /** Why no more news will come. */
  broken?: string;
}

/** A handler is to stop. */
export interface Stop {
  token: string;
  reason: string;
  /** Whether the lease may still be good. */
  held: boolean;
  /** Whether the attempt has failed by it, or else is handed back. */
  fails?: boolean;
}

export const atMaxRun = { reason: "the attempt has reached its max-run", held: true, fails: true };

export interface Failure {
  name: string;
  message: string;
}

export const toFailure = ({ name, message }: Error): Failure => ({ name, message });

export const toError = ({ name, message }: Failure): MusterError =>
  new (name === "Unavailable" ? Unavailable : name === "Unknown" ? Unknown : MusterError)(message);
